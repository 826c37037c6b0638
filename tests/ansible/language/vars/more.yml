inner: "{{ listens + 1 }}"
