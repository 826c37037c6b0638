#!/bin/sh
# Moves .deb files into a package source, and adds them to its index.
# usage: offer-packages FOLDER DEB...
set -eu
folder=$1
shift
mkdir -p "$folder"

for deb; do
    # apt would read the % of an escaped epoch as part of a URL.
    name=$(basename "$deb" | tr % _)
    dpkg-deb --field "$deb"
    echo "Filename: ./$name"
    echo "Size: $(stat -c %s "$deb")"
    echo "SHA256: $(sha256sum <"$deb" | cut -d' ' -f1)"
    echo
    mv "$deb" "$folder/$name"
done >>"$folder/index"

cd "$folder"
# apt would link to a plain Packages file, and see changes without an update.
gzip --no-name <index >Packages.gz
entry() { echo " $(sha256sum <"$1" | cut -d' ' -f1) $(stat -c %s "$1") $2"; }
{
    echo "Date: $(date -uR)"
    echo 'SHA256:'
    entry index Packages
    entry Packages.gz Packages.gz
} >Release.new
# apt skips a Release whose time, in whole seconds, it has seen before.
[ ! -e Release ] || touch -r Release -d '+1 second' Release.new
mv Release.new Release
