- shell: echo included {{ item }} >> {{ log }}
  notify: from an include
  when: item == 'b'
