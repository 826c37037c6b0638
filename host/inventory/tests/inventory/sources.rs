use plan_core::{Diagnostic, Map};
use plan_data::Place;
use plan_inventory::{Builder, Inventory, LoadOptions};
use serde_json::json;

use crate::support::*;

fn list(source: &str) -> Result<Inventory, Diagnostic> {
    Inventory::load(&[source.to_owned()], &LoadOptions::default())
}

#[test]
fn host_lists() {
    let inventory = list("a, b[1:2],root@c:2222,[::1]:22,@local,a").unwrap();
    assert_eq!(names(&inventory), ["a", "b1", "b2", "c", "::1", "@local"]);
    let c = ssh(&inventory, "c");
    assert_eq!((c.hostname.as_str(), c.user.as_deref(), c.port), ("c", Some("root"), Some(2222)));
}

#[test]
fn one_address_with_two_ports_or_users_in_a_list_is_several_hosts() {
    let inventory = list("h:1,h:2,u@h").unwrap();
    assert_eq!(names(&inventory), ["h:1", "h:2", "u@h"]);
    let second = ssh(&inventory, "h:2");
    assert_eq!((second.hostname.as_str(), second.port), ("h", Some(2)));
    assert_eq!(select(&inventory, "h:2").unwrap(), ["h:2"]);
}

#[test]
fn a_bare_name_is_a_host_only_if_it_cannot_be_a_path() {
    for source in ["@local", "@docker/db", "me@web", "web:22", "192.0.2.1", "::1", "localhost"] {
        assert_eq!(list(source).unwrap().hosts().count(), 1, "{source}");
    }
    for source in ["production", "hosts.yml", "web.example.com", "a@b/hosts", "hosts.yml:3", ""] {
        assert_has(list(source).unwrap_err(), "there is no inventory file or folder");
    }
    assert_has(list("a.yml,b.yml").unwrap_err(), "looks like a file");
}

#[test]
fn a_folder_is_read_in_order_without_what_is_not_inventory() {
    let folder = Folder::with(&[
        ("i/2.ini", "b\na x=2\n"),
        ("i/1.yml", "all: {hosts: {a: {x: 1}}}"),
        ("i/3/more", "c\n"),
        ("i/group_vars/all.yml", "y: 1"),
        ("i/README.md", "Not hosts."),
        ("i/2.ini~", "old\n"),
        ("i/.hidden", "hidden\n"),
    ]);
    #[cfg(unix)]
    std::os::unix::fs::symlink("..", folder.path("i/3/loop")).unwrap();
    let inventory = folder.load_from(&["i"], &LoadOptions::default()).unwrap();
    assert_eq!(names(&inventory), ["a", "b", "c"]);
    assert_eq!(data(&inventory, "a"), json!({"x": 2, "y": 1}));
    let root = folder.path("i").canonicalize().unwrap();
    let paths = ["1.yml", "2.ini", "3/more", "group_vars"].map(|name| root.join(name));
    assert_eq!(inventory.source_paths(), paths);
}

#[test]
fn what_plan_cannot_read_says_so() {
    assert_has(error("inventory.py", "hosts = ['a']\n"), "need an interpreter");
    assert_has(error("ec2", "#!/bin/sh\n"), "pipe `ec2 --list` into `-i -`");
    assert_has(error("hosts", "$ANSIBLE_VAULT;1.1;AES256\n6162\n"), "ansible-vault view hosts");
    assert_has(error("hosts", b"a\nb name=Ren\xe9\n"), "UTF-8 or UTF-16 text\n  --> hosts:2");
    assert_has(error("hosts", b"\x7fELF\x02\0\0"), "UTF-8 or UTF-16 text\n  --> hosts:1");
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let yaml = "# Café\nweb:\n  hosts:\n    zoë:\n      motd: héllo\n  vars:\n    port: 80\n";
    let ini = "# Café\n[web]\nzoë motd=héllo\n[web:vars]\nport = 80\n";
    let expected = json!({"zoë": {"groups": ["web"], "data": {"port": 80, "motd": "héllo"}}});
    for clean in [yaml, ini] {
        let marked = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let variants: [Vec<u8>; 10] = [
            marked.clone().into(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            clean.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            clean.replace('\n', "\r").into(),
            clean.replace('\n', " \t\n\n").into(),
            clean.replace('\n', "\n# note\n").into(),
            clean.replace(": ", ":\t").replace("ë m", "ë\tm").into(),
            clean.trim_end().into(),
            [b"# Caf\xe9\n", clean.as_bytes()].concat(),
        ];
        for (index, variant) in variants.iter().enumerate() {
            for name in ["hosts", "hosts.YML", "hosts.ini", "hosts.prod"] {
                let folder = Folder::with(&[(name, "")]);
                folder.write(name, variant);
                assert_eq!(everything(&folder.load()), expected, "variant {index} as {name}");
            }
        }
    }
}

#[test]
fn another_front_end_can_use_the_builder() {
    let place = Place::named("inventory.py").line(3);
    let mut builder = Builder::default();
    builder.add_host("a", "web", Map::new().with("own", "{{ literal }}"), &place).unwrap();
    builder.add_group("prod", Map::new().with("shared", 1), &place).unwrap();
    builder.add_host("a", "prod", Map::new(), &place).unwrap();
    let inventory = builder.finish(&LoadOptions::default()).unwrap();
    let data = json!({"shared": 1, "own": "{{ literal }}"});
    assert_eq!(everything(&inventory), json!({"a": {"groups": ["prod", "web"], "data": data}}));
}
