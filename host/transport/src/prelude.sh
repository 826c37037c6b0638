# shellcheck shell=sh disable=SC2154
# Sent once to each shell, without these comments. $__plan_mark is a random word that no command
# sees; a line that starts with it is the protocol, and all else is some script's output.

__plan_say() { printf '%s %s\n' "$__plan_mark" "$1"; }
__plan_both() { __plan_say "$1"; __plan_say "$1" >&2; }
__plan_begin() { [ "$__plan_chained$__plan_failed" != 11 ] && __plan_both begin; }
__plan_end() { set -- $?; [ "$1" = 0 ] || __plan_failed=1; __plan_both "end $1"; }

# The controller sends an upload only after "ready", because dash and BusyBox read ahead. Whatever
# the script leaves unread is drained, and if that cannot be done the shell ends: the rest of the
# upload would run as commands.
# BSD's head refuses a count of 0, and OpenBSD's has no -c.
__plan_receive() {
  if [ "$1" = 0 ]; then
    :
  elif [ -d /proc/self ] || head -c 1 </dev/null 2>/dev/null; then
    head -c "$1"
  else
    dd ibs=1 obs=65536 count="$1" 2>/dev/null
  fi || kill -KILL $$
}
__plan_drain() { set -- $?; cat >/dev/null; return "$1"; }

# Finds the tools for supervised commands. A background job starts with SIGINT and SIGQUIT ignored,
# which a daemon would inherit; GNU env can undo that.
__plan_equip() {
  [ -z "$__plan_launch" ] || return 0
  __plan_setsid=$(command -v setsid)
  __plan_launch="$__plan_setsid $(command -v sh)"
  if env --default-signal=INT,QUIT true 2>/dev/null; then
    __plan_launch="$(command -v env) --default-signal=INT,QUIT $__plan_launch"
  fi
}

# macOS and the BSDs have no setsid. There, job control gives a command its own process group.
__plan_supervise() {
  [ -n "$__plan_setsid" ] || set -m 2>/dev/null
  {
    (
      __plan_setup=$1
      # shellcheck disable=SC2086
      set -- $__plan_launch -c "$2"
      eval "$__plan_setup" && exec "$@"
    ) <&3 3<&- 9>&- &
  } 3<&0
  set +m
  __plan_say "pid $!" >&9
  wait $! 2>/dev/null
}

# A command's output passes through a relay, so that a daemon which it leaves behind never holds the
# channel. The controller kills a relay that outlives the command, and so does SIGURG. What the daemon
# prints after that is discarded, which spares it a SIGPIPE.
__plan_relay() {
  {
    __plan_mark=$__plan_mark sh -c 'printf "%s relay %s\n" "$__plan_mark" $$; exec cat' <&3 3<&- &
  } 3<&0
  trap 'kill $!' URG
  wait $! || { trap - URG; cat <&3 >/dev/null 2>&1 & } 3<&0
  __plan_say closed
}

__plan_kill() {
  kill -TERM "-$1" || kill -TERM "$1"
  __plan_waited=0
  while kill -0 "-$1" && [ $__plan_waited -lt 20 ]; do
    sleep 0.1 || break
    __plan_waited=$((__plan_waited + 1))
  done
  [ $__plan_waited -lt 20 ] || kill -KILL "-$1"
}

# A lock lasts as long as its shell, so a shell whose controller is gone stays until its job has ended.
# Only the relays act on SIGURG. With them gone, no daemon keeps the job from ending.
__plan_outlast() {
  while [ -n "$__plan_job" ] && kill -0 "$__plan_job"; do
    kill -URG 0
    sleep 0.1 || sleep 1
  done
}

# When the connection is cut, the shell still finishes its script and cleans up.
trap : PIPE
trap exit HUP TERM
trap 'trap : HUP TERM; { __plan_outlast; eval "$__plan_at_exit"; } 2>/dev/null' EXIT
__plan_launch='' __plan_job='' __plan_at_exit=''
