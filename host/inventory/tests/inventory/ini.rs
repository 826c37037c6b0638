use serde_json::json;

use crate::support::*;

#[test]
fn a_number_that_would_not_print_back_stays_text() {
    let inventory = load("a version=1.10 id=007 n=7\n[all:vars]\nmode=0644\nlist=[1.10, 1.5]\n");
    let expected =
        json!({"version": "1.10", "id": "007", "n": 7, "mode": "0644", "list": ["1.10", 1.5]});
    assert_eq!(data(&inventory, "a"), expected);
}

#[test]
fn ranges_ports_and_ipv6_addresses() {
    let inventory = load("w[08:10]\n[a:b]-[1:5:4]:22\n[::1]:2222\nfe80::[a:b]\n[2001:db8::1]\n");
    let expected = "w08 w09 w10 a-1 a-5 b-1 b-5 ::1 fe80::a fe80::b 2001:db8::1";
    assert_eq!(names(&inventory).join(" "), expected);
    assert_eq!(ssh(&inventory, "b-5").port, Some(22));
    assert_eq!(ssh(&inventory, "::1").port, Some(2222));
    assert_eq!(ssh(&inventory, "fe80::a").port, None);
}

#[test]
fn one_address_with_two_ports_cites_both_lines() {
    for (first, second) in [(":2201", ":2202"), (" ansible_port=2201", ":2202")] {
        let error = error("hosts", format!("[a]\n10.0.0.1{first}\n[b]\n10.0.0.1{second}\n"));
        assert_has(
            &error,
            "is listed with two ports\n  --> hosts:4\n  the other port is at hosts:2",
        );
    }
}

#[test]
fn a_later_line_of_the_same_group_may_override_a_port() {
    let inventory = load("[web]\nw[1:2] ansible_port=22\nw2 ansible_port=23\n[db]\nw1:22\n");
    assert_eq!((ssh(&inventory, "w1").port, ssh(&inventory, "w2").port), (Some(22), Some(23)));
}

#[test]
fn a_comment_cannot_cut_a_value() {
    assert_errors("hosts", &[("a colour=ab#cd\n", ":1", "would cut this line short")]);
    let inventory = load("b colour='ab#cd' # fine\nc ; fine too\n");
    assert_eq!(data(&inventory, "b")["colour"], "ab#cd");
}

#[test]
fn a_comment_that_joins_a_value_is_warned_of() {
    let inventory = load("h\n[all:vars]\na=x # joins\nb='x # y'\nc=1 # apart\n");
    assert_eq!(data(&inventory, "h"), json!({"a": "x # joins", "b": "x # y", "c": 1}));
    assert_eq!(inventory.warnings().len(), 1);
    assert_has(&inventory.warnings()[0], "hosts:3");
}

#[test]
fn a_broken_file_gets_its_line_and_cause() {
    assert_errors(
        "hosts",
        &[
            ("[web\n", ":1", "no closing `]`"),
            ("[web servers]\n", ":1", "cannot hold spaces"),
            ("[web:var]\n", ":1", "did you mean `vars`?"),
            ("[web]\n[wbe:vars]\n", ":2", "did you mean `web`?"),
            ("[prod:children]\nweb\n", ":2", "no section declares the group `web`"),
            ("[prod:children]\nweb db\n", ":2", "one group's name"),
            ("[web]\n[web:vars]\nname\n", ":3", "must be KEY=VALUE"),
            ("[web]\nuser=root\n", ":2", "[GROUP:vars]"),
            ("[web]\na, b\n", ":2", "a line of its own"),
            ("a b\n", ":1", "word 2 is not KEY=VALUE"),
            ("a x='b\n", ":1", "a quote is never closed"),
            ("a\nb:\n", ":2", "looks like YAML"),
            ("a:ssh\n", ":1", "from 1 to 65535"),
            ("w[3:1]\n", ":1", "ends before it starts"),
            ("w[01:100]\n", ":1", "of one length"),
            ("w[1:3:0]\n", ":1", "a step of 1 or more"),
            ("w[1-3]\n", ":1", "a start and an end"),
            ("w[a:3]\n", ":1", "two numbers or two single letters"),
        ],
    );
}
