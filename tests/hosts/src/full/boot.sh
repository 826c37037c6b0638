#!/bin/sh
# One boot. This starts as pid 1 of fresh namespaces, beside the host's root, and becomes systemd.
# host.rs and supervise-host.sh set the upper-case variables.
set -eu

# /proc is still the machine's, so this is the pid that the test sees.
read -r outer_pid _ </proc/self/stat
echo 0 >"$CGROUP/system/cgroup.procs"

# The hardware address is the same on every boot, so that neighbours' ARP caches stay right.
ip -batch - <<END
link set lo up
link add eth0 address $(printf '02:00:00:00:00:%02x' "${ADDRESS##*.}") type veth peer name $PORT netns $LAB_NETWORK
address add $ADDRESS/24 dev eth0
link set eth0 up
END
nsenter --net="$LAB_NETWORK" ip link set "$PORT" master lab up

cat /proc/sys/kernel/random/uuid >boot_id
cd root

mount -t tmpfs -o mode=755,nosuid tmpfs dev
for device in null zero full random urandom tty; do
    cp -a "/dev/$device" dev
done
mkdir dev/pts
mount -t devpts -o newinstance,ptmxmode=666,mode=620,gid=5 devpts dev/pts
ln -s pts/ptmx dev/ptmx

# The kernel is shared, so only settings that belong to the host's namespaces stay writable.
mount -t proc proc proc
for path in sys sysrq-trigger acpi bus fs irq; do
    [ ! -e "proc/$path" ] || mount --bind -o ro "proc/$path" "proc/$path"
done
for path in net kernel/hostname kernel/domainname; do
    mount --bind "proc/sys/$path" "proc/sys/$path"
    mount -o remount,bind,rw "proc/sys/$path"
done
mount --bind -o ro ../boot_id proc/sys/kernel/random/boot_id
mount -t sysfs -o ro sysfs sys

exec 3>"$FOLDER/pid"
pivot_root . mnt
cd /
umount --lazy /mnt
mount --make-rshared /

# The pid is published last, so that nothing can enter a host that is not yet sealed.
# The env of uutils 0.0.30 forks, so with it init would not be the first process.
# shellcheck disable=SC2016 # the inner shell expands them
exec unshare --cgroup sh -ec '
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    echo "$1" >&3
    exec setpriv --bounding-set "$DROPPED_CAPABILITIES" --reset-env \
        sh -c "export container=other; exec /sbin/init" 3>&-
' boot "$outer_pid"
