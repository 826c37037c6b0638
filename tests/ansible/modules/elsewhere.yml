# What no test host can run. The command may bring their tools, so each step is conditional.
- hosts: all
  gather_facts: false
  tasks:
    - command: "true"
    - seboolean: { name: httpd_can_network_connect, state: true, persistent: true }
    - modprobe: { name: dummy, params: numdummies=2, persistent: present }
    - apk: { name: "a,b", state: latest, update_cache: true }
    - pacman: { name: c, state: removed }
