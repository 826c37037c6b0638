- name: Write
  template: src=site.j2 dest={{ dir }}/{{ colour }}
  notify: "site : reload"
