# shellcheck shell=sh disable=SC2154,SC3013 # processes.rs sets $uid and $user, and every sh has -ef

# The ids of the live processes whose real or saved user is $uid. In a container, that id is somebody else.
pids() {
  # shellcheck disable=SC2013 # these paths have no spaces
  for p in $(grep -lsE "^Uid:(([[:space:]]+[0-9]+){2})?[[:space:]]+${uid}[[:space:]]" /proc/[0-9]*/status); do
    p=${p%/status}
    if grep -qs '^State:[[:space:]]*Z' "$p/status" && grep -qs '^Threads:[[:space:]]*1$' "$p/status"; then continue; fi
    if [ "$p/ns/user" -ef /proc/self/ns/user ] && [ ! "$p/ns/pid" -ef /proc/self/ns/pid ] && [ ! "$p/root" -ef / ]; then continue; fi
    [ ! -e "$p" ] || echo "${p#/proc/}"
  done
}

describe() {
  found=$(pids) units=
  for p in $found; do
    { read -r name <"/proc/$p/comm"; } 2>/dev/null || continue
    printf 'Program=%s\n' "$name"
    # The account tools do not mind a process with another root.
    [ ! "/proc/$p/root" -ef / ] || echo Busy=yes
    units="$units $(sed -n 's,^.*/system\.slice/\([^/]*\.slice/\)*\([^/]*\.service\).*,\2,p' "/proc/$p/cgroup" 2>/dev/null)"
  done
  # shellcheck disable=SC2086 # no unit's name has a space
  for unit in $(printf '%s\n' $units | sort -u); do
    case $(systemctl show -p User -- "$unit" 2>/dev/null) in "User=$user" | "User=$uid") key=Service ;; *) key=Employer ;; esac
    printf '%s=%s\n' "$key" "$unit"
  done
  p=$$
  while [ "${p:-0}" -gt 1 ]; do
    for own in $found; do [ "$own" != "$p" ] || echo Ancestor=yes; done
    p=$(sed -n 's/^PPid:[[:space:]]*//p' "/proc/$p/status" 2>/dev/null)
  done
}

# Asks them to end, and after five seconds makes them.
end() {
  signal=TERM
  for round in 1 2 3 4 5 6 7 8 9 10; do
    found=$(pids)
    [ -n "$found" ] || return 0
    [ "$round" -le 5 ] || signal=KILL
    # shellcheck disable=SC2086 # they are numbers
    kill -s "$signal" $found 2>/dev/null
    sleep 0.1
    [ -z "$(pids)" ] || sleep 0.9
  done
  # shellcheck disable=SC2046,SC2005 # to put them on one line
  echo "these processes of $user did not end:" $(pids) >&2
  return 1
}
