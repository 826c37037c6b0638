- hosts: all
  gather_facts: false
  vars:
    key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl
  tasks:
    - { name: group, group: { name: app, gid: 900, system: true }, register: group }
    - { name: group absent, group: { name: gone, state: absent } }
    - name: user
      user:
        name: ann
        comment: Ann A.
        groups: users, app
        shell: /bin/bash
        password: $6$c$d
        password_lock: true
        expires: 1900000000
        password_expire_max: 90
        generate_ssh_key: true
        ssh_key_type: ed25519
        ssh_key_comment: ann
      register: ann
    - { name: namesake, user: { name: app, system: true, create_home: false, groups: [app] } }
    - { name: moved, user: { name: moved, home: /srv/moved, move_home: true, password: $6$e$f, update_password: on_create, password_lock: true } }
    - { name: user that is there, user: { name: plain, groups: "", append: true } }
    - { name: user absent, user: { name: old, state: absent, remove: true } }
    - { name: authorized key, authorized_key: { user: ann, key: "{{ key }} old\n", key_options: 'no-pty,command="a b"', comment: new, exclusive: true } }
    - { name: known host, known_hosts: { path: /srv/t/known_hosts, name: d, key: "d {{ key }}" } }
    - { name: known host absent, known_hosts: { path: /srv/t/known_hosts, name: c, state: absent } }
    - { name: key pair, openssh_keypair: { path: /srv/replaced, type: ed25519, comment: new }, register: pair }
    - { name: dhparam, openssl_dhparam: { path: /srv/dh.pem, size: 512, mode: "0640" } }
    - { name: private key, openssl_privatekey: { path: /srv/key.pem, type: ECC, curve: secp256r1, group: app } }

    - { name: started, service: name=t-started state=started enabled=yes, register: started }
    - { name: stopped, systemd: { name: t-stopped, state: stopped, enabled: false, daemon_reload: true } }
    - { name: restarted, service: { name: t-restarted, state: restarted, sleep: 1 }, tags: again }
    - { name: dying, service: { name: t-dying, state: started }, tags: again }
    - { name: masked, systemd_service: { name: t-masked.service, masked: true, state: stopped } }
    - { name: unmasked, systemd: { name: t-unmasked, masked: false, enabled: true } }

    - { name: job, cron: { name: backup, job: "backup --all", minute: 5, hour: "*/2", weekday: 1-5 } }
    - { name: job absent, cron: { name: gone, state: absent } }
    - { name: job paused, cron: { name: paused, job: pause, minute: "1", hour: "2", disabled: true } }
    - { name: variable, cron: { name: MAILTO, value: ann, env: true } }
    - { name: job in a file, cron: { name: a, job: run, user: ann, special_time: reboot, cron_file: app } }

    - { name: sysctl, sysctl: { name: net.ipv4.ip_forward, value: "yes", sysctl_file: /etc/sysctl.d/app.conf, sysctl_set: true } }
    - { name: sysctl for later, sysctl: { name: net.core.somaxconn, value: 999, sysctl_file: /etc/sysctl.d/app.conf, reload: false } }
    - { name: hostname, hostname: { name: web.example.org } }
    - { name: timezone, timezone: { name: Europe/Paris } }
    - { name: locale, locale_gen: { name: en_GB } }
    - { name: alternative, alternatives: { name: app, link: /usr/bin/app, path: /usr/bin/true } }
    - { name: mounted, mount: { path: /mnt/new, src: tmpfs, fstype: tmpfs, opts: "size=1M,noexec", state: mounted } }
    - { name: only in fstab, mount: { path: /mnt/nas, src: "nas:/a", fstype: nfs, boot: false, passno: 2, state: present } }
    - { name: swap absent, mount: { path: none, src: /swapfile, fstype: swap, state: absent_from_fstab } }
    - { name: mount absent, mount: { path: /mnt/old, state: absent } }
    - { name: pam arguments, pamd: { name: app, type: auth, control: required, module_path: pam_a.so, module_arguments: n=2 y, state: args_present } }
    - name: pam after
      pamd: { name: app, type: session, control: optional, module_path: pam_b.so, state: after,
              new_type: session, new_control: "[success=ok default=bad]", new_module_path: pam_d.so, module_arguments: z }
    - { name: pam absent, pamd: { name: app, type: session, control: optional, module_path: pam_c.so, state: absent } }
    - { name: limit, pam_limits: { dest: /etc/security/limits.d/a.conf, domain: "*", limit_type: hard, limit_item: core, value: 0, comment: none } }
    - name: returned
      copy:
        dest: /srv/t/returned
        content: >
          {{ [group.gid, ann.name, ann.uid, ann.group, ann.home, ann.shell, ann.ssh_key_file, ann.ssh_public_key | length,
              pair.public_key | length, pair.type, started.state, started.enabled, started.status.Id] | join(' ') }}
    - { name: reload, systemd: { daemon_reload: true } }
