#!/bin/sh
# Prints all that a deploy of this folder may have changed, a line for each thing.
export LC_ALL=C
walk() { find /srv /home /root /etc \( -name .git -o -name .local -o -name .cache -o -name .gnupg -o -name '*-' \) -prune -o "$@"; }

# timedatectl makes a relative link, and leaves /etc/timezone out of date.
walk ! -name localtime -printf '%p %y %m %u:%g %l\n'
readlink -f /etc/localtime
walk -type f ! -path '/srv/*' ! -path '*/.ssh/*' ! -name machine-id ! -name timezone -exec sha256sum {} +
# The image's package source has hundreds of megabytes, which no deploy edits.
find /srv \( -name .git -o -path /srv/packages \) -prune -o -type f -exec grep -a -n -H '' {} +
# The order of keys means nothing, nor does the blank line that pyinfra puts first.
walk -type f -path '*/.ssh/*' -exec grep -H . {} +
for folder in /srv/*/.git; do [ ! -d "$folder" ] || git -C "$folder" log -1 --format="$folder %H"; done

dpkg-query -W -f '${Package} ${Version} ${db:Status-Status}\n'
! command -v rpm || rpm -qa
! command -v pacman || pacman -Q
for pip in pip3 /opt/venv/bin/pip; do ! command -v $pip || $pip freeze | sed "s|^|$pip |"; done
for unit in app quiet stopped victim; do echo "$unit $(systemctl is-active $unit)"; done
# Each tool marks a job's name in its own way, and reads both.
for user in ann bob plain; do crontab -l -u $user 2>/dev/null | sed "/^$/d; s/^# pyinfra-name=/# plan: /; s/^/$user /"; done
cat /proc/sys/net/ipv4/ip_local_port_range /proc/sys/net/ipv4/ip_default_ttl /proc/sys/kernel/hostname
