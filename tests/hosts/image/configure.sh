#!/bin/sh
# Runs inside the new root: accounts, keys, and what a host on a shared kernel must not do.

ssh-keygen -q -t ed25519 -N '' -C plan-tests -f /key
for user in root admin asker plain; do
    [ "$user" = root ] || useradd --create-home --shell /bin/bash "$user"
    home=$(getent passwd "$user" | cut -d: -f6)
    install -d -m 700 -o "$user" -g "$user" "$home/.ssh"
    install -m 600 -o "$user" -g "$user" /key.pub "$home/.ssh/authorized_keys"
done

# src/full/mod.rs has these passwords as constants.
chpasswd <<'END'
root:r o;$t
asker:a b;$c
END
cat >/etc/sudoers.d/test-users <<'END'
admin ALL=(ALL:ALL) NOPASSWD: ALL
asker ALL=(ALL:ALL) ALL
END
chmod 440 /etc/sudoers.d/test-users
echo 'MaxStartups 1000' >/etc/ssh/sshd_config.d/test-host.conf

# The machine's resolver is out of reach, and each host gets an identity of its own.
: >/etc/resolv.conf
rm -f /etc/machine-id /var/lib/dbus/machine-id

# Timers would take apt's lock behind a test's back. The rest would reach the shared kernel.
systemctl mask \
    apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer fstrim.timer \
    e2scrub_reap.service getty.target console-getty.service \
    proc-sys-fs-binfmt_misc.automount proc-sys-fs-binfmt_misc.mount systemd-binfmt.service \
    sys-fs-fuse-connections.mount sys-kernel-config.mount sys-kernel-debug.mount \
    sys-kernel-tracing.mount dev-hugepages.mount systemd-journald-audit.socket
