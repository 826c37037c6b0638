# Templates, variables and lookups. Nothing here changes a host.
- hosts: one
  vars:
    from_play: play
    numbers: [1, 2, 3]
    octal: 0644
    nested: {a: {b: "{{ numbers }}"}, broken: "{{ nowhere }}", 80: http}
    native: "{% if true %}{{ numbers }}{% endif %}"
    folded: >
      {{ numbers }}
    nothing: "{% if false %}x{% endif %}"
    text: "{{ 1 }}{{ 2 }}"
    lines: "{{ 'a' }}\n\n"
    verbatim: !unsafe "{{ not evaluated }}"
    people: [{name: ann, logins: [k1, k2]}, {name: bob}]
    built: >-
      {%- set all = [] -%}{%- set by = {} -%}
      {%- for it in people -%}{%- set _ = all.append(it.name) -%}{%- set _ = by.update({it.name: loop.index}) -%}{%- endfor -%}
      {{ [all, by] }}
  tasks:
    - debug: msg="= types {{ [octal, native, folded, nothing, text, lines, verbatim, built, from_inventory, listens] | to_json }}"
    - debug: msg="= lazy {{ nested.a.b[-1] }} {{ nested.broken | default('no') }} {{ nested.x.y.z is defined }} {{ nested[80] }}"
    - debug: msg="= chain {{ nowhere | lower | default('d') }} {{ nowhere.split(',') | default('m') }} [{{ 'x' if false }}]"
    - debug:
        msg: "= python {{ '%s-%03d' % ('a', 7) }} {{ -7 % 3 }} {{ 'n' ~ numbers ~ none ~ true }} {{ 1 < 2 < 3 }} {{ 2 not in numbers }} {{ numbers[1:] }} {{ 7 // 2 }} {{ 1.5 * 2 }}"
    - debug:
        msg: '= backslash {{ "v1.22" | regex_replace("^v(\d+)\.(\d+)$", "\2-\1") }} {% set t = "a\tb" %}{{ t | length }}'
    - debug:
        msg: "= omit {{ {'a': omit, 'b': 1} }} {{ people | selectattr('logins', 'defined') | map(attribute='name') | map('upper') | list }}"
    - debug: msg="= magic {{ group_names }} {{ groups.web }} {{ groups | list | sort }} {{ ansible_play_hosts }} {{ hostvars.two.listens }} {{ playbook_dir | basename }}"
    - debug: msg="= others {{ groups.web | map('extract', hostvars, 'listens') | list }} {{ hostvars.two.role_of_host | default('none') }} {{ vars['listens'] }}"
    - debug: msg="= facts {{ ansible_os_family }} {{ ansible_facts.distribution }} {{ ansible_distribution_version }} {{ ansible_distribution_release }} {{ ansible_architecture }} {{ ansible_pkg_mgr }} {{ ansible_system }}"
    - debug: msg="= host {{ ansible_hostname }} {{ ansible_kernel }} {{ ansible_user_id }} {{ ansible_memtotal_mb }} {{ ansible_processor_vcpus }} {{ ansible_lo.ipv4.address | default('') }} {{ ansible_selinux.status }} {{ ansible_date_time.year }} {{ ansible_local }}"
    - debug: msg="= files {{ lookup('file', 'a.txt') }} {{ query('fileglob', '*.txt') | map('basename') | sort }} {{ lookup('first_found', ['no.txt', 'files/b.txt']) | basename }} {{ lookup('file', 'no', errors='ignore') }}"
    - debug: msg="= names {{ lookup('vars', 'listens') }} {{ lookup('vars', 'no', default='d') }} {{ query('varnames', '^nu') }} {{ lookup('env', 'NOT_SET_ANYWHERE') }}|{{ lookup('items', ['a'], ['b']) }} {{ lookup('pipe', 'date -u +%Y') }}"
    - debug: msg="= template {{ lookup('template', 'page.j2', template_vars={'extra':5}) | to_json }}"
    - debug: msg="= items {{ item }}"
      with_items: [a, [b, [c]]]
    - debug: msg="= dict {{ item.key }} {{ item.value }}"
      with_dict: {x: 1, y: 2}
    - debug: msg="= nested {{ item }}"
      with_nested: [[1, 2], [a, b]]
    - debug: msg="= together {{ item }}"
      with_together: [[1, 2], [a]]
    - debug: msg="= subelements {{ item.0.name }} {{ item.1 }}"
      with_subelements: ["{{ people }}", logins, {skip_missing: true}]
    - debug: msg="= sequence {{ item }}"
      with_sequence: start=2 end=6 stride=2 format=n%02d
    - debug: msg="= indexed {{ item }}"
      with_indexed_items: [p, q]
    - debug: msg="= control {{ at }} {{ it }} {{ ansible_loop.last }} {{ ansible_loop.previtem | default('-') }}"
      loop: "{{ numbers }}"
      loop_control: {loop_var: it, index_var: at, extended: true}
      when: it != 2
      register: turns
    - debug: msg="= results {{ turns.results | map(attribute='it') | list }} {{ turns.results | select('skipped') | list | length }} {{ turns is changed }} {{ turns is skipped }}"
    - debug: msg="= never"
      loop: "{{ nowhere }}"
      when: nowhere is defined
      register: passed
    - set_fact: {"{{ item }}_fact": "{{ item | upper }}", total: "{{ total | default(0) + 1 }}"}
      loop: [a, b]
    - set_fact: answer=yes number=5
    - include_vars: {file: more.yml, name: space}
    - include_vars: {dir: vars/folder}
    - debug: msg="= set {{ [a_fact, b_fact, total, answer, number, space, from_folder, passed is skipped] | to_json }}"
    - assert: {that: [listens == 81, "'web' in group_names"]}
    - assert: {that: false, fail_msg: told}
      register: told
      ignore_errors: true
    - action: debug msg="= action {{ told is failed }} {{ told.msg }}"
