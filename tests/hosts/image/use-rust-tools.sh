#!/bin/sh
# Runs inside the new root: puts uutils and sudo-rs in the place of GNU's tools and sudo, as Ubuntu does.

replace() {
    dpkg-divert --quiet --local --no-rename --add "$1"
    ln -sfn "$2" "$1"
}

for path in $(dpkg-query --listfiles coreutils); do
    case $path in /usr/bin/* | /usr/sbin/*) ;; *) continue ;; esac
    # tzdata's install script needs a date that reads its own output, which 0.0.30's does not.
    [ "$path" != /usr/bin/date ] || coreutils date -d "$(date)" || continue
    [ ! -e "/usr/lib/cargo/bin/coreutils/${path##*/}" ] || replace "$path" /usr/bin/coreutils
done
chmod 4755 /usr/lib/cargo/bin/sudo
replace /usr/bin/sudo /usr/lib/cargo/bin/sudo

stat --version | grep -q '^stat \((uutils coreutils) \)\?0'
sudo --version 2>&1 | grep -q sudo-rs
