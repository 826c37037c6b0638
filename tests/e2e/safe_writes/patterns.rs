//! What is left of a pattern when a variable in it is empty.

use super::*;

const FILE: &str = "root:x\n\n# note  \n  bin:x\n";

fn edit(op: &str, args: Value) -> Value {
    with(json!({ "op": format!("files.{op}"), "path": "f" }), args)
}

#[test]
fn a_pattern_with_nothing_to_look_for_is_refused() {
    let world = World::local();
    world.write("f", FILE);
    let mut steps = vec![
        edit("line", json!({ "line": "a", "insert_after": "" })),
        edit("line", json!({ "line": "a", "pattern": "^", "keep_matches": true })),
        edit("line", json!({ "pattern": "", "present": false, "every_line": true })),
        edit("block", json!({ "content": "a", "insert_before": "" })),
        edit("replace", json!({ "pattern": "^", "replace": "a\n" })),
        json!({ "fact": "files.find_in_file", "path": "f", "pattern": "" }),
        json!({ "fact": "files.find_in_file", "path": "f", "pattern": r"^\s*" }),
    ];
    for pattern in
        ["", "^", "$", ".*", "^.*$", "^.*.*$", r"^#?\s*", "^(a|)", r"^\b.*", r"^\b", "^.+", "(?i)"]
    {
        steps.push(edit("line", json!({ "pattern": pattern, "present": false })));
        steps.push(edit("replace", json!({ "pattern": pattern, "replace": "a" })));
    }
    for step in steps {
        world.steps(json!([step])).plan(&[]).exits(1).says("matches every line");
    }
    let blank = edit("block", json!({ "marker": "{mark}", "begin": "", "present": false }));
    world.steps(json!([blank])).plan(&[]).exits(1).says("a marker is blank");
}

#[test]
fn patterns_that_mean_what_they_say_still_work() {
    let world = World::local();
    let cases = [
        (
            FILE,
            "line",
            json!({ "pattern": r"^\s*$", "present": false }),
            "root:x\n# note  \n  bin:x\n",
        ),
        (FILE, "line", json!({ "pattern": "^[^#]", "present": false }), "\n# note  \n"),
        (FILE, "line", json!({ "pattern": r"\bx\b", "present": false }), "\n# note  \n"),
        (FILE, "line", json!({ "pattern": ".*", "present": false, "every_line": true }), ""),
        ("old\n", "line", json!({ "pattern": ".*", "line": "new" }), "new\n"),
        ("b\n", "line", json!({ "line": "a", "insert_before": "^" }), "a\nb\n"),
        ("a b\n", "replace", json!({ "pattern": r"\w+", "replace": "x" }), "x x\n"),
        ("a  \nb\n", "replace", json!({ "pattern": " *$", "replace": "" }), "a\nb\n"),
        ("a\nb\n", "replace", json!({ "pattern": r"\r?\n", "replace": "\r\n" }), "a\r\nb\r\n"),
        ("a\nb\n", "replace", json!({ "pattern": r"\A(#!\n)?", "replace": "#!\n" }), "#!\na\nb\n"),
        (
            "a\n#b\n",
            "replace",
            json!({ "pattern": "^;?", "replace": ";", "each_line": true, "every_line": true }),
            ";a\n;#b\n",
        ),
    ];
    let steps = cases.iter().enumerate().map(|(n, (before, op, args, _))| {
        world.write(n.to_string(), before);
        with(edit(op, args.clone()), json!({ "path": n.to_string() }))
    });
    world.steps(steps.collect()).converge();
    for (n, (_, _, args, after)) in cases.iter().enumerate() {
        assert_eq!(world.read(n.to_string()), *after, "{args}");
    }
}
