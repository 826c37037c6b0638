# shellcheck shell=sh disable=SC2154,SC3067
# Finds this user's journal. Takes $base, which is the host's `plan_state_dir` or empty, and $ledger.
# Prints, with a NUL after each: the user's id and name, the folder, its state, whether root has one
# too (`things` if this deploy has some there), and then the ledger.

machine=
{ read -r machine < /etc/machine-id; } 2>/dev/null
machine=${machine%????????????????????}
case $machine in '' | *[!0-9a-f]*) machine=any ;; esac

id=$(id -u)
if [ -n "$base" ]; then
  journal=$base/journal-$id-$machine roots=$base/journal-0-$machine
elif [ "$id" = 0 ] && [ -z "${XDG_STATE_HOME-}" ]; then
  journal=/var/lib/plan/journal roots=
else
  journal=${XDG_STATE_HOME:-$HOME/.local/state}/plan/journal-$id-$machine roots=/var/lib/plan
fi
if [ "$id" = 0 ] || [ ! -e "$roots" ]; then roots=
elif [ -d "${base:-/var/lib/plan}/roots-$ledger" ]; then roots=things
fi

nearest=$journal
until [ -e "$nearest" ] || [ "$nearest" = "${nearest%/*}" ]; do nearest=${nearest%/*}; done
if [ "$nearest" != "$journal" ]; then
  state=read-only
  if [ -d "${nearest:-/}" ] && [ -w "${nearest:-/}" ]; then
    state=absent
    [ -z "$base" ] || [ -d "$base" ] || state=no-base
  fi
elif enter_journal 2>/dev/null; then
  state=private journal=$PWD
  [ -w . ] || state=read-only
else
  state=open
fi
printf '%s\0' "$id" "${USER:-$(id -un)}" "$journal" $state "$roots"
[ $state != private ] || [ ! -f "ledgers/$ledger" ] || cat "ledgers/$ledger"
