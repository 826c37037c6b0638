use serde_json::{Value as Json, json};

use crate::support::*;

pub fn resolve(vars: &str) -> Json {
    let folder = Folder::with(&[("hosts", "h\n"), ("group_vars/all", vars)]);
    serde_json::from_str(&folder.relative(data(&folder.load(), "h"))).unwrap()
}

#[test]
fn a_reference_sees_the_winning_value_and_keeps_its_type() {
    let inventory = load(include_str!("references.yml"));
    let data = data(&inventory, "w1.example.com");
    assert_eq!(data["whole_number"], 8080);
    assert_eq!(data["url"], "http://w1.example.com:8081/");
    assert_eq!(data["numbers"], json!([1, 160]));
    assert_eq!(data["peer"], "d1.internal");
}

#[test]
fn what_cannot_be_resolved_fails_alone_and_says_why() {
    for (template, words) in [
        ("{{ nope }}", "`x` (group_vars/all:2:1) refers to `nope`, which is not defined"),
        ("a {{ nope }}", "`nope`, which is not defined"),
        ("{{ nope | upper }}", "`nope`, which is not defined"),
        ("{{ 'a' ~ nope }}", "`nope`, which is not defined"),
        ("{{ [nope] }}", "`nope`, which is not defined"),
        ("a {{ [nope] }}", "`nope`, which is not defined"),
        ("{{ [nope] | join }}", "`nope`, which is not defined"),
        ("{% if nope %}a{% endif %}", "`nope`, which is not defined"),
        ("{{ hostvars.h.nope }}", "`nope`, which is not defined"),
        ("{{ x }}", "refers to itself"),
        ("{{ x | default(1) }}", "refers to itself"),
        ("{{ ok | no_such_filter }}", "no_such_filter"),
        ("{{ lookup('pipe', 'id') }}", "the only lookup is `env`"),
        ("{% include 'hosts' %}", "cannot be evaluated"),
        ("{{ .Name }}", "not a valid template"),
        ("{{ a) }} {{ (b }}", "not a valid template"),
        ("{{ }}", "not a valid template"),
    ] {
        let data = resolve(&format!("ok: '{{{{ 1 }}}}'\nx: \"{template}\""));
        assert_eq!(data["ok"], 1);
        assert_has(format!("{template}: {}", data["x"]["unavailable"]), words);
    }
}

#[test]
fn omit_unsets_a_connection_variable() {
    let inventory =
        load("h\n[all:vars]\nssh_port={{ port | default(omit) }}\nssh_user={{ ansible_host }}");
    let ssh = ssh(&inventory, "h");
    assert_eq!((ssh.port, ssh.user.as_deref()), (None, Some("h")));
}
