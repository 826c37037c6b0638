#!/bin/sh
# Prepares both hosts for the deploy of this name.
# shellcheck disable=SC2016 # Some of this text is for later shells.
set -e
apt-get install -y --no-install-recommends curl nginx
cd /srv
echo payload >/var/www/html/payload
mkdir -p gone/inside synced tree/top/bin unpacked stripped into
# pyinfra gives all of dest to the step's user, and plan only the members.
chown plain unpacked
echo stray >synced/stray; echo mine >synced/mine.tmp
echo tool >tree/top/bin/tool; tar --mtime=2020-01-01 -czf tree.tgz -C tree top
touch gone.txt in-the-way; ln -s old link; ln -s old gone-link
echo one >moved; echo two >copied; echo stale >aged; touch -d '2 days ago' aged
printf '#port=80\nPermitRootLogin yes\n  Listen 1\nListen 2\nremove me\na+b (c)\nkey = old\nMixed Case\n' >lines
printf 'aa aa\nbb bb\n\nv1.2 (x)\n/usr/lib\nWORD word\n' >replaced
for name in top bottom anchored; do printf 'one\nmark\ntwo\nmark\n' >block-$name; done
printf 'a\n# BEGIN PYINFRA BLOCK\nold\n# END PYINFRA BLOCK\nb\n' | tee block-updated >block-removed
