# Tasks that use the results of others.
- hosts: one
  gather_facts: false
  vars: {numbers: [1, 2, 3]}
  tasks:
    - stat: path=~root
      register: home
    - debug: msg="= home {{ home.stat.path }}"
    - stat: path={{ dir }}/made
      register: before
    - copy: {dest: "{{ dir }}/made", content: "made\n", mode: "0640"}
      register: made
    - stat: path={{ dir }}/made
      register: after
    - debug: msg="= stat {{ before.stat.exists }} {{ after.stat.exists }} {{ after.stat.mode }} {{ after.stat.isreg }} {{ made.changed }}"
    - copy: {dest: "{{ dir }}/made", content: "made\n"}
      register: same
    - shell: echo changed >> {{ log }}
      when: made is changed and not same.changed
    - shell: echo not changed >> {{ log }}
      when: same is changed
      register: left_out
    - command: printf 'a\nb $NOT_SET\n'
      register: printed
      changed_when: false
    - copy: {dest: "{{ dir }}/{{ item[0] }}", content: "{{ item }}"}
      loop: "{{ printed.stdout_lines }}"
    - set_fact: first={{ printed.stdout_lines | first }}
    - template: src=page.j2 dest={{ dir }}/{{ first }}.page
    - shell: exit 3
      register: status
      failed_when: status.rc not in [0, 3]
      changed_when: status.rc == 4
    - shell: echo warning; exit 1
      register: judged
      failed_when: "'error' in judged.stdout"
      changed_when: "'warning' in judged.stdout"
    - command: "false"
      register: ignored
      ignore_errors: true
    - shell: echo ignored >> {{ log }}
      when: ignored is failed
    - command: touch {{ dir }}/made
      args: {creates: "{{ dir }}/ma*"}
      register: guarded
    - shell: echo x >> tries; wc -l < tries
      args: {chdir: "{{ dir }}"}
      register: tries
      until: tries.stdout | int >= 2
      retries: 3
      delay: 0
    - command: echo {{ tries.stdout }}0
      register: tries_again
    - command: echo {{ tries_again.stdout }}0
      register: tries_again
    - debug: msg="= its own result {{ tries_again.stdout }}"
    - shell: cat; echo "$GREETING"
      args: {stdin: fed}
      environment: {GREETING: "it's {{ listens }}"}
      register: fed
    - script: hello.sh "the world"
      register: script
    - slurp: src={{ dir }}/made
      register: slurped
    - copy: {src: tree, dest: "{{ dir }}/"}
    - copy: {src: a.txt, dest: "{{ dir }}/tree"}
    - copy: {src: b.txt, dest: "{{ dir }}/made", force: false}
    - find: {paths: "{{ dir }}/tree", recurse: true, excludes: "t*"}
      register: found
    - getent: {database: passwd, key: root}
    - tempfile: {path: "{{ dir }}", suffix: .tmp}
      register: temporary
    - command: rm {{ temporary.path }}
    - debug:
        msg: >-
          = results {{ [left_out is skipped, status.rc, status.changed, judged.failed, judged.changed, ignored.rc, guarded.changed, guarded.rc,
          tries.attempts, fed.stdout_lines, script.stdout, slurped.content | b64decode, found.files | map(attribute='path') | map('basename') | sort,
          getent_passwd.root[1], first] | to_json }}
    - include_tasks: tasks/note.yml
      vars: {note: reached}
      when: printed.stdout is search('a')
    - include_tasks: tasks/note.yml
      vars: {note: not reached}
      when: printed.stdout is search('z')
    - include_tasks: tasks/note.yml
      vars: {note: "for {{ item[0] }}"}
      loop: "{{ printed.stdout_lines }}"
    - debug: msg="= last note {{ last_note }}"
    - command: echo again
      register: reused
    - command: echo {{ reused.stdout }} and again
      register: reused
      when: reused.rc == 0
    - debug: msg="= {{ reused.stdout }}"
    - copy: {dest: "{{ dir }}/lines", content: "a 1\na 2 done\nb $3\n"}
    - lineinfile: {path: "{{ dir }}/lines", regexp: '^(a (?!.*done).*)$', line: '\1 done', backrefs: true}
    - lineinfile: {path: "{{ dir }}/lines", regexp: '^(a (?!.*done).*)$', line: '\1 twice', backrefs: true}
    - lineinfile: {path: "{{ dir }}/lines", regexp: '^(?=b)(.*)', line: '\1 too', backrefs: true}
    - lineinfile: {path: "{{ dir }}/lines", regexp: '^(?=z)', line: z, insertafter: '(?<=1) done'}
    - meta: end_host
      when: printed.rc == 0
    - shell: echo past the end >> {{ log }}
  handlers:
    - name: noted
      shell: echo handler >> {{ log }}

- hosts: one
  gather_facts: false
  tasks:
    - copy: {dest: "{{ dir }}/target", content: kept}
    - file: {path: "{{ dir }}/{{ item }}", src: target, state: link}
      loop: [replaced, followed]
    - copy: {dest: "{{ dir }}/replaced", content: own}
    - copy: {dest: "{{ dir }}/followed", content: through, follow: true}
