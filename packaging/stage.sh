# shellcheck shell=bash
# What the makers of the tarball, the debs and the rpms share. They are called as SCRIPT BUILD OUT.
umask 022
[ $# = 2 ] || { echo "usage: $0 BUILD OUT" >&2 && exit 2; }
build=$(realpath "$1")
mkdir -p "$2"
out=$2
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

cached() {
    sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"
}

version=$(cached CMAKE_PROJECT_VERSION)

# stage_component NAME PREFIX. What is preloaded keeps its symbols, to name its frames in profiles.
stage_component() {
    DESTDIR='' cmake --install "$build" --component "$1" --prefix "$2" >/dev/null
    find "$2/lib" -maxdepth 1 -type f -exec strip {} +
    if [ "$1" = sonde ]; then
        strip "$2/bin/sonde"
        find "$2/lib/sonde" -name '*.so' -exec strip --strip-debug {} +
    fi
}

# stage_for_usr NAME ROOT: as a system package has it.
stage_for_usr() {
    local page
    stage_component "$1" "$2/usr"
    for page in "$2"/usr/share/man/*/*; do gzip -9n "$page"; done
}

# The libraries that the command loads by dlopen, if it was built for them.
optional_libraries() {
    local path
    for path in "$(cached papi_LIBRARY)" "$(cached otf2_LIBRARY)"; do
        [[ ! -f $path || $path == *.a ]] || realpath "$path"
    done
}

soname_of() {
    objdump -p "$1" | awk '$1 == "SONAME" { print $2 }'
}

# The newest glibc that any of the files asks for, but no older one than Sonde supports.
glibc_of() {
    { echo 2.28 && objdump -p "$@" | sed -n 's/.* GLIBC_\(2\.[0-9]*\).*/\1/p'; } | sort -V | tail -1
}

# copy_license LIBRARY FOLDER, from the package that the library came in.
copy_license() {
    local file package record
    file=$(realpath "$1")
    [ ! -L "$1.made-of" ] || file=$(realpath "$1.made-of")
    if record=$(grep -ls "\"lib/${file##*/}\"" "${file%/lib/*}"/conda-meta/*.json); then
        package=$(basename "$record" .json)
        # SQLite is in the public domain, and has none.
        [[ $package == libsqlite-* ]] || cp -rT \
            "$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' "$record")/info/licenses" "$2/$package"
    elif package=$(dpkg -S "*/${file##*/}" 2>/dev/null); then
        cp "/usr/share/doc/${package%%:*}/copyright" "$2/${package%%:*}"
    elif package=$(rpm -qf --qf '%{NAME}' "$file" 2>/dev/null) && [ -d "/usr/share/licenses/$package" ]; then
        cp -r "/usr/share/licenses/$package" "$2"
    else
        false
    fi || echo "No licence was found for $file; add it before you hand this on" >&2
}

# Each one's soname and path.
needed_libraries() {
    local path
    ldd "$build/bin/sonde" | awk '$2 == "=>" { print $1, $3 }'
    optional_libraries | while read -r path; do
        echo "$(soname_of "$path") $path"
        ldd "$path" | awk '$2 == "=>" { print $1, $3 }'
    done
}

# bundle_libraries PREFIX: puts in every library but glibc, and sets `glibc` to what the command needs.
# shellcheck disable=SC2016  # the loader expands $ORIGIN
bundle_libraries() {
    local bundled=$1/lib/sonde/bundled licenses=$1/share/doc/sonde/licenses soname path
    mkdir -p "$bundled" "$licenses"
    while read -r soname path; do
        [[ ! $soname =~ ^lib(c|m|dl|pthread|rt)\.so && ! -e $bundled/$soname ]] || continue
        install "$path" "$bundled/$soname"
        strip "$bundled/$soname"
        patchelf --force-rpath --set-rpath '$ORIGIN' "$bundled/$soname"
        copy_license "$path" "$licenses"
    done < <(needed_libraries)
    # This one is linked statically.
    copy_license "$(cached iberty_LIBRARY)" "$licenses"
    # Unlike RUNPATH, RPATH comes before the LD_LIBRARY_PATH that is meant for the profiled program.
    patchelf --force-rpath --set-rpath '$ORIGIN/../lib/sonde/bundled' "$1/bin/sonde"
    glibc=$(glibc_of "$1/bin/sonde" "$1"/lib/sonde/*.so "$bundled"/*)
    echo "This needs glibc $glibc or later" >&2
}
