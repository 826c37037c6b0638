inner: "{{ port + 1 }}"
