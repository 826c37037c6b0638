- hosts: all
  gather_facts: false
  tasks:
    - replace: { path: /srv/a, regexp: "^(?!#)a", replace: b }
    - file: { path: /srv/a, state: touch, modification_time: "202001010000.00" }
    - git: { repo: /srv/a, dest: /srv/b, bare: true }
    - apt: { name: "php*" }
    - apt_repository: { repo: "ppa:a/b" }
    - user: { name: a, seuser: b }
