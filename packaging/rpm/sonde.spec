# Packs what make_rpms has staged, which also defines the macros.
%global debug_package %{nil}
%global __os_install_post %{nil}
%global _build_id_links none
%global _binary_payload w6.gzdio
%global __provides_exclude_from ^/usr/lib/sonde/
# The bundled libraries are not asked of the system, so rpm must not work the needs out itself.
%global __requires_exclude_from ^/usr/(bin|lib/sonde|lib64/pkgconfig)/

Name: sonde
Version: %{sonde_version}
Release: 1
Summary: %{sonde_summary}
# Sonde's own, and then those of the bundled libraries.
License: MIT AND LGPL-3.0-or-later AND LGPL-2.0-or-later AND BSD-3-Clause AND Zlib AND 0BSD AND bzip2-1.0.6 AND blessing
Group: Development/Tools
Requires: glibc >= %{glibc_version}

%description
%include %{stage}/sonde.description

%package compat
Summary: %{compat_summary}
License: MIT
Requires: sonde = %{version}-%{release}

%description compat
%include %{stage}/sonde-compat.description

%install
mkdir -p %{buildroot}
cp -a %{stage}/sonde/usr %{stage}/sonde-compat/usr %{buildroot}

%post -p /sbin/ldconfig

%preun
# Python, run by root, leaves compiled files here that the package does not own.
find /usr/lib/sonde/python -name __pycache__ -prune -exec rm -r {} + || :

%postun -p /sbin/ldconfig

%post compat -p /sbin/ldconfig

%postun compat -p /sbin/ldconfig

%files -f %{stage}/sonde.files

%files compat -f %{stage}/sonde-compat.files
