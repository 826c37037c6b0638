# shellcheck shell=sh disable=SC2154
# Makes an entry of the lock in each of the folders "$@", and then looks for other runs' entries, so
# that two can never both win. An entry names a login shell by its pid, start time and boot, and
# counts for nothing once that shell is gone.
#
# Takes $run, $holder, $login (a word for this connection), $shell (empty for this one), and $heed
# (`own`, for only this user's entries).
# Prints the machine's identity, this user's id and the shell. If another run holds the lock, it then
# prints that run's pid, its holder, a command that it is running, and its entries.

read_process() {
  { IFS= read -r line < "/proc/$1/stat"; } 2>/dev/null || return 1
  # shellcheck disable=SC2086
  set -- ${line##*) }
  state=$1 parent=$2 group=$3 started=${20}
}

# Where /proc hides other users' processes, `kill` still tells one that exists from one that does not.
exists() {
  said=$(kill -0 "$1" 2>&1) && return 0
  gone=$(kill -0 2147483646 2>&1)
  [ "${said##*[0-9]}" != "${gone##*[0-9]}" ]
}

is_live() {
  case $1 in '' | 0* | *[!0-9]*) return 1 ;; esac
  if read_process "$1"; then
    [ "$state" != Z ] && [ "$2" = "$1.$started.$boot" ]
  else
    [ "${2#*.*.}" = "$boot" ] && exists "$1"
  fi
}

# A user's command leads a process group of its own, below the shell.
print_command() {
  below=" $1 " found=
  for _ in 1 2; do
    for process in /proc/[0-9]*; do
      read_process "${process#/proc/}" || continue
      case $below in *" $parent "*) below="$below${process#/proc/} " ;; *) continue ;; esac
      [ "$group" = "${process#/proc/}" ] || continue
      words=$(tr '\0\n' '  ' < "$process/cmdline")
      case $words in /*'/sh -c '*) found=${found:-"$group ${words#* -c }"} ;; esac
    done
  done 2>/dev/null
  printf '%.200s\n' "$found"
}

{ read -r boot < /proc/sys/kernel/random/boot_id; } 2>/dev/null || boot=$(uname -n | tr . _)
started=0
read_process 1
echo "$boot $started"
read_process $$
shell=${shell:-$$.$started.$boot}
user=$(id -u)
[ "$user" != 0 ] || heed=own
printf '%s\n' "$user" "$shell"

own=plan-apply.v1.$run-$login-$user.$shell
made=
umask 022
set -C
for folder; do
  # shellcheck disable=SC3067
  if { printf '%s\n' "$holder" > "$folder/$own"; } 2>/dev/null || [ -O "$folder/$own" ]; then made=1; fi
done
# Others can fill these folders, and must not keep a run from becoming root by that.
[ -n "$made" ] || { [ "$heed" = own ] && [ "$user" != 0 ]; } || { echo "no lock can be made in $*" >&2; exit 1; }

other=
for folder; do
  for entry in "$folder"/plan-apply.v1.*; do
    if [ ! -f "$entry" ] || [ -L "$entry" ]; then continue; fi
    # shellcheck disable=SC3067
    [ "$heed" != own ] || [ -O "$entry" ] || continue
    rest=${entry##*/plan-apply.v1.}
    case $rest in "$run"-*) continue ;; esac
    rest=${rest#*.}
    if ! is_live "${rest%%.*}" "$rest"; then
      rm -f "$entry" 2>/dev/null
    elif [ -z "$other" ]; then
      other=$rest line=
      IFS= read -r line < "$entry"
      printf '%s\n%.200s\n' "${rest%%.*}" "$line"
      print_command "${rest%%.*}"
    fi
  done
done
[ -n "$other" ] || exit 0
for folder; do
  rm -f "$folder/$own" 2>/dev/null
  for entry in "$folder"/plan-apply.v1.*."$other"; do [ ! -f "$entry" ] || printf '%s\n' "$entry"; done
done
