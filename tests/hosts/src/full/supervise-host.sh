#!/bin/sh
# Boots a host, and again whenever it reboots, until stdin closes.
#
# This runs on the lab's network, in a mount namespace that takes the host's files with it.
# host.rs sets the upper-case variables.
cgroups=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET) || exit
export CGROUP LAB_NETWORK=/proc/$$/ns/net PORT="host${ADDRESS##*.}"
CGROUP=$(mktemp -d "$cgroups$(sed -n 's/^0:://p' /proc/self/cgroup)/plan-host-XXXXXX") || exit

create_files() {
    mkdir "$FOLDER/disk"
    mount -t tmpfs tmpfs "$FOLDER/disk"
    cd "$FOLDER/disk"
    mkdir lower upper work root
    chmod 755 upper
    mount --bind "$IMAGE/root" lower
    mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work,redirect_dir=on overlay root
    # A lab has one key to log in and one host key, whatever systems its hosts run.
    cp "$KEYS_IMAGE"/root/etc/ssh/ssh_host_* root/etc/ssh
    tee root/root/.ssh/authorized_keys root/home/*/.ssh/authorized_keys <"$KEYS_IMAGE/key.pub" >/dev/null
    echo "$NAME" >root/etc/hostname
    printf '127.0.0.1 localhost\n127.0.1.1 %s\n::1 localhost\n' "$NAME" >root/etc/hosts
    tr -d - </proc/sys/kernel/random/uuid >root/etc/machine-id
}

remove_cgroups() { find "$1" -depth -type d -exec rmdir {} +; }

boot_until_halted() {
    set -e
    umask 022
    echo 0 >"$CGROUP/cgroup.procs"
    create_files
    while :; do
        mkdir "$CGROUP/system"
        status=0
        unshare --mount --pid --net --uts --ipc --fork sh "$FOLDER/boot.sh" || status=$?
        : >"$FOLDER/pid"
        # The kernel reports a reboot in a pid namespace as death by SIGHUP.
        [ "$status" = 129 ] || return 0
        remove_cgroups "$CGROUP/system"
        # The old namespace takes its link with it, but not at once.
        ip link delete "$PORT" 2>/dev/null || :
    done
}

{
    (boot_until_halted)
    echo "host has halted"
} </dev/null &

read -r _

still_booting() { grep -qsx "PPid:[[:space:]]*$$" "/proc/$!/status"; }
# Repeated, in case the job above had not yet joined the cgroup.
while still_booting || grep -q 'populated 1' "$CGROUP/cgroup.events"; do
    echo 1 >"$CGROUP/cgroup.kill" || break
    sleep 0.01
done
remove_cgroups "$CGROUP"
