# Handlers, blocks, roles, plays and tags.
- name: Handlers
  hosts: one
  gather_facts: false
  pre_tasks:
    - command: "true"
      notify: second
  tasks:
    - command: "true"
      notify: [second, first, topic]
    - command: "true"
      changed_when: false
      notify: never
    - shell: echo a; echo b
      register: said
      changed_when: "'z' in said.stdout"
      notify: never
    - meta: flush_handlers
    - shell: echo after the flush >> {{ log }}
    - include_tasks: tasks/notifying.yml
      loop: "{{ said.stdout_lines }}"
  handlers:
    - name: first
      shell: echo first >> {{ log }}
      notify: chained
    - name: second
      shell: echo second >> {{ log }}
    - name: listener
      shell: echo listener >> {{ log }}
      listen: topic
    - name: chained
      shell: echo chained >> {{ log }}
    - name: never
      shell: echo never >> {{ log }}
    - name: from an include
      shell: echo from an include >> {{ log }}

- name: Blocks
  hosts: one
  gather_facts: false
  tasks:
    - block:
        - set_fact: stage=before
        - name: Break
          shell: echo broken; exit 5
        - set_fact: stage=after
        - shell: echo not reached >> {{ log }}
      rescue:
        - shell: echo rescued {{ stage }} {{ ansible_failed_task.name }} {{ ansible_failed_result.rc }} >> {{ log }}
      always:
        - shell: echo always >> {{ log }}
    - block:
        - fail: msg=known
        - shell: echo not reached >> {{ log }}
      rescue:
        - shell: echo rescued {{ ansible_failed_result.msg }} {{ word }} >> {{ log }}
      vars: {word: early}
    - block:
        - shell: echo fine >> {{ log }}
      rescue:
        - set_fact: stage=wrong
    - block:
        - shell: echo not reached >> {{ log }}
      when: stage != 'before'
    - shell: echo tagged >> {{ log }}
      tags: [picked]
    - shell: echo never tagged >> {{ log }}
      tags: [never, picked]
    - shell: echo always tagged >> {{ log }}
      tags: always

- import_playbook: roles.yml
  vars: {from_import: imported}
