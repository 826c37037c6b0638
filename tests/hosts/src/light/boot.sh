#!/bin/sh
# A light host's first process. It causes the faults that come before a login, and undoes them all.
set -e
port=host${ADDRESS##*.}
ip link add eth0 type veth peer name "$port" netns "$FOLDER/network"
nsenter --net="$FOLDER/network" ip link set "$port" master lab up
ip address add "$ADDRESS/24" dev eth0
ip link set eth0 up

listen() {
    /usr/sbin/sshd -D -e -f "$FOLDER/sshd_config" &
    until [ -s pid ]; do sleep 0.02; done
}

[ -e fault-Refuses ] || listen
[ ! -e fault-Freezes ] || kill -STOP $!
[ ! -e fault-FullDisk ] || cat /dev/zero >disk/filler || :
echo "host has started"

set -- fault-*
if [ -e "$1" ]; then
    until [ -e repaired ]; do sleep 0.2; done
    rm -f "$1" disk/filler
    ip link set eth0 up
    if [ "$1" = fault-Refuses ]; then listen; else kill -CONT $!; fi
fi
echo "host is healthy"
wait
