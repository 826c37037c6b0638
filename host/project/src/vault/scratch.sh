# shellcheck shell=sh
# Takes where a folder is, `memory` or `disk`, and the folder. Prints where it is once it is ready, and
# removes it when the input closes, which happens even if `plan` is killed.
trap '' HUP INT PIPE TERM
place=$1 folder=$2 device=

# A Mac has no folder in memory, but lets any user make a disk there: 64 MiB, in sectors.
if [ "$place" = disk ] && command -v hdiutil; then
  device=$(hdiutil attach -nomount ram://131072)
  device=${device%%[[:space:]]*}
  [ -n "$device" ] && newfs_hfs -M 700 "$device" && mount -t hfs -o nobrowse "$device" "$folder" &&
    place=memory
fi >/dev/null </dev/null
echo "$place"

read -r _
[ -z "$device" ] || hdiutil detach -force "$device" >/dev/null
rm -rf -- "$folder"
