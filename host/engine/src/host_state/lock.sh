# shellcheck shell=sh disable=SC2154
# Takes $run, $holder and the lock folders as "$@". Prints the machine's identity, then whoever else
# holds the lock.
#
# Each contender makes an entry of its own and then looks for others, so two can never both win. An
# entry names its shell by pid and start time, and counts for nothing once that shell is gone.

start_of() {
  started=
  if [ -e /proc/self/stat ]; then
    { IFS= read -r line < "/proc/$1/stat"; } 2>/dev/null || return 0
    # shellcheck disable=SC2086
    set -- ${line##*) }
    [ "$1" = Z ] || started=${20}
  elif ps -p "$1" >/dev/null 2>&1; then
    started=0
  fi
}

{ read -r boot < /proc/sys/kernel/random/boot_id; } 2>/dev/null || boot=$(uname -n | tr . _)
start_of 1
echo "$boot $started"
start_of $$
own=
umask 022
set -C
for folder; do
  entry=$folder/plan-apply.v1.$run.$$.$started.$boot
  if { printf '%s\n' "$holder" > "$entry"; } 2>/dev/null; then own=$entry; break; fi
  rm -f "$entry" 2>/dev/null
done
[ -n "$own" ] || { echo "no lock can be made in $*" >&2; exit 1; }

for folder; do
  for entry in "$folder"/plan-apply.v1.*; do
    if [ ! -f "$entry" ] || [ -L "$entry" ]; then continue; fi
    rest=${entry##*/plan-apply.v1.}
    [ "${rest%%.*}" != "$run" ] || continue
    rest=${rest#*.}
    pid=${rest%%.*}
    start_of "$pid"
    if [ -n "$started" ] && [ "$rest" = "$pid.$started.$boot" ]; then
      IFS= read -r other < "$entry"
      printf '%.200s (its shell is process %s)\n' "$other" "$pid"
      rm -f "$own"
      exit 0
    fi
    rm -f "$entry" 2>/dev/null
  done
done
exit 0
