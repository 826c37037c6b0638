#!/bin/sh
# Stands in for the `head -c LENGTH` that receives an upload, and ends the session half way through
# a large one.
if [ $# != 2 ] || [ "$2" -lt 100000 ]; then exec /usr/bin/head "$@"; fi
/usr/bin/head -c $(($2 / 2))
if [ -e "$LIGHT_HOST/fault-Vanishes" ]; then
    ip link set eth0 down
    until [ -e "$LIGHT_HOST/repaired" ]; do sleep 0.2; done
fi
kill -KILL "$HOST_SESSION"
cat >/dev/null
