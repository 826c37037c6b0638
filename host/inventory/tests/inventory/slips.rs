//! Input that parses, and that would be half read. Beside each is the nearest that is harmless.

use std::collections::BTreeSet;

use plan_core::Diagnostic;
use serde_json::json;

use crate::against_ansible::tool;
use crate::support::*;

#[test]
fn a_slip_that_would_lose_hosts_is_an_error() {
    assert_errors(
        "i.yml",
        &[
            ("web:\n hosts:\n  a:\nweb:\n hosts:\n  b:\n", ":4:1", "i.yml:1:1 would be lost"),
            ("web:\n hosts: [a]\n hosts: [b]\n", ":3:2", "`hosts` is given twice"),
            ("all:\n children:\n  w: {hosts: a}\n  w:\n", ":4:3", "`w` is given twice"),
            ("w:\n hosts:\n  a: {ssh_port: 1}\n  a: {ssh_port: 2}\n", ":4:3", "`a` is given twice"),
            ("w:\n vars: {a: 1}\n vars: {b: 1}\n", ":3:2", "`vars` is given twice"),
            ("{\"w\": [\"a\"],\n\"w\": [\"b\"]}", ":2:1", "`w` is given twice"),
            ("web:\n host:\n  a:\n", ":2:2", "did you mean `hosts`?"),
            ("web: &w\n host:\n  a:\n", ":2:2", "did you mean `hosts`?"),
            ("web:\n hosts: a\n var: {x: 1}\n", ":3:2", "did you mean `vars`?"),
            ("all:\n web:\n  hosts: a\n", ":2:2", "under `children:`"),
            ("web:\n hosts: a\n ssh_user: x\n", ":3:2", "a variable under `vars:`"),
            ("web:\n a:\n", ":2:2", "hosts under `hosts:`"),
            ("web:\n hosts:\n  a:\n  vars:\n   x: 1\n", ":4:3", "`vars:` is indented as a host"),
            ("web:\n hosts:\n  a:\n  children:\n   b:\n", ":4:3", "indented as a host"),
            ("web:\n hosts:\n  a:\n   vars: {ssh_user: x}\n", ":4:4", "data of the host `a`"),
            ("web:\n hosts:\n  db:\n   hosts:\n    b:\n", ":3:3", "the group `db` is indented"),
            ("web:\n hosts:\n  a:\n   b: {ansible_host: x}\n", ":4:4", "the host `b` is indented"),
            ("web:\n hosts:\n  var: {x: 1}\n", ":3:3", "`var:` is indented as a host"),
            ("web:\n vars:\n  hosts:\n   a:\n", ":3:3", "indented as a variable"),
            ("web:\n hosts: a\nvars:\n x: 1\n", ":4:2", "`vars:` is read as a group"),
            ("{\"w\": [\"a\"], \"_meta\": {\n\"host_vars\": {}}}", ":2:1", "`hostvars`?"),
        ],
    );
    let twice = "[web]\na ansible_host=one\na ansible_host=two\n";
    assert_errors("hosts", &[(twice, ":3", "two addresses")]);
}

#[test]
fn what_loses_nothing_is_read() {
    let inventory = load(
        "base: &base {host: db, x: 0}\nweb:\n description: Shops\n hosts:\n  a:\n  \
         a: {vars: {y: 1}}\n  hosts:\n vars: {<<: *base, x: 1, x: 2, hosts: {db: }}\n",
    );
    assert_eq!(names(&inventory), ["a", "hosts"]);
    let expected = json!({"host": "db", "x": 2, "hosts": {"db": null}, "vars": {"y": 1}});
    assert_eq!(data(&inventory, "a"), expected);
}

#[test]
fn a_variable_that_a_file_repeats_is_reported_once() {
    let inventory = Folder::with(&[("hosts", "a\nb\n"), ("group_vars/all", "x: 1\nx: 2\n")]);
    let inventory = inventory.load();
    let warnings = inventory.file_warnings(&Vec::from_iter(inventory.hosts()));
    assert_eq!(Vec::from_iter(warnings.iter().map(|it| &it.message)), ["`x` is given twice"]);
}

fn check(variables: &str) -> Result<(), Diagnostic> {
    let inventory = load(&format!("all:\n hosts:\n  h: {{{variables}}}\n"));
    inventory.check(inventory.find("h").unwrap())
}

#[test]
fn a_near_miss_of_a_connection_variable_is_an_error() {
    for (typed, meant) in [
        ("ansible_hots", "ansible_host"),
        ("ansible_hosts", "ansible_host"),
        ("anisble_user", "ansible_user"),
        ("nsible_user", "ansible_user"),
        ("ansible-port", "ansible_port"),
        ("Ansible_User", "ansible_user"),
        ("ansible_username", "ansible_user"),
        ("ansible_become_usr", "ansible_become_user"),
        ("ansible_becomeuser", "ansible_become_user"),
        ("ansible_become_passwd", "ansible_become_pass"),
        ("ansible_conection", "ansible_connection"),
        ("ansible_ssh_privat_key_fil", "ansible_ssh_private_key_file"),
        ("ssh_usr", "ssh_user"),
        ("ssh_host", "ssh_hostname"),
        ("ssh_key_file", "ssh_key"),
        ("shh_port", "ssh_port"),
        ("ssh_hostnmae", "ssh_hostname"),
        ("ssh_kye", "ssh_key"),
        ("_sduo", "_sudo"),
        ("_sudo_pasword", "_sudo_password"),
    ] {
        let error = check(&format!("{typed}: hunter2")).expect_err(typed).to_string();
        assert_has(&error, &format!("did you mean `{meant}"));
        assert!(!error.contains("hunter2"), "{error}");
    }
}

#[test]
fn data_that_looks_like_a_connection_variable_is_data() {
    let names = "ssh_keys ssh_users ssh_ports ssh_port2 sshd_port ssl_key ssl_port sso_user sshkey \
        ssh_kex ssh_host_key ssh_key_type ssh_config_line ssh_config_dir sudo sudo_user SSH_PORT \
        db_user ansible_home ansible_hostname ansible_user_id ansible_sudo ansible_ksu_user _docs";
    for name in names.split_whitespace() {
        assert_eq!(check(&format!("{name}: x")), Ok(()), "{name}");
    }
    assert_eq!(check("ansible_users: [a], ansible_hosts: '{{ groups.all }}'"), Ok(()));
    assert_eq!(check("ssh_port: 22, ssh_post: x"), Ok(()));
}

#[test]
fn every_variable_in_ansibles_source_loads() {
    let home = Folder::with(&[]);
    let list = "import ansible, pathlib, re\n\
        for path in pathlib.Path(ansible.__file__).parent.rglob('*.*'):\n \
         if path.suffix in ('.py', '.yml'): print(*re.findall(r'\\bansible_\\w*[a-z]\\b', path.read_text()))";
    let output = tool("python", &home).args(["-c", list]).output().unwrap();
    let names: BTreeSet<&str> =
        str::from_utf8(&output.stdout).unwrap().split_whitespace().collect();
    assert!(names.contains("ansible_winrm_path") && names.contains("ansible_play_hosts"));
    let refused = names.into_iter().filter(|name| check(&format!("{name}: x")).is_err());
    assert_eq!(Vec::from_iter(refused), [""; 0]);
}
