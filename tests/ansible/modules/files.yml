- hosts: all
  gather_facts: false
  vars: { t: /srv/t, www: "http://127.0.0.1:8000" }
  tasks:
    - { name: directory, file: { path: "{{ t }}/new/in", state: directory, owner: plain, group: users, mode: 0750 }, register: directory }
    - { name: system folder, file: { path: /etc/sudoers.d, state: directory, mode: "0750" } }
    - { name: attributes, file: "path={{ t }}/plain owner=admin mode=go-r setype=etc_t" }
    - { name: absent, file: { path: "{{ t }}/{{ item }}", state: absent }, loop: [old, gone, never] }
    - { name: link, file: { path: "{{ t }}/was-file", src: plain, state: link, force: true, group: users } }
    - { name: hard link, file: { path: "{{ t }}/hard", src: "{{ t }}/kept", state: hard } }
    - { name: touch, file: { path: "{{ t }}/touched", state: touch, modification_time: preserve, access_time: preserve, mode: "600" } }

    - { name: last match, lineinfile: { path: "{{ t }}/lines", regexp: "^#?Port", line: Port 2222 } }
    - { name: first anchor, lineinfile: { path: "{{ t }}/lines", line: "  b;", insertafter: "http {", firstmatch: true } }
    - { name: last anchor, lineinfile: { path: "{{ t }}/lines", line: "# c", insertbefore: "^http" } }
    - { name: search, lineinfile: { path: "{{ t }}/lines", search_string: "a 1.5", line: "  a $2;" } }
    - { name: backrefs, lineinfile: { path: "{{ t }}/lines", regexp: '^(OPTS)=\"(x)\"$', line: '\1="\g<2> $y"', backrefs: true } }
    - { name: line that is there, lineinfile: { path: "{{ t }}/lines", line: Port 22, insertbefore: BOF } }
    - { name: line absent, lineinfile: { path: "{{ t }}/lines", regexp: ^drop, line: last, state: absent } }
    - { name: line at the end, lineinfile: { dest: "{{ t }}/lines", line: end, insertafter: EOF } }
    - { name: new file, lineinfile: { path: "{{ t }}/a/b/c", line: x, create: true, owner: plain, mode: 0640, validate: "test -s %s" } }
    - { name: block, blockinfile: { path: "{{ t }}/blocks", block: "a\nb\n", insertbefore: '^\[', prepend_newline: true, append_newline: true } }
    - { name: block on top, blockinfile: { path: "{{ t }}/blocks", block: c, insertbefore: BOF, marker: "<{mark}>", marker_begin: a } }
    - { name: empty block, blockinfile: { path: "{{ t }}/blocks", marker: "# {mark} old" } }
    - { name: replace between, replace: { path: "{{ t }}/replaced", regexp: '^(k)=1$', replace: '\1=$2\n', after: '\[a\]', before: '\[b\]' } }
    - { name: replace nothing, replace: { path: "{{ t }}/replaced", regexp: none } }
    - name: ini keys
      ini_file: { path: "{{ t }}/php.ini", section: "{{ item.0 }}", option: "{{ item.1 }}", value: "{{ item.2 }}" }
      loop: [[PHP, date.timezone, UTC], [PHP, size, 1], [PHP, new, '"a b"'], [added, k, v]]
    - { name: ini spaces, ini_file: { path: "{{ t }}/php.ini", section: PHP, option: same, value: "1", ignore_spaces: true } }
    - { name: ini values, ini_file: { path: "{{ t }}/php.ini", section: PHP, option: ext, values: [b, c, d] } }
    - { name: ini section, ini_file: { path: "{{ t }}/php.ini", section: old, state: absent } }
    - { name: ini absent, ini_file: { path: "{{ t }}/php.ini", section: more, option: gone, state: absent } }
    - { name: new ini, ini_file: { path: "{{ t }}/d/my.cnf", section: mysqld, option: skip-networking, allow_no_value: true, mode: "600" } }

    - { name: into a folder, get_url: { url: "{{ www }}/app.tar.gz", dest: "{{ t }}", checksum: "sha256:{{ www }}/SUMS", mode: "600" }, register: got }
    - { name: forced, get_url: { url: "{{ www }}/data.txt", dest: "{{ t }}/forced", force: true, headers: { Accept: text/plain } } }
    - { name: unpack, unarchive: { src: "{{ t }}/app.tar.gz", dest: "{{ t }}/unpacked", remote_src: true, owner: plain, group: users } }
    - { name: unpack a URL, unarchive: { src: "{{ www }}/app.tar.gz", dest: "{{ t }}/part", remote_src: true, exclude: [app-1/doc], extra_opts: [--strip-components=1] } }
    - { name: synchronize, synchronize: { src: tree/, dest: "{{ t }}/site", delete: true, rsync_opts: [--exclude=tmp], use_ssh_args: true, owner: false, group: false } }
    - { name: fetch, fetch: { src: "{{ t }}/kept", dest: fetched/, flat: true } }
    - { name: fetch nothing, fetch: { src: "{{ t }}/never", dest: fetched, fail_on_missing: false } }
    - { name: clone, git: { repo: /srv/repo, dest: "{{ t }}/clone", version: v1, accept_hostkey: true }, register: clone }
    - name: returned
      copy:
        dest: "{{ t }}/returned"
        content: "{{ [directory.path, directory.state, directory.owner, directory.gid, directory.mode, got.dest, got.size, clone.after] | join(' ') }}"
