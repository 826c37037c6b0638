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
    - command: "true"
      loop: [first, second]
      notify: "{{ item }}"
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
    - block:
        - shell: exit 3
          register: broken
        - command: "true"
          notify: not due
        - tempfile: path={{ dir }}
          register: unreached
      rescue:
        - shell: echo it has failed {{ broken.rc }} {{ unreached is defined }} >> {{ log }}
          when: broken is failed
      always:
        - shell: echo not reached >> {{ log }}
          when: broken is succeeded
    - block:
        - shell: echo bad {{ broken.rc }}
          register: judged
          failed_when: "'bad' in judged.stdout"
      rescue:
        - shell: echo judged {{ judged is failed }} {{ judged.stdout }} >> {{ log }}
    - block:
        - assert: {that: false, fail_msg: untrue}
          register: claim
          until: claim is succeeded
          retries: 1
          delay: 0
      rescue:
        - shell: echo claim {{ claim.msg }} >> {{ log }}
    - shell: echo tagged >> {{ log }}
      tags: [picked]
    - shell: echo never tagged >> {{ log }}
      tags: [never, picked]
    - shell: echo always tagged >> {{ log }}
      tags: always
    - command: echo a
      register: said
      changed_when: false
    - shell: echo {{ said.stdout }}
      register: said
      changed_when: "'z' in said.stdout"
      notify: not due
  handlers:
    - name: not due
      shell: echo not due >> {{ log }}

- import_playbook: roles.yml
  vars: {from_import: imported}
