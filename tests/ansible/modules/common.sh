# shellcheck shell=sh
# Each playbook has a script of its name, whose `prepare` runs before it, and whose `state` prints what is compared.

install_packages() { DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "$@" >/dev/null; }

# Every entry below these paths, with its owner, mode and lines.
show() {
    find "$@" -name .git -prune -o -printf '%p %y %m %u:%g %l\n' | sort
    find "$@" -name .git -prune -o -type f -print | sort | while read -r file; do
        if grep -qI . "$file"; then cat -A "$file" | nl -ba -w1 -s' ' | sed "s|^|$file:|"; else cksum "$file"; fi
    done
}

# Serves a folder at http://127.0.0.1:8000.
serve() {
    systemd-run -q python3 -m http.server -b 127.0.0.1 -d "$1" 8000
    until curl -so /dev/null 127.0.0.1:8000; do sleep 0.1; done
}
