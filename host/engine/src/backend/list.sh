# shellcheck shell=sh disable=SC2154
# Takes this user's folder as $own, and root's, or nothing, as $system. Prints the folder that new
# notes go in, then each note's folder, name and content, with a NUL after each.

# A home may be shared by many machines.
machine=
{ read -r machine < /etc/machine-id; } 2>/dev/null
machine=${machine%????????????????????}
case $machine in '' | *[!0-9a-f]*) machine=any ;; esac

nearest=$own
until [ -e "$nearest" ] || [ "$nearest" = "${nearest%/*}" ]; do nearest=${nearest%/*}; done
if [ -n "$system" ] && [ -w /var/lib ]; then
  printf '%s\0' "$system"
elif [ -w "${nearest:-/}" ]; then
  printf '%s\0' "$own/$machine"
else
  printf '\0'
fi

set -- "$own/$machine"
[ "$machine" = any ] || set -- "$@" "$own/any"
for folder in "$own" "$@"; do
  if [ -d "$folder" ] && [ ! -r "$folder" ]; then echo "$folder: Permission denied" >&2; exit 1; fi
done
for folder in "$@" ${system:+"$system"}; do
  for note in "$folder"/owed.*; do
    [ -f "$note" ] || continue
    [ -r "$note" ] || { echo "$note: Permission denied" >&2; exit 1; }
    line=
    IFS= read -r line < "$note"
    printf '%s\0%s\0%s\0' "$folder" "${note##*/}" "$line"
  done
done
