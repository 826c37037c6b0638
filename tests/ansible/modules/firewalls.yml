- hosts: all
  gather_facts: false
  tasks:
    - { name: reboot, reboot: { reboot_timeout: 60 }, tags: again }
    - { name: service, firewalld: { service: https, state: enabled, permanent: true, immediate: true } }
    - { name: port for now, firewalld: { port: 8080/tcp, state: enabled } }
    - { name: service that is there, firewalld: { service: ssh, state: enabled, permanent: true } }
    - { name: rich rule, firewalld: { rich_rule: 'rule family="ipv4" source address="203.0.113.7" drop', state: enabled, permanent: true } }
    - { name: zone, firewalld: { zone: app, state: present, permanent: true } }
    - { name: allow, ufw: { rule: allow, name: OpenSSH } }
    - { name: limit, ufw: { rule: limit, port: "80", proto: tcp, src: 10.0.0.0/8, interface: eth9, direction: in, comment: the web, insert: 1 } }
    - { name: delete, ufw: { rule: allow, port: "81", proto: tcp, delete: true } }
    - { name: enable, ufw: { state: enabled, policy: reject, logging: "off" } }
    - { name: policy that is there, ufw: { default: allow, direction: outgoing } }
    - { name: chain, iptables: { chain: APP, chain_management: true } }
    - { name: rule, iptables: { chain: APP, protocol: tcp, destination_ports: [80, 443], source: "!10.0.0.1", ctstate: NEW, syn: match, jump: ACCEPT } }
    - { name: inserted, iptables: { chain: APP, action: insert, protocol: udp, source_port: 53, reject_with: icmp-port-unreachable } }
    - { name: nat, iptables: { table: nat, chain: PREROUTING, protocol: tcp, destination_port: 80, jump: REDIRECT, to_ports: 8080 } }
    - { name: rule absent, iptables: { table: raw, chain: PREROUTING, ip_version: ipv6, jump: DROP, state: absent } }
