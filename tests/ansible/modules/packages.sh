# shellcheck shell=sh disable=SC2164 # `prepare` runs with `set -e`
# Makes /srv/www/$1.deb, which has no files.
make_deb() {
    mkdir -p "/tmp/$1/DEBIAN"
    printf 'Package: %s\nVersion: 1\nArchitecture: all\nMaintainer: a\nDescription: b\n' "$1" >"/tmp/$1/DEBIAN/control"
    dpkg-deb -b "/tmp/$1" "/srv/www/$1.deb" >/dev/null
}

prepare() {
    install_packages python3-apt python3-debian python3-venv python3-packaging python3-setuptools curl gnupg dnf rpm createrepo-c tree zip busybox
    apt-mark auto busybox >/dev/null
    mkdir -p /srv/www /srv/t /etc/yum.repos.d /etc/dnf/vars
    cd /srv/www
    make_deb loose
    make_deb listed
    { dpkg-deb -f listed.deb; printf 'Filename: listed.deb\nSize: %s\nSHA256: %s\n' "$(wc -c <listed.deb)" "$(sha256sum listed.deb | cut -c1-64)"; } >Packages
    gpg -q --no-default-keyring --keyring /usr/share/keyrings/debian-archive-bookworm-stable.gpg --export -a >key.asc
    printf 'Name: one\nVersion: 1\nRelease: 1\nSummary: a\nLicense: MIT\nBuildArch: noarch\n%%description\na\n%%files\n' >/tmp/one.spec
    rpmbuild --quiet -bb --define '_rpmdir /srv/www/rpms' /tmp/one.spec
    createrepo_c -q rpms
    echo 1 >/etc/dnf/vars/releasever
    printf '[old]\nname = old\n\n[other]\nbaseurl = file:///none\nenabled = 0\nname = other\n\n' >/etc/yum.repos.d/shared.repo
    mkdir -p /tmp/wheel/alpha-1.0.dist-info
    (
        cd /tmp/wheel
        printf 'Metadata-Version: 2.1\nName: alpha\nVersion: 1.0\n' >alpha-1.0.dist-info/METADATA
        printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >alpha-1.0.dist-info/WHEEL
        touch alpha.py alpha-1.0.dist-info/RECORD
        zip -qr /srv/www/alpha-1.0-py3-none-any.whl .
    )
    serve /srv/www
}

state() {
    dpkg --get-selections
    apt-mark showmanual | sed 's/^/manual /'
    show /srv/t /etc/apt/sources.list.d /etc/apt/keyrings /etc/yum.repos.d
    apt-key list 2>/dev/null | grep -c 'Debian Stable Release Key (12'
    debconf-show app
    systemctl is-active cron
    ls /usr/sbin/policy-rc.d 2>&1
    rpm -qa
    /srv/venv/bin/pip freeze
}
