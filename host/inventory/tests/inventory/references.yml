# Every variable here resolves, and must come out as it does in Ansible.
all:
  vars:
    ansible_connection: local
    domain: example.com
    port: 80
    flag: true
    nothing:
    tags_: [a, b]
    sizes: {small: 1, large: {cpu: 8, ram: 16}}
    raw: !unsafe "{{ not a template }}"
    whole_number: "{{ port }}"
    whole_list: "{{ tags_ }}"
    whole_map: "{{ sizes }}"
    whole_null: "{{ nothing }}"
    spaced: " {{ port }}"
    two: "{{ port }}{{ port }}"
    url: "http://{{ fqdn }}:{{ port + 1 }}/"
    fqdn: "{{ inventory_hostname_short }}.{{ domain }}"
    printed: "{{ flag }} {{ nothing }} {{ 1.5 }} {{ tags_ }} {{ sizes }}"
    nested: {list: ["{{ port }}", {deep: "{{ fqdn | upper }}"}]}
    copied_raw: "{{ raw }}!"
    braces: "{{ '{{' }} x {{ '}}' }}"
    literal_map: "{{ {'a': {'b': port}} }}"
    fallback: "{{ missing | default('x') }} {{ sizes.huge | default(2) }} {{ missing is defined }}"
    choice: "{{ 'web' if 'web' in group_names else 'other' }}"
    block: |
      {% for tag in tags_ %}
      {% for host in groups['web'] %}
      {% for key, value in sizes.large.items() %}
      {{ loop.index }} {{ tag }} {{ host }} {{ key }}={{ value }}
      {% endfor %}
      {% endfor %}
      {% endfor %}
    groups_of: "{{ group_names }}"
    first: "{{ groups.web[0] }} {{ groups['all'] | length }} {{ groups.web[-1] }}"
    peer: "{{ hostvars[groups['db'][0]].fqdn }}"
    numbers: "{{ groups['web'] | map('extract', hostvars, 'number') | list }}"
    method: "{{ domain.split('.')[0].upper() }}"
    joined: "{{ (tags_ + ['c']) | join(',') }}"
    sliced: "{{ tags_[1:] }}"
    equal: "{{ tags_ == ['a', 'b'] }}"
    truths: "{{ ['yes' | bool, 'no' | bool, 1 | bool, flag | ternary('y', 'n')] }}"
    paths: "{{ '/a/b/c' | dirname }} {{ '/a/b/c' | basename }} {{ '/a' | dirname }}"
    replaced: '{{ inventory_hostname | regex_replace(''^(\w)(?P<n>\d+).*'', ''\g<n>-\1'') }}'
    combined: "{{ sizes | combine({'large': {'cpu': 9}}) }}"
    deeply_combined: "{{ sizes | combine({'large': {'cpu': 9}}, recursive=True) }}"
    encoded: "{{ domain | b64encode }} {{ 'a b' | quote }} {{ 'x' | int }}"
    needed: "{{ port | mandatory }}"
  children:
    web:
      hosts:
        w1.example.com: {number: 1, port: 8080}
        w2: {number: "{{ port * 2 }}"}
    db:
      hosts:
        d1: {domain: internal}
