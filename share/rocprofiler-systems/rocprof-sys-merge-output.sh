#!/bin/sh
# Joins the Perfetto traces in a folder into merged.proto there.
set -eu

if [ $# -ne 1 ]; then
    echo "usage: ${0##*/} FOLDER" >&2
    exit 1
fi
folder=$1
if [ ! -d "$folder" ]; then
    echo "${0##*/}: $folder is not a folder; name the one that holds the .proto files" >&2
    exit 1
fi
case $folder in -*) folder=./$folder ;; esac

# An earlier merge, with or without an output prefix, would bring every event in twice.
set --
for trace in "$folder"/*.proto; do
    case ${trace##*/} in
    *merged.proto) ;;
    *) [ ! -f "$trace" ] || set -- "$@" "$trace" ;;
    esac
done
if [ $# -lt 2 ]; then
    echo "Nothing to merge: $folder has fewer than two traces"
    exit 0
fi

unfinished=$folder/.merged.proto.$$
trap 'rm -f "$unfinished"' EXIT
cat "$@" >"$unfinished"
mv -f "$unfinished" "$folder/merged.proto"
echo "Merged $# traces into $folder/merged.proto"
