- hosts: all
  gather_facts: false
  vars: { socket: /run/mysqld/mysqld.sock }
  tasks:
    - { name: databases, mysql_db: { name: [my_app, old], encoding: utf8, collation: utf8_general_ci, login_unix_socket: "{{ socket }}" } }
    - { name: database absent, mysql_db: { name: test, state: absent, login_unix_socket: "{{ socket }}" } }
    - { name: import, mysql_db: { name: my_app, state: import, target: /srv/in.sql.gz, login_unix_socket: "{{ socket }}" }, tags: again }
    - name: user
      mysql_user: { name: app, host: "%", password: p w, priv: "my_app.*:ALL,GRANT/*.*:REPLICATION CLIENT", column_case_sensitive: false, login_unix_socket: "{{ socket }}" }
    - { name: admin, mysql_user: { name: boss, password: b, priv: "*.*:ALL,GRANT", login_unix_socket: "{{ socket }}" } }
    - { name: trimmed, mysql_user: { name: trimmed, priv: { "my_app.*": "SELECT,INSERT" }, login_unix_socket: "{{ socket }}" } }
    - name: appended, by password
      mysql_user: { name: reader, priv: "old.*:SELECT", append_privs: true, encrypted: true, password: "*7B9EBEED26AA52ED10C0F549FA863F13C39E0209",
                    login_user: boss, login_password: b, login_unix_socket: "{{ socket }}" }
    - { name: anonymous, mysql_user: { name: "", host: localhost, state: absent, login_unix_socket: "{{ socket }}" } }
    - { name: every host, mysql_user: { name: gone, host_all: true, state: absent, login_unix_socket: "{{ socket }}" } }

- hosts: all
  gather_facts: false
  become: true
  become_user: postgres
  tasks:
    - { name: role, postgresql_user: { name: app, password: p w, role_attr_flags: "CREATEDB,NOSUPERUSER", conn_limit: 5, expires: "2099-01-31" } }
    - { name: role that is there, postgresql_user: { name: kept, login_host: localhost, login_unix_socket: /var/run/postgresql } }
    - { name: role absent, postgresql_user: { name: gone, state: absent } }
    - { name: database, postgresql_db: { name: app, owner: app, encoding: UTF-8, lc_collate: C, lc_ctype: C, template: template0 } }
    - { name: on the database, postgresql_privs: { login_db: app, roles: kept, type: database, privs: CONNECT } }
    - { name: on the schema, postgresql_privs: { login_db: postgres, roles: "app,kept", type: schema, objs: public, privs: CREATE, grant_option: true } }
    - { name: on all tables, postgresql_privs: { login_db: postgres, roles: app, objs: ALL_IN_SCHEMA, privs: "SELECT,INSERT" } }
    - { name: on later tables, postgresql_privs: { login_db: postgres, roles: app, type: default_privs, objs: TABLES, privs: SELECT } }
