- hosts: all
  gather_facts: false
  vars: { www: "http://127.0.0.1:8000" }
  tasks:
    - { name: package, package: name=hello state=present }
    - { name: package of apt, package: { name: [tree], state: absent, purge: true } }
    - { name: no service, apt: { pkg: cron, policy_rc_d: 101, install_recommends: false, update_cache: true, cache_valid_time: 3600 } }
    - { name: only upgrade, apt: { name: "acl,hello", state: latest, only_upgrade: true } }
    - { name: deb, apt: { deb: /srv/www/loose.deb } }
    - { name: autoremove, apt: { autoremove: true } }
    - { name: upgrade, apt: { upgrade: dist } }
    - { name: hold, dpkg_selections: { name: zip, selection: hold } }
    - { name: debconf, debconf: { name: app, question: app/on, vtype: boolean, value: true } }
    - { name: key, apt_key: { url: "{{ www }}/key.asc", keyring: /etc/apt/trusted.gpg.d/app.gpg } }
    - name: deb822
      deb822_repository: { name: My app_1, uris: "{{ www }}", suites: stable, components: [main, more], enabled: false, signed_by: "{{ www }}/key.asc" }
      register: deb822
    - { name: source, apt_repository: { repo: "deb [trusted=yes] {{ www }}/ ./" } }
    - { name: from the source, apt: { name: listed } }
    - { name: rpm key, rpm_key: { key: /srv/www/key.asc } }
    - { name: repository, yum_repository: { name: app, description: App, baseurl: "{{ www }}/rpms", gpgcheck: false, enabled: false, gpgkey: [a, b], exclude: [x, y] } }
    - { name: repository absent, yum_repository: { name: old, file: shared, state: absent } }
    - { name: dnf, dnf: { name: one, enablerepo: app, use_backend: dnf4 } }
    - { name: pip, pip: { name: alpha, version: "1.0", virtualenv: /srv/venv, virtualenv_command: python3 -m venv, extra_args: --no-index -f /srv/www } }
    - { name: returned, copy: { dest: /srv/t/returned, content: "{{ deb822.dest }} {{ deb822.key_filename }} {{ deb822.repo }}" } }
