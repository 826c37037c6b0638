#!/bin/sh
# Prepares both hosts for the deploy of this name.
# shellcheck disable=SC2016 # Some of this text is for later shells.
set -e
apt-get install -y --no-install-recommends git procps tzdata
cd /srv; chmod 1777 .
mkdir -p folder/inner; printf 'one\ntwo words\n' >folder/file; ln -s file folder/link
touch -h -d '2020-01-02 03:04:05Z' folder/file folder/link; echo same >same
echo 'export FROM_PROFILE=profile' >>/home/plain/.profile
# pyinfra waits for a port with netstat.
printf '#!/bin/sh\nexec ss "$@"\n' >/usr/local/bin/netstat; chmod +x /usr/local/bin/netstat
# It hands an upload to another user with setfacl, though the file can be read already.
ln -s /bin/true /usr/local/bin/setfacl
export GIT_AUTHOR_DATE='2020-01-01 00:00Z' GIT_COMMITTER_DATE='2020-01-01 00:00Z'
git init -q -b main /opt/repo; cd /opt/repo
git -c user.name=t -c user.email=t@example.test commit -q --allow-empty -m one; git branch -q -m trunk
hostname same
