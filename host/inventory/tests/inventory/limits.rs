//! Input that would hang, exhaust memory or overflow the stack if it were taken at its word.

use plan_inventory::{Inventory, LoadOptions};
use rand::prelude::*;

use crate::generate;
use crate::references::resolve;
use crate::support::*;

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|n| line(n) + "\n").collect()
}

#[test]
fn ranges_are_counted_before_they_are_made() {
    for range in ["[0:18446744073709551615]", "[1:1000][1:1001]", &"[a:z]".repeat(40)] {
        assert_has(error("hosts", format!("h{range}\n")), "more than 1000000 host names");
    }
}

#[test]
fn aliases_are_counted_before_they_are_expanded() {
    let doubling = lines(70, |n| format!("g{}: &g{0} {{children: {{a: *g{n}, b: *g{n}}}}}", n + 1));
    assert_has(error("hosts", format!("g0: &g0 {{}}\n{doubling}")), "more than 5000000 values");
    assert_has(error("hosts", "a: &a {children: {b: *a}}"), "inside its own anchor");
}

#[test]
fn nesting_is_bounded() {
    assert_has(error("i.yml", format!("a: {}", "[".repeat(100_000))), "i.yml:1:");
    assert_has(error("i.yml", "- ".repeat(100_000)), "nest more than 100 deep");
    let wrapping = lines(200, |n| format!("a{}: &a{0} [*a{n}]", n + 1));
    assert_has(error("i.yml", format!("a0: &a0 []\n{wrapping}")), "nest more than 100 deep");
    let brackets = "[".repeat(100_000);
    assert_eq!(data(&load(&format!("h x={brackets}")), "h")["x"], brackets);
}

#[test]
fn a_circle_of_groups_is_refused() {
    assert_errors(
        "hosts",
        &[
            ("[a:children]\na\n", ":2", "the group `a` contains itself"),
            ("[c]\n[a:children]\nb\n[b:children]\nc\na\n", ":3", "made of b, a"),
            ("a:\n children:\n  all:\n", ":3:3", "the group `all` contains itself"),
        ],
    );
}

#[test]
fn groups_nest_to_any_depth() {
    let chain = lines(20_000, |n| format!("[g{n}:children]\ng{}", n + 1));
    let inventory = load(&format!("{chain}[g20000]\nh\n[g0:vars]\nx=1\n"));
    assert_eq!(select(&inventory, "g0").unwrap(), ["h"]);
    assert_eq!(data(&inventory, "h")["x"], 1);
}

#[test]
fn references_are_bounded() {
    let chain = lines(500, |n| format!("a{n}: '{{{{ a{} }}}}'", n + 1));
    assert_has(&resolve(&chain)["a0"], "more than 50 references deep");

    let (open, close) = ("[".repeat(95), "]".repeat(95));
    let nested = lines(60, |n| format!("a{n}: {open}'{{{{ a{} | length }}}}'{close}", n + 1));
    assert_has(&resolve(&nested)["a0"], "[[[1]]]");

    let recursive = "{% macro m(n) %}{{ m(n - 1) if n else NEXT }}{% endmacro %}{{ m(DEPTH) }}";
    for depth in ["0", "1", "1000"] {
        let link =
            |n: usize| recursive.replace("NEXT", &format!("a{}", n + 1)).replace("DEPTH", depth);
        assert_has(&resolve(&lines(30, |n| format!("a{n}: '{}'", link(n))))["a0"], "unavailable");
    }

    for terms in [250, 2000] {
        assert_eq!(
            resolve(&format!("n: 1\nx: '{{{{ n{} }}}}'", "+n".repeat(terms)))["x"],
            terms + 1
        );
    }
    assert_has(&resolve(&format!("x: '{}'", "{{ 1 }}".repeat(10_000)))["x"], "longer than 64 KiB");

    let loops = "x: '{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}'";
    assert_has(&resolve(loops)["x"], "more than 2000000 steps");

    let doubling = lines(60, |n| format!("a{}: '{{{{ a{n} }}}}{{{{ a{n} }}}}'", n + 1));
    let folder = Folder::with(&[("hosts", "h"), ("group_vars/all", &format!("a0: x\n{doubling}"))]);
    let inventory = folder.load();
    let data = inventory.data(inventory.find("h").unwrap()).unwrap();
    assert_has(format!("{:?}", data.get("a60")), "more than 64 MiB");
}

#[test]
fn a_large_inventory_loads() {
    let inventory = load("[web]\nh[1:100000] x=1\n");
    assert_eq!(select(&inventory, "web:!h*0").unwrap().len(), 90_000);
    assert_eq!(data(&inventory, "h100000")["x"], 1);
}

#[test]
fn a_damaged_file_loads_or_gets_an_error_with_a_place() {
    const PIECES: [&str; 24] = [
        "[", "]", "{", "}", "{{", "}}", ":", ": ", "\n", "\t", " ", "'", "\"", "\\", "#", "=", ",",
        "&a ", "*a", "!", "é", "-", "9", "(",
    ];
    let mut random = StdRng::seed_from_u64(1);
    let folder = Folder::with(&[]);
    let mut loaded = 0;
    for seed in 0..400 {
        let case = generate::case(seed % 50);
        let original =
            if seed % 4 == 0 { include_str!("references.yml") } else { &case.files[0].1 };
        let (mut text, mut pattern) = (original.to_owned(), case.patterns[0].clone());
        for damaged in [&mut text, &mut pattern] {
            for _ in 0..random.random_range(1..4) {
                let start = damaged.floor_char_boundary(random.random_range(0..=damaged.len()));
                let end = damaged.floor_char_boundary(start + random.random_range(0..3));
                damaged.replace_range(start..end, PIECES.choose(&mut random).unwrap());
            }
        }
        folder.write("hosts", &text);
        match folder.load_from(&["hosts"], &LoadOptions::default()) {
            Ok(inventory) => {
                use_everything(&inventory, &pattern);
                loaded += 1;
            }
            Err(error) => assert_has(folder.relative(error), "--> hosts:"),
        }
    }
    assert!(loaded > 50, "only {loaded} files were whole enough to use");
}

fn use_everything(inventory: &Inventory, pattern: &str) {
    assert_ne!(select(inventory, pattern), Ok(Vec::new()));
    for host in inventory.hosts().take(3) {
        assert!(inventory.data(host).unwrap().len() <= inventory.origins(host).unwrap().len());
        assert!(inventory.connection(host).err().is_none_or(|error| error.place.is_some()));
    }
}
