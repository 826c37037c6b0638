# shellcheck shell=sh
prepare() {
    install_packages python3 ufw firewalld netbase nftables procps
    ufw allow 81/tcp >/dev/null
    systemctl start firewalld
    firewall-cmd -q --state
    touch /run/before-the-boot
}

state() {
    ufw status verbose | nl
    iptables -S APP | nl
    iptables -t nat -S PREROUTING
    ip6tables -t raw -S PREROUTING
    firewall-cmd --list-all | sed 's/^/runtime/'
    firewall-cmd --permanent --list-all
    firewall-cmd --permanent --get-zones
    test -e /run/before-the-boot || echo rebooted
}
