#!/bin/sh
# Prepares both hosts for the deploy of this name.
# shellcheck disable=SC2016 # Some of this text is for later shells.
set -e
apt-get install -y --no-install-recommends curl gpg nginx unzip dnf rpm createrepo-c pacman-package-manager python3-venv python3-pip
cd /tmp
mkdir -p p/DEBIAN /opt/rpms /opt/wheels /opt/arch/db/arch-1.0-1 /etc/rpm /etc/yum.repos.d
printf 'Package: tool\nVersion: 1\nArchitecture: all\nMaintainer: t\nDescription: t\n' >p/DEBIAN/control
dpkg-deb -b p /opt/tool.deb

echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros
for name in one two file other; do
  printf 'Name: %s\nVersion: 1\nRelease: 1\nSummary: t\nLicense: MIT\nBuildArch: noarch\n%%description\n%%files\n' $name >spec
  rpmbuild --quiet -bb -D '_buildhost test' -D '_rpmdir /opt/rpms' spec
done
createrepo_c -q /opt/rpms; ln -sf dnf /usr/bin/yum
printf '[main]\nreposdir=/etc/yum.repos.d\n' >/etc/dnf/dnf.conf

for name in alpha beta; do
  info=$name-1.0.dist-info; mkdir $info; : >$info/RECORD
  printf 'Metadata-Version: 2.1\nName: %s\nVersion: 1.0\n' $name >$info/METADATA
  printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >$info/WHEEL
  python3 -m zipfile -c /opt/wheels/$name-1.0-py3-none-any.whl $info
done
echo beta >/opt/requirements.txt

printf 'pkgname = arch\npkgver = 1.0-1\narch = any\n' >.PKGINFO
cd /opt/arch; tar -C /tmp -czf arch.pkg.tar.gz .PKGINFO
printf '%%%s%%\n%s\n\n' FILENAME arch.pkg.tar.gz NAME arch VERSION 1.0-1 ARCH any CSIZE "$(stat -c %s arch.pkg.tar.gz)" >db/arch-1.0-1/desc
tar -C db -czf t.db arch-1.0-1
printf '[t]\nSigLevel = Never\nServer = file:///opt/arch\n' >>/etc/pacman.conf
sed -i /^CheckSpace/d /etc/pacman.conf
# pyinfra cannot list an empty database.
sed -i s/=.arch/=\ seed/ /tmp/.PKGINFO; tar -C /tmp -czf seed.pkg.tar.gz .PKGINFO
pacman --noconfirm -U seed.pkg.tar.gz

# Debian has no apk, and a test host has no Launchpad and no modules. These record what they are told to do.
for tool in apk apt-add-repository modprobe; do
  printf '#!/bin/sh\ncase $* in info* | *--simulate*) exit ;; esac\necho %s "$@" | sed "s/ -a / /; s/ -- / /" >>/srv/called\nsort -uo /srv/called /srv/called\n' $tool >/usr/local/sbin/$tool
  chmod +x /usr/local/sbin/$tool
done
