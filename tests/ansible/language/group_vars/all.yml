dir: "{{ out }}/{{ inventory_hostname }}"
log: "{{ dir }}/log"
