//! Ansible Vault, and `no_log`.

use super::*;

const PASSWORD: [&str; 2] = ["--vault-password-file", "password"];
const VARIABLES: &str = "db: {password: 's3cret \"one\"', port: 5432, tls: true, alias: '{{ db.port }}'}\nusers: [s3cret-two]\n";

/// With a file of the inventory, a file of variables, a single value and a file to copy, all encrypted.
fn site(tasks: &str) -> Site {
    let site = Site::of_tasks(tasks)
        .with("password", "open\n")
        .with("inventory/group_vars/all/vault.yml", VARIABLES);
    let site = site
        .with("vars/whole.yml", "token: s3cret-three\n")
        .with("files/key", "s3cret-four\n")
        .with("single", "s3cret-five");
    site.ansible(
        "ansible-vault",
        &[
            &[
                "encrypt",
                "inventory/group_vars/all/vault.yml",
                "vars/whole.yml",
                "files/key",
                "single",
            ][..],
            &PASSWORD,
        ]
        .concat(),
    )
    .ok();
    let single = fs::read_to_string(site.0.project("single")).unwrap().replace('\n', "\n  ");
    site.with("vars/single.yml", format!("pin: !vault |\n  {single}"))
        .with("host_vars/one.yml", format!("own: !vault |\n  {single}"))
}

const USES: &str = "
- include_vars: whole.yml
- include_vars: single.yml
- {copy: {src: key, dest: '{{ dir }}/key', mode: '600'}}
- copy:
    dest: '{{ dir }}/a.txt'
    mode: '600'
    content: |
      {{ db.password }} {{ db.port + 1 }} {{ db.alias }} {{ users | join(',') }} {{ 'x' ~ token }} {{ pin }} {{ own }}
      {{ db | to_json }} {{ token | upper | b64encode }} {{ ('u:' + pin) | b64encode }} {{ lookup('file', 'key') }}
      {{ pin | password_hash('sha512', 'salt', rounds=5000) }} {{ db.password | quote }}
  when: [db.tls, token | length > 0, pin != '', pin is string]
- {shell: 'umask 77; echo {{ db.password | quote }} > {{ dir }}/b.txt'}
- {command: 'ln -s {{ pin }} {{ dir }}/link'}";

#[test]
fn a_vaults_values_reach_the_host_as_with_ansible() {
    let ours = site(USES);
    let twin = || {
        let twin = Site::new();
        let own = fs::read(twin.0.project("inventory/group_vars/all/machine.json")).unwrap();
        Run::of(Command::new("cp").arg("-r").arg(ours.0.project(".")).arg(twin.0.project(""))).ok();
        twin.with("inventory/group_vars/all/machine.json", own)
    };
    assert!(compare(twin, &[&["site.yml"][..], &PASSWORD].concat()).contains("one/link"));

    let planned = ours.plan(
        &[&PASSWORD[..], &["--diff", "--diff-private", "--verbose", "--out", "saved.plan"]]
            .concat(),
    );
    planned.ok().never_says("s3cret");
    assert!(
        !String::from_utf8_lossy(&fs::read(ours.0.project("saved.plan")).unwrap())
            .contains("s3cret")
    );
    ours.command(&["apply", "saved.plan", "--yes"]).exits(1).says("needs a password");
    ours.command(&[&["apply", "saved.plan", "--yes", "--json"][..], &PASSWORD].concat())
        .ok()
        .never_says("s3cret");
    assert!(
        ours.0.read("one/a.txt").starts_with(
            "s3cret \"one\" 5433 5432 s3cret-two xs3cret-three s3cret-five s3cret-five"
        )
    );

    for expression in [
        "db.password == 'x'",
        "'s' in db.password",
        "users[0] | length > 8",
        "users[0][0]",
        "db.password is match('s')",
        "users | select('eq', 'x') | list",
        "db.password.startswith('s')",
        "users[0] | bool",
        "[db.password, 'x'] | sort",
        "[db.password] | difference(['x'])",
        "[db.password] == ['x']",
        "{'x': 1}.get(db.password)",
    ] {
        ours.set_tasks(&format!("\n- ping:\n  when: \"{expression}\""));
        ours.plan(&PASSWORD).exits(1).says("would look into a secret").says("site.yml:6");
    }
    ours.set_tasks("\n- debug: var=db\n- debug: msg={{ lookup('file', 'password') }}");
    ours.plan(&PASSWORD)
        .exits(1)
        .says("\"password\":\"[secret]\",\"port\":5432")
        .says("hidden from deploys");
    ours.plan(&[]).exits(1).says("needs a password");
    ours.with("password", "other")
        .plan(&PASSWORD)
        .exits(1)
        .says("no password that was given opens");
}

#[test]
fn no_log_holds_in_every_output() {
    let site = Site::of_tasks(
        "
- block:
    - {name: Write, copy: {dest: '{{ dir }}/a.txt', content: '{{ item }}'}, loop: [hush-1]}
    - {debug: {msg: hush-2}}
    - {shell: echo hush-3, register: said, environment: {WORD: hush-4}}
    - {copy: {dest: '{{ dir }}/b.txt', content: '{{ said.stdout }}'}}
    - {shell: 'echo hush-5; echo hush-6 >&2; exit 1'}
  no_log: true",
    );
    for format in ["table", "json", "markdown", "html"] {
        site.plan(&["--diff", "--diff-private", "--verbose", "--format", format])
            .ok()
            .says("Write")
            .never_says("hush");
    }
    site.apply(&["--verbose", "--diff"]).exits(1).never_says("hush");
    assert_eq!(site.0.read("one/b.txt"), "hush-3");
    site.apply(&["--json", "--diff-private"]).exits(1).never_says("hush");
    site.command(&["history", "-i", "inventory", "--json"]).ok().never_says("hush");
    site.command(&["history", "-i", "inventory", &site.0.shown("one/a.txt"), "--diff-private"])
        .ok()
        .says("Write")
        .never_says("hush");
}

#[test]
fn a_file_that_is_read_back_shows_no_secret_in_base64() {
    let ours = site(
        "
- {copy: {dest: '{{ dir }}/a.txt', content: '{{ item }}{{ users[0] }};', mode: '600'}, loop: [a]}
- {slurp: {src: '{{ dir }}/a.txt'}, register: read}
- {debug: {var: read.content}}",
    );
    // `as3cret-two;` is `YXMzY3JldC10d287`.
    ours.apply(&PASSWORD).ok().never_says("Y3JldC10");
    ours.plan(&PASSWORD).ok().says("[secret").never_says("Y3JldC10");
}
