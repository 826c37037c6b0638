use serde_json::json;

use crate::support::*;

#[test]
fn two_hosts_may_share_one_endpoint() {
    let inventory = load(include_str!("two-containers.yml"));
    assert_eq!(names(&inventory), ["server01/incus01", "server01/incus02"]);
    assert_eq!(data(&inventory, "server01/incus02")["users"], json!(["user-5"]));
    let ssh = ssh(&inventory, "server01/incus01");
    assert_eq!((ssh.hostname.as_str(), ssh.port), ("server01.example.com", Some(2222)));
    assert_eq!(ssh.user.as_deref(), Some("pyinfra+incus01"));
}

#[test]
fn a_number_that_would_not_print_back_stays_text() {
    let inventory = load(
        "all:\n hosts:\n  a:\n   text: [1.10, 007, 0644, 0x1F, 1_000, 1e3, +1, -0, 12:30, \
         2024-01-01, 99999999999999999999, '7', !!str 7]\n   typed: [7, -7, 1.5, 2.0, yes, Off, ~]",
    );
    let text = "1.10 007 0644 0x1F 1_000 1e3 +1 -0 12:30 2024-01-01 99999999999999999999 7 7";
    let text: Vec<&str> = text.split(' ').collect();
    let typed = json!([7, -7, 1.5, 2.0, true, false, null]);
    assert_eq!(data(&inventory, "a"), json!({"text": text, "typed": typed}));
}

#[test]
fn names_stay_as_typed_and_in_their_written_order() {
    let inventory = load("no:\n hosts:\n  z:\n  010:\n  on:\n  1.10:\nb:\n hosts: [y, z]\n");
    assert_eq!(names(&inventory), ["z", "010", "on", "1.10", "y"]);
    assert_eq!(inventory.groups(inventory.find("z").unwrap()), ["b", "no"]);
}

#[test]
fn own_keys_beat_merged_ones_and_the_first_merged_map_wins() {
    let inventory = load(
        "x-one: &one {a: 1, b: 1}\nx-two: &two {a: 2, b: 2, c: 2}\n\
         all:\n hosts:\n  h: {b: own, <<: [*one, *two]}\n",
    );
    assert_eq!(data(&inventory, "h"), json!({"a": 1, "b": "own", "c": 2}));
    assert_eq!(inventory.warnings(), []);
}

#[test]
fn a_broken_file_gets_its_place_and_cause() {
    assert_errors(
        "i.yml",
        &[
            ("all:\n\thosts:\n", ":2:2", "tab"),
            ("all:\n hosts: {a: 1}\n", ":2:13", "a host's data must be a map"),
            ("all:\n hosts:\n  a\n  b\n", ":3:3", "with a `:` after it"),
            ("all:\n hosts:\n  - a:\n", ":3:5", "may hold only names"),
            ("all:\n vars: [a]\n", ":2:8", "`vars` must be a map"),
            ("all:\n vars:\n  a: {{ b }}\n", ":3:7", "needs quotes"),
            ("all:\n vars:\n  a: !what b\n", ":3:12", "unknown YAML tag"),
            ("all:\n vars:\n  a: *nothing\n", ":3:6", "unknown anchor"),
            ("all:\n vars: {<<: 1}\n", ":2:9", "`<<` needs a map"),
            ("all:\n vars: {ansible_group_priority: x}\n", ":2:9", "must be an integer"),
            ("all:\n hosts:\n  \"a\\ec\":\n", ":3:3", "control character U+001B"),
            ("all:\n hosts:\n  a:99999:\n", ":3:3", "from 1 to 65535"),
            ("all:\n\u{a0}hosts:\n", ":2:1", "indented with no-break spaces"),
            ("all:\n vars:\n  a:\u{a0}1\n  b: 2\n", ":4:4", "line 3 has a no-break space"),
            ("all:\n vars:\n  a:\u{a0}1\n", ":3:3", "line 3 has a no-break space"),
            ("all:\n hosts:\n  a\u{a0}:\n", ":3:3", "name holds a no-break space"),
            ("all:\n vars: {a:\u{a0}1}\n", ":2:9", "name holds a no-break space"),
            ("web: [a, b]\n", ":1:1", "the group `web` must be a map"),
            ("- a\n- b\n", ":1:1", "a map of groups"),
            ("a:\n---\nb:\n", ":3:1", "second YAML document"),
            ("plugin: amazon.aws.aws_ec2\n", ":1:9", "inventory plugins"),
        ],
    );
}

#[test]
fn characters_that_cannot_be_seen_are_named() {
    assert_has(
        error("i.json", "{\"a\": {\"vars\": {\"x\": \"\u{9b}\"}}}"),
        "U+009B must be written",
    );
    assert_has(error("hosts", "[web]\na x=1\u{a0}y=2\n"), "no-break space outside quotes");
    assert_has(error("hosts", "[web:vars]\nx\u{a0}=1\n[db\n"), "line 2 has a no-break space");
    let inventory = load("all:\n vars:\n  a: \u{a0}1\n  b: Bonjour\u{a0}!\n");
    assert_eq!(inventory.warnings().len(), 1);
    assert_has(&inventory.warnings()[0], "no-break space");
}

#[test]
fn the_output_of_a_script_is_read() {
    let inventory = load(
        "{\n\t\"web\": [\"a\"],\n\t\"db\": {\"hosts\": [\"b:1\"], \"vars\": {\"x\":\"\\ud83d\\ude00\\/\"}},\n\
         \t\"prod\": {\"children\": [\"web\", \"db\"]},\n\t\"_meta\": {\"hostvars\": {\"gone\": {},\n\
         \"a\": {\"raw\": {\"__ansible_unsafe\": \"{{ x }}\"}, \"v\": {\"__ansible_vault\": \"\"}}}}\n}",
    );
    assert_eq!(names(&inventory), ["a", "b:1"]);
    assert_eq!(inventory.group("prod").unwrap().len(), 2);
    assert_eq!(data(&inventory, "b:1"), json!({"x": "😀/"}));
    assert_eq!(data(&inventory, "a")["raw"], "{{ x }}");
    assert_has(&data(&inventory, "a")["v"]["unavailable"], "Ansible Vault");
}
