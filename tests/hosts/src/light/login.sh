#!/bin/sh
# Stands in for a light host's login shell, and causes the faults that come after a login.
cd "$LIGHT_HOST" || exit
garbage() { head -c 100000 /dev/urandom; head -c 1000 /dev/urandom >&2; }

case $(echo fault-*) in
fault-Hangs) exec sleep 3600 ;;
fault-Garbage) garbage; exit ;;
fault-Noisy) garbage ;;
fault-Drops | fault-Vanishes) export HOST_SESSION=$PPID PATH="${LIGHT_HOST%/*}/cutting:$PATH" ;;
esac
cd || exit
exec sh -c "$SSH_ORIGINAL_COMMAND"
