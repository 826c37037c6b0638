#!/bin/sh
# Prepares both hosts for the deploy of this name.
# shellcheck disable=SC2016 # Some of this text is for later shells.
set -e
apt-get install -y --no-install-recommends cron git procps tzdata openrc
useradd -m leaver; groupadd leavers; useradd -m mover; groupadd extra; usermod -aG extra mover
for name in app quiet stopped; do
  printf '[Service]\nExecStart=/bin/sleep 1000\nExecReload=/bin/touch /srv/reloaded-%s\n[Install]\nWantedBy=multi-user.target\n' $name >/etc/systemd/system/$name.service
done
systemctl daemon-reload; systemctl enable --now stopped; systemctl start quiet
printf '#!/sbin/openrc-run\nstart() { touch /srv/openrc-started; }\n' >/etc/init.d/rcapp; chmod +x /etc/init.d/rcapp
mkdir -p /run/openrc; echo 'rc_cgroup_mode=none' >>/etc/rc.conf; printf default >/run/openrc/softlevel
printf '0 0 * * * /bin/old\n' | crontab -u plain -
printf '192.0.2.8 old\n192.0.2.9 gone\n' >/srv/hosts
export GIT_AUTHOR_DATE='2020-01-01 00:00Z' GIT_COMMITTER_DATE='2020-01-01 00:00Z'
git config --system user.name t; git config --system user.email t@example.test
git config --system safe.directory '*'
git init -q -b main /opt/origin; cd /opt/origin
echo 1 >file; git add .; git commit -qm one; git tag v1; git clone -q . /srv/pulled
echo 2 >file; git commit -qam two
# No locales are on offer, so this keeps the list that `locale -a` prints.
printf '# de_DE.UTF-8 UTF-8\n# en_GB.UTF-8 UTF-8\n' >/etc/locale.gen
printf '#!/bin/sh\nmkdir -p /usr/lib/locale\nfor n in $(sed -n "s/^\\([a-z_A-Z]*\\).UTF-8 .*/\\1/p" /etc/locale.gen); do cp -r /usr/lib/locale/C.utf8 /usr/lib/locale/$n.utf8; done\n' >/usr/sbin/locale-gen
chmod +x /usr/sbin/locale-gen
systemd-run -q -u victim sleep 1000; systemctl show -p MainPID --value victim >/run/victim
