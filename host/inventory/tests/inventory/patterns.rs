use crate::support::*;

const HOSTS: &str =
    "[web]\nw[1:3]\n[db]\nd1\nfe80::1\n[prod]\nd1\nw1\n[none]\n[local]\n@local\n@docker/x\n";

#[test]
fn a_selection_is_in_inventory_order() {
    let inventory = load(HOSTS);
    for (pattern, expected) in [
        ("d1,w2", "w2 d1"),
        ("web:db:&prod", "w1 d1"),
        ("!web,!local", "d1 fe80::1"),
        ("web:!w2, d1", "w1 w3 d1"),
        ("db,!fe80::1", "d1"),
        ("w[13]*", "w1 w3"),
        ("w[!13]", "w2"),
        ("~(?:w|d)1{1,2}$", "w1 d1"),
        ("web[-1],web[0:0]", "w1 w3"),
        ("web[1:]", "w2 w3"),
        ("web,!canary*", "w1 w2 w3"),
        ("@local,@docker/x", "@local @docker/x"),
    ] {
        assert_eq!(select(&inventory, pattern).unwrap().join(" "), expected, "{pattern}");
    }
}

#[test]
fn an_empty_or_unmatched_pattern_never_widens() {
    let inventory = load(HOSTS);
    for (pattern, words) in [
        ("", "is empty"),
        (" , :", "is empty"),
        ("!", "has no name"),
        ("~", "no host or group"),
        ("none", "no host matches `none`"),
        ("web:&db", "no host matches"),
        ("x*", "no host matches"),
        ("web,wbe", "did you mean `web`?"),
        ("all,!prdo", "did you mean `prod`?"),
        ("all,!prdo*", "did you mean `prod*`?"),
        ("web[3]", "`web` has 3 hosts"),
        ("web[-4]", "`web` has 3 hosts"),
        ("~x)|(", "not a valid pattern"),
        ("w[1", "not a valid pattern"),
        ("@podman/y", "no host or group"),
        ("@no-such-file", "cannot read no-such-file"),
    ] {
        assert_has(select(&inventory, pattern).unwrap_err(), words);
    }
    assert_has(load("# nothing\n").select(None, &[]).unwrap_err(), "the inventory has no hosts");
}

#[test]
fn a_limit_file_holds_a_term_on_each_line() {
    let inventory = load(HOSTS);
    let folder = Folder::with(&[("a b.retry", "# failed\r\nweb\r\n\r\n!w2\r\n"), ("empty", "\n")]);
    let pattern = |name| format!("@{},!w3", folder.path(name).display());
    assert_eq!(select(&inventory, &pattern("a b.retry")).unwrap(), ["w1"]);
    assert_has(select(&inventory, &pattern("empty")).unwrap_err(), "names no hosts");
}

#[test]
fn each_exclusion_is_a_whole_pattern() {
    let inventory = load(HOSTS);
    let without = |pattern: &str| inventory.select(Some("web"), &[pattern.to_owned(), "w3".into()]);
    assert_eq!(without("web:&prod").unwrap(), [inventory.find("w2").unwrap()]);
    assert_has(without("w*").unwrap_err(), "every selected host is excluded");
    assert_has(without("").unwrap_err(), "is empty\n  --> --exclude");
    assert_has(without("wbe*").unwrap_err(), "did you mean `web*`?");
    assert_has(without("w1,~^prdo").unwrap_err(), "did you mean `~^prod`?");
    assert_has(without("canary-?").unwrap_err(), "no host or group matches `canary-?`");
    for harmless in ["none", "non*", "d*", "db:&web"] {
        assert_eq!(without(harmless).unwrap().len(), 2, "{harmless}");
    }
    assert_has(without("w4").unwrap_err(), "no host or group is named `w4`");
}
