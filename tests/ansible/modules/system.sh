# shellcheck shell=sh
prepare() {
    install_packages python3 cron procps tzdata locales openssl python3-cryptography
    useradd -m old
    useradd -m -p "\$6\$a\$b" moved
    groupadd gone
    mkdir -p /srv/t /mnt/old
    for name in started stopped restarted masked unmasked; do
        printf '[Service]\nExecStart=sleep 1d\n[Install]\nWantedBy=multi-user.target\n' >/lib/systemd/system/t-$name.service
    done
    printf '[Service]\nExecStart=sh -c "sleep 0.1; false"\n' >/lib/systemd/system/t-dying.service
    systemctl enable -q --now t-stopped t-restarted t-masked
    systemctl mask -q t-unmasked
    printf '#Ansible: gone\n@daily old\n#Ansible: paused\n1 2 * * * pause\n' | crontab
    printf 'tmpfs /mnt/old tmpfs defaults 0 0\n/swapfile none swap sw 0 0\n' >/etc/fstab
    mount /mnt/old
    printf 'auth required pam_a.so x n=1\nsession optional pam_b.so\nsession optional pam_c.so\n' >/etc/pam.d/app
    printf 'a,b ssh-ed25519 AAAAold\nc ssh-ed25519 AAAAgone\n' >/srv/t/known_hosts
    ssh-keygen -q -t ecdsa -N '' -f /srv/replaced
}

state() {
    getent passwd
    getent group | grep -v '^\(_ssh\|crontab\):'
    cut -d: -f1,2,4- /etc/shadow | grep -v '^\(root\|asker\):'
    show /srv/t/known_hosts /srv/t/returned /home/ann/.ssh/authorized_keys /etc/cron.d/app /etc/fstab /etc/sysctl.d/app.conf /etc/security/limits.d /etc/hostname
    stat -c '%n %a %U:%G' /home/* /home/ann/.ssh /home/ann/.ssh/* /srv/moved/.profile /srv/replaced* /srv/*.pem /mnt/* /etc/sudoers.d
    for key in /home/ann/.ssh/id_ed25519 /srv/replaced; do ssh-keygen -l -f $key | cut -d' ' -f1,3-; done
    openssl dhparam -in /srv/dh.pem -noout -text | head -n 1
    openssl pkey -in /srv/key.pem -noout -text | tail -n 1
    crontab -l | nl
    for unit in started stopped restarted masked unmasked; do echo "$unit $(systemctl is-active t-$unit) $(systemctl is-enabled t-$unit)"; done
    grep -v '^# Updated by' /etc/pam.d/app | tr -s ' ' | nl
    grep -v '^#' /etc/locale.gen
    findmnt -rno TARGET,FSTYPE,OPTIONS | grep ^/mnt
    sysctl net.ipv4.ip_forward net.core.somaxconn
    hostname
    locale -a
    readlink -f /etc/localtime
    update-alternatives --query app
}
