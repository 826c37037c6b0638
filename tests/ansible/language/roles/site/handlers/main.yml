- name: reload
  shell: echo reload >> {{ log }}
