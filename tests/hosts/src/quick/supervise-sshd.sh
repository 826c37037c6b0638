#!/bin/sh
# Runs sshd until stdin closes, then ends all that it started and removes its folder.
scratch=$1
sshd=$2

# When the test is killed, this group is orphaned, and freezing a member can get it a hang-up.
trap '' HUP

pids_of_files() { sed 's|^/proc/||; s|/.*||'; }

# Each process is frozen before its children are listed, so that none forks out of reach.
kill_children() {
    for child in $(grep -lsx "PPid:[[:space:]]*$1" /proc/[0-9]*/status | pids_of_files); do
        kill_tree "$child"
    done
}

kill_tree() {
    kill -STOP "$1" 2>/dev/null || return 0
    kill_children "$1"
    kill -KILL "$1"
}

{
    "$sshd" -D -e -f "$scratch/sshd_config"
    echo "sshd has ended"
    # Stay until killed, so that this pid cannot pass to a stranger.
    exec sleep infinity
} </dev/null &
server=$!

read -r _

kill_tree "$server"
# A command that outlived its connection has lost its parent, but still carries this server's mark.
for orphan in $(grep -lszxF "PLAN_TEST_SSHD=$scratch" /proc/[0-9]*/environ | pids_of_files); do
    kill_tree "$orphan"
done
wait
chmod -R u+rwX "$scratch"
rm -rf "$scratch"
