#!/bin/sh
# Runs one light host until stdin closes. This is on the fleet's network, in a mount namespace that
# takes the host's disk with it. mod.rs sets the upper-case variables.
set -e
cd "$FOLDER"
mkdir disk
mount -t tmpfs -o size=4m tmpfs disk
: >network
mount --bind /proc/$$/ns/net network
unshare --net --pid --fork --kill-child --mount-proc sh ../boot </dev/null &

read -r _ || :
kill -KILL $!
wait
