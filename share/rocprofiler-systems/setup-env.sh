# shellcheck shell=bash
# Source this from bash or zsh to put the installation that it lies in on the search paths.

# _sonde_prepend VARIABLE ITS_VALUE FOLDERS. An empty entry would stand for the current folder.
_sonde_prepend() {
    case $2: in
    "$3":*) ;;
    *) [ ! -d "${3%%:*}" ] || export "$1=$3${2:+:$2}" ;;
    esac
}

# shellcheck disable=SC2128  # the first element is meant, and sh cannot parse a subscript
_sonde_root=$(readlink -f -- "${BASH_SOURCE:-$0}")
case $_sonde_root in
*/share/rocprofiler-systems/setup-env.sh) _sonde_root=${_sonde_root%/*/*/*} ;;
*)
    echo "setup-env.sh cannot tell where it is installed: source it from bash or zsh" >&2
    unset _sonde_root
    unset -f _sonde_prepend
    return 1
    ;;
esac

export rocprofiler_systems_ROOT="$_sonde_root"
export rocprofiler_systems_DIR="$_sonde_root/lib/cmake/rocprofiler-systems"
_sonde_prepend PYTHONPATH "${PYTHONPATH:-}" "$_sonde_root/lib/python/site-packages"
# /usr is searched anyway, and in front it would hide the user's own compilers and Python.
if [ "$_sonde_root" = /usr ]; then
    _sonde_prepend PATH "${PATH:-}" /usr/libexec/rocprofiler-systems
else
    _sonde_prepend PATH "${PATH:-}" "$_sonde_root/bin:$_sonde_root/libexec/rocprofiler-systems"
    _sonde_prepend LD_LIBRARY_PATH "${LD_LIBRARY_PATH:-}" "$_sonde_root/lib"
    _sonde_prepend CMAKE_PREFIX_PATH "${CMAKE_PREFIX_PATH:-}" "$_sonde_root"
fi

unset _sonde_root
unset -f _sonde_prepend
