- hosts: web:&db
  gather_facts: false
  module_defaults:
    copy: {mode: "0600"}
  roles:
    - base
    - {role: site, colour: red, tags: picked}
    - {role: site, colour: red, tags: picked}
    - {role: site, colour: blue, when: listens == 82}
    - acme.tools.greeter
  tasks:
    - include_role: {name: site, tasks_from: other}
      vars: {colour: "{{ item }}"}
      loop: [green]
    - import_tasks: tasks/note.yml
      vars: {note: "{{ from_import }} {{ site_port }} {{ base_name }}"}
    - debug: msg="= roles {{ ansible_play_role_names | unique | sort }} {{ 'base' in ansible_role_names }} {{ ansible_connection is defined }}"
    - copy: {dest: "{{ dir }}/defaulted", content: x}

- hosts: web
  gather_facts: false
  serial: 1
  tasks:
    - shell: echo in turn {{ inventory_hostname }} >> {{ out }}/one/log
      delegate_to: one

- hosts: web
  gather_facts: false
  tasks:
    - shell: echo once on {{ inventory_hostname }} | tee -a {{ log }}
      run_once: true
      register: once
    - copy: {dest: "{{ dir }}/shared", content: "{{ once.stdout }}"}
    - slurp: src={{ log }}
      run_once: true
      register: first_log
    - copy: {dest: "{{ dir }}/first log", content: "{{ first_log.content | b64decode }}"}
