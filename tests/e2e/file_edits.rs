//! `line`, `replace` and `block` change what they are asked to, and no other byte.

use crate::support::*;

/// Each case is what the file holds, the step's arguments, and what it must then hold.
#[track_caller]
fn check(op: &str, cases: &[(&[u8], Value, &[u8])]) {
    let world = World::local();
    let step = |(index, (before, args, _)): (usize, &(&[u8], Value, &[u8]))| {
        world.write(index.to_string(), before);
        let mut step = args.clone();
        (step["op"], step["path"]) = (json!(op), json!(index.to_string()));
        step
    };
    let results = world.steps(cases.iter().enumerate().map(step).collect()).converge();
    for ((index, (before, args, after)), result) in cases.iter().enumerate().zip(results.split(' '))
    {
        let now = std::fs::read(world.path(index.to_string())).unwrap();
        assert_eq!(now.escape_ascii().to_string(), after.escape_ascii().to_string(), "{args}");
        assert_eq!(result == "changed", before != after, "{args}");
    }
}

#[test]
fn lines() {
    check(
        "files.line",
        &[
            (b"#port=80\n", json!({ "line": "port=80" }), b"#port=80\nport=80\n"),
            (b"axb\n", json!({ "line": "a.b" }), b"axb\na.b\n"),
            (b"a\nb", json!({ "line": "b" }), b"a\nb"),
            (b"a", json!({ "line": "b" }), b"a\nb\n"),
            (b"a\r\n", json!({ "line": "b" }), b"a\r\nb\r\n"),
            (b"\xef\xbb\xbfa\r\n", json!({ "line": "a" }), b"\xef\xbb\xbfa\r\n"),
            (
                b"\xe9\0\n#Port 22\r\nx",
                json!({ "line": "Port $1 & \\2", "pattern": "^#?Port " }),
                b"\xe9\0\nPort $1 & \\2\r\nx",
            ),
            (b"k=caf\xe9\n", json!({ "line": "k=v", "pattern": "^k=.*$" }), b"k=v\n"),
            (b"b\n", json!({ "line": "b", "pattern": "^a" }), b"b\n"),
            (
                b"a\nMatch 1\nMatch 2\n",
                json!({ "line": "n", "insert_before": "^Match" }),
                b"a\nn\nMatch 1\nMatch 2\n",
            ),
            (
                b"[s]\n[s]\nz\n",
                json!({ "line": "n", "insert_after": "^\\[s" }),
                b"[s]\n[s]\nn\nz\n",
            ),
            (b"a\nab\na\nc", json!({ "line": "a", "present": false }), b"ab\nc"),
            (b"a1\nb\na2\n", json!({ "pattern": "^a\\d$", "present": false }), b"b\n"),
        ],
    );
}

#[test]
fn replacements() {
    check(
        "files.replace",
        &[
            (b"a.b axb\xff", json!({ "find": "a.b", "replace": "$1" }), b"$1 axb\xff"),
            (
                b"quiet\nquiet splash\n",
                json!({ "find": "quiet", "replace": "quiet splash" }),
                b"quiet splash\nquiet splash\n",
            ),
            (
                b"n=1\r\nm=1\r\n",
                json!({ "pattern": "^(n)=\\d+$", "replace": "${1}=2" }),
                b"n=2\r\nm=1\r\n",
            ),
            (
                b"k=caf\xc3\xa9\r\nk=caf\xe9\n",
                json!({ "pattern": "^k=.*", "replace": "k=v" }),
                b"k=v\r\nk=v\n",
            ),
            (b"none\n", json!({ "find": "x", "replace": "y" }), b"none\n"),
        ],
    );
}

#[test]
fn blocks() {
    let old = b"a\r\n# BEGIN PLAN BLOCK\r\nold\r\n# END PLAN BLOCK\r\nz";
    check(
        "files.block",
        &[
            (
                b"a",
                json!({ "content": "x\ny" }),
                b"a\n# BEGIN PLAN BLOCK\nx\ny\n# END PLAN BLOCK\n",
            ),
            (
                old,
                json!({ "content": "x\ny\n" }),
                b"a\r\n# BEGIN PLAN BLOCK\r\nx\r\ny\r\n# END PLAN BLOCK\r\nz",
            ),
            (old, json!({ "content": "old" }), old),
            (old, json!({ "present": false }), b"a\r\nz"),
            (
                b"exit 0\n",
                json!({ "content": "x", "marker": "; {mark}", "insert_before": "^exit" }),
                b"; BEGIN\nx\n; END\nexit 0\n",
            ),
        ],
    );
}

#[test]
fn an_edit_that_would_be_a_guess_is_refused() {
    let world = World::local();
    world.write("half", "a\n# BEGIN PLAN BLOCK\nmine\n").write("wide", b"\xff\xfea\0\n\0");
    for (step, cause) in [
        (
            json!({ "op": "files.block", "path": "half", "content": "x" }),
            "do not make one pair, from line 2 on",
        ),
        (json!({ "op": "files.line", "path": "wide", "line": "x" }), "it is UTF-16"),
        (
            json!({ "op": "files.replace", "path": "gone", "find": "a", "replace": "b" }),
            "gone does not exist",
        ),
        (json!({ "op": "files.line", "path": "no/f", "line": "x" }), "no does not exist"),
    ] {
        world.steps(json!([step])).plan(&[]).exits(1).says(cause);
    }
}

#[test]
fn a_replacement_that_never_settles_is_warned_of() {
    let world = World::local();
    let step = json!({ "op": "files.replace", "path": "f", "pattern": "a", "replace": "aa" });
    world
        .write("f", "a")
        .steps(json!([step]))
        .plan(&[])
        .ok()
        .says("the next run will change the file too");
}

fn block(path: &str, content: &str) -> Value {
    json!({ "op": "files.block", "path": path, "content": content })
}

#[test]
fn two_blocks_with_one_marker_in_one_file_are_refused() {
    let world = World::local();
    // The two steps would cancel out here, and the first block would never arrive.
    world.write("conf", "# BEGIN PLAN BLOCK\ntwo\n# END PLAN BLOCK\n");
    std::os::unix::fs::symlink("conf", world.path("alias")).unwrap();
    let shell = json!({ "op": "server.shell", "commands": "true" });
    for (path, flags) in [("conf", &[][..]), ("alias", &[]), ("conf", &["--offline"])] {
        let plan =
            world.steps(json!([block("conf", "one"), shell, block(path, "two")])).plan(flags);
        plan.exits(1)
            .says("have the marker `# BEGIN PLAN BLOCK`")
            .says("deploy:1")
            .says("deploy:3");
    }
    world.write("conf", "a\n# BEGIN PLAN BLOCK\n# END PLAN BLOCK\n".repeat(2));
    let plan = world.steps(json!([block("conf", "one")])).plan(&[]).exits(1);
    plan.says("conf: it has 2 blocks with the marker `# BEGIN PLAN BLOCK`, at lines 2")
        .says("deploy:1");
}

#[test]
fn blocks_that_do_not_fight_may_share_a_marker() {
    let world = World::local();
    let with = |mut step: Value, key: &str, value: Value| {
        step[key] = value;
        step
    };
    let shell = json!({ "op": "server.shell", "commands": "true", "_ignore_errors": true });
    for steps in [
        json!([block("a", "one"), block("b", "two")]),
        json!([block("a", "one"), block("a", "one\n")]),
        json!([block("a", "one"), with(block("a", "two"), "marker", json!("# {mark} two"))]),
        json!([
            block("a", "one"),
            with(block("a", ""), "present", json!(false)),
            block("a", "two")
        ]),
        json!([
            shell,
            with(block("a", "one"), "_when", json!({ "succeeded": 0 })),
            with(block("a", "two"), "_when", json!({ "failed": 0 })),
        ]),
    ] {
        world.steps(steps).plan(&[]).ok();
    }
}

#[test]
fn a_byte_order_mark_or_a_lone_cr_needs_no_second_edit() {
    check(
        "files.line",
        &[
            (b"", json!({ "line": "\u{feff}a" }), b"a\n"),
            (b"a\r", json!({ "line": "a" }), b"a\r"),
            (b"a\r", json!({ "line": "b" }), b"a\r\nb\n"),
        ],
    );
    check(
        "files.block",
        &[
            (
                b"",
                json!({ "content": "\u{feff}a\r", "marker": "\u{feff}{mark}" }),
                b"BEGIN\na\nEND\n",
            ),
            (b"BEGIN\na\nEND\r", json!({ "content": "a", "marker": "{mark}" }), b"BEGIN\na\nEND\r"),
        ],
    );
    let marked = b"\xef\xbb\xbffoo\r\n";
    check(
        "files.replace",
        &[
            (marked, json!({ "pattern": "^foo$", "replace": "bar" }), b"\xef\xbb\xbfbar\r\n"),
            (marked, json!({ "pattern": "^.*foo", "replace": "bar" }), b"\xef\xbb\xbfbar\r\n"),
            (marked, json!({ "pattern": r"^\x{FEFF}", "replace": "" }), b"foo\r\n"),
        ],
    );
    let world = World::local();
    for (args, cause) in [
        (json!({ "content": "# END PLAN BLOCK " }), "the block's own markers"),
        (json!({ "content": "a", "marker": "{mark}", "begin": "x", "end": "x " }), "must differ"),
    ] {
        let mut step = args;
        (step["op"], step["path"]) = (json!("files.block"), json!("conf"));
        world.steps(json!([step])).plan(&[]).exits(1).says(cause);
    }
}
