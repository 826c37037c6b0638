use serde_json::json;

use crate::support::*;

#[test]
fn no_way_of_writing_a_password_shows_it() {
    for vars in [
        "ssh_password: hunter2",
        "ssh_key_password: hunter2\nx: '{{ ssh_key_password }}'",
        "_sudo_password: hunter2\nx: '{{ _sudo_password | default(1) | upper }}'",
        "ansible_password: hunter2\nx: \"{{ hostvars['h']['ansible_' ~ 'password'] }}\"",
        "ansible_password: hunter2\nx: '{{ hostvars.other | tojson }} {{ debug() }}'",
        "ansible_become_pass: '{{ a }}'\na: '{{ b.c }}'\nb: {c: hunter2}\nx: '{{ b }}'",
        "ansible_password: '{{ a | reverse }}'\na: '{{ b }}'\nb: 2retnuh",
        "a: &it hunter2\nb: [*it]\nssh_password: *it",
        "defaults: &defaults {ssh_password: hunter2}\n<<: *defaults",
    ] {
        let folder = Folder::with(&[("hosts", "h\nother\n"), ("group_vars/all", vars)]);
        let inventory = folder.load();
        let host = inventory.find("h").unwrap();
        let connection = inventory.connection(host).unwrap();
        let ssh = ssh(&inventory, "h");
        let password = ssh.password.or(ssh.key_password).or(connection.privilege.password.clone());
        assert_eq!(password.as_deref(), Some("hunter2"), "{vars}");

        let shown = (inventory.data(host), inventory.origins(host), connection, &inventory);
        let shown = format!("{shown:?}").to_lowercase();
        assert!(!shown.contains("hunter2") && !shown.contains("2retnuh"), "{vars}: {shown}");
    }
}

#[test]
fn a_variable_that_only_picks_a_password_stays_visible() {
    let vars = "stage: prod\nsecrets: {prod: hunter2}\nssh_password: '{{ secrets[stage] }}'";
    let data = data(&Folder::with(&[("hosts", "h\n"), ("group_vars/all", vars)]).load(), "h");
    assert_eq!(data["stage"], "prod");
    assert_has(&data["secrets"]["unavailable"], "a deploy may not see");
}

#[test]
fn no_error_quotes_a_password() {
    for content in [
        "h ansible_password='hunter2\n",
        "h ansible_password=a hunter2\n",
        "h ansible_password = hunter2\n",
        "[all:vars]\nansible_password hunter2\n",
        "[g]\nansible_password=hunter2\n",
        "[g:children]\nansible_password=hunter2\n",
        "me:hunter2@h:x\n[",
        "all:\n vars:\n  ssh_password: \"hunter2\n",
        "all:\n vars:\n  ssh_password: *hunter2\n",
        "all:\n vars:\n  ssh_password: !hunter2\n",
        "all:\n vars:\n  ssh_password: @hunter2\n",
        "all:\n vars: {ssh_password:hunter2}\n",
        "all:\n hosts:\n  h: ssh_password=hunter2\n",
    ] {
        let error = error("hosts", content);
        assert!(!error.contains("hunter2") && !error.contains('@'), "{error}");
    }
    for password in ["[hunter2]", "'a{{hunter2}}'", "'{{ hunter2'"] {
        let inventory = load(&format!("all:\n hosts:\n  h:\n   ssh_password: {password}\n"));
        let error = inventory.connection(inventory.find("h").unwrap()).unwrap_err().to_string();
        assert!(!error.contains("hunter2"), "{error}");
    }
}

#[test]
fn only_a_connection_reads_the_environment() {
    let inventory = load("h\n[all:vars]\nansible_user={{ lookup('env', 'CARGO_PKG_NAME') }}\n");
    assert_eq!(ssh(&inventory, "h").user.as_deref(), Some("plan-inventory"));
    assert_has(&data(&inventory, "h")["ansible_user"]["unavailable"], "only for connection");
}

#[test]
fn a_vault_value_fails_only_where_it_is_used() {
    let inventory = load(
        "all:\n vars:\n  db: {user: app, pass: !vault '6162'}\n  user: '{{ db.user }}'\n  \
         pass: '{{ db.pass | default(1) }}'\n  _sudo_password: !vault '6162'\n \
         hosts:\n  plain:\n  root: {_sudo: true}\n",
    );
    let data = data(&inventory, "plain");
    assert_eq!(data["user"], "app");
    assert_eq!(data["pass"], data["db"]["pass"]);
    assert_has(&data["pass"]["unavailable"], "hosts:3:32) is encrypted with Ansible Vault");
    let connection = |host| inventory.connection(inventory.find(host).unwrap());
    assert_eq!(connection("plain").unwrap().privilege.password, None);
    assert_has(connection("root").unwrap_err(), "cannot use `_sudo_password`");
}

#[test]
fn an_encrypted_file_fails_its_hosts_and_no_weaker_value_stands_in() {
    let folder = Folder::with(&[
        ("hosts", "plain\n[web]\nh own=1 guess='{{ x | default(1) }}'\n"),
        ("group_vars/all.yml", "password: for-development"),
        ("group_vars/web.yml", "$ANSIBLE_VAULT;1.1;AES256\n6162\n"),
    ]);
    let inventory = folder.load();
    let connection = |host| inventory.connection(inventory.find(host).unwrap());
    assert_has(folder.relative(connection("h").unwrap_err()), "--> group_vars/web.yml");
    connection("plain").unwrap();
    // As another host's deploy sees it.
    let data = data(&inventory, "h");
    assert_has(&data["password"]["unavailable"], "group_vars/web.yml");
    assert_has(&data["guess"]["unavailable"], "group_vars/web.yml");
    assert_eq!(data["own"], json!(1));
}
