use plan_inventory::LoadOptions;
use serde_json::json;

use crate::support::*;

#[test]
fn origins_list_every_level_in_order() {
    let folder = Folder::with(&[
        ("i/hosts", "[b]\nh x=1\n[a]\nh\n[b:vars]\nx=1\n[a:vars]\nx=1\n[all:vars]\nx=1\n"),
        ("i/group_vars/all.yml", "x: 1"),
        ("i/group_vars/a/main.yml", "x: 1"),
        ("i/host_vars/h", "x: 1"),
        ("p/group_vars/all.YAML", "x: 1"),
        ("p/group_vars/a.json", "{\"x\": 1}"),
        ("p/host_vars/h.yml", "\nx: 1"),
    ]);
    let options = LoadOptions {
        data: vec!["x=2".into()],
        project: Some(folder.path("p")),
        ..LoadOptions::default()
    };
    let inventory = folder.load_from(&["i/hosts"], &options).unwrap();
    assert_eq!(data(&inventory, "h"), json!({"x": 2}));
    let [origin] = &inventory.origins(inventory.find("h").unwrap()).unwrap()[..] else { panic!() };
    assert_eq!(format!("{} {}", origin.place, origin.scope), "--data command line");
    let lost =
        origin.overrode.iter().map(|set| folder.relative(format!("{} {}", set.place, set.scope)));
    assert_eq!(
        lost.collect::<Vec<String>>(),
        [
            "p/host_vars/h.yml:2:1 host",
            "i/host_vars/h:1:1 host",
            "i/hosts:2 host",
            "p/group_vars/a.json:1:2 group a",
            "i/group_vars/a/main.yml:1:1 group a",
            "p/group_vars/all.YAML:1:1 group all",
            "i/group_vars/all.yml:1:1 group all",
            "i/hosts:6 group b",
            "i/hosts:8 group a",
            "i/hosts:10 group all",
        ]
    );
}

#[test]
fn of_two_siblings_the_later_name_wins_unless_priority_says_otherwise() {
    let siblings = "[b]\nh\n[a]\nh\n[b:vars]\nx=b\n[a:vars]\nx=a\n";
    assert_eq!(data(&load(siblings), "h"), json!({"x": "b"}));
    let ranked = format!("{siblings}ansible_group_priority=2\n");
    assert_eq!(data(&load(&ranked), "h"), json!({"x": "a"}));
}

#[test]
fn only_the_files_of_hosts_that_are_asked_for_are_read() {
    let folder = Folder::with(&[("hosts", "h[1:5000]\n")]);
    (1..=5000).for_each(|n| folder.write(&format!("host_vars/h{n}.yml"), "broken: ["));
    folder.write("host_vars/h7.yml", "x: 7");
    let inventory = folder.load();
    assert_eq!(select(&inventory, "h7").unwrap(), ["h7"]);
    assert_eq!(data(&inventory, "h7"), json!({"x": 7}));
    assert!(inventory.key_files().is_empty());
    // Had the file been read by now, this repair would come too late.
    folder.write("host_vars/h8.yml", "x: 8");
    assert_eq!(data(&inventory, "h8"), json!({"x": 8}));
    assert_has(inventory.data(inventory.find("h9").unwrap()).unwrap_err(), "h9.yml:1:");
}

#[test]
fn a_name_with_a_slash_has_files_but_cannot_leave_their_folder() {
    let folder = Folder::with(&[
        ("hosts", "server/one\n../outside\n"),
        ("host_vars/server/one.yml", "x: 1"),
        ("outside.yml", "x: 2"),
    ]);
    let inventory = folder.load();
    assert_eq!(data(&inventory, "server/one"), json!({"x": 1}));
    assert_eq!(data(&inventory, "../outside"), json!({}));
}

#[test]
fn command_line_data_is_typed_as_it_looks() {
    let folder = Folder::with(&[("hosts", "h\n")]);
    let load = |data: &[&str]| {
        let data = data.iter().map(|argument| argument.to_string()).collect();
        folder.load_from(&["hosts"], &LoadOptions { data, ..LoadOptions::default() })
    };
    let typed =
        ["a=1", "b=1.10", "c=true", "d=no", "e=[1, \"x\"]", "f=", "g=a=b", "h={{ a }}", "i=\"1\""];
    let expected = json!({
        "a": 1, "b": "1.10", "c": true, "d": "no", "e": [1, "x"], "f": "", "g": "a=b", "h": 1, "i": "1"
    });
    assert_eq!(data(&load(&typed).unwrap(), "h"), expected);
    assert_has(load(&["nothing"]).unwrap_err(), "needs KEY=VALUE");
}
