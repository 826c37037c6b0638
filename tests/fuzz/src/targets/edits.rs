//! Edits of a file. An input is the file's content, and then arguments as `name=value`, of which the
//! first part is the operation. What a line or a block has made must need no second edit.

use std::collections::HashMap;
use std::process::{Command, Stdio};
use std::sync::{LazyLock, Mutex};

use bstr::ByteSlice;
use plan_core::{Dialect, Map, Privilege, Value};
use plan_ops::action::Action;
use plan_ops::backend::Batch;
use plan_ops::backend::posix::toolbox::with_tools;
use plan_ops::model::Body;
use plan_ops::probe::Output;

use crate::check::Check;

/// It is only ever looked for. The content is put there in the model.
const PATH: &str = "/tmp/plan-fuzz-edited";
const KINDS: [&str; 3] = ["files.line", "files.block", "files.replace"];

pub fn run(input: &[u8]) -> bool {
    let mut parts = crate::parts(input);
    let (content, kind) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let Some(kind) = KINDS.into_iter().find(|name| name.as_bytes() == kind) else { return false };
    let mut args = Map::new();
    for (name, given) in parts.filter_map(|part| part.split_once_str("=")) {
        let value = match given {
            b"true" | b"false" => Value::Bool(given == b"true"),
            _ => Value::text_or_bytes(given.to_vec()),
        };
        args.insert(name.to_str_lossy(), value);
    }
    args.insert("path", PATH);
    let Some(edited) = edit(content, kind, &args) else { return false };
    // Binary text that comes to stand first may be taken for a byte order mark from then on.
    let is_marked = |text: &[u8]| matches!(text, [0xfe, 0xff, ..] | [0xff, 0xfe, ..]);
    if kind != "files.replace" && !is_marked(&edited) {
        let again = edit(&edited, kind, &args);
        assert_eq!(
            again.as_ref().map(|it| it.as_bstr()),
            Some(edited.as_bstr()),
            "{kind} {args:?}"
        );
    }
    true
}

/// `None` if the step is refused.
fn edit(content: &[u8], kind: &str, args: &Map) -> Option<Vec<u8>> {
    let mut check =
        Check::new(Dialect::Posix, |_: &Privilege, batch: &Batch| Ok(run_here(&batch.script)));
    let put = Map::new().with("dest", PATH).with("content", Value::text_or_bytes(content.to_vec()));
    let steps =
        [check.entry("files.put", put, Map::new())?, check.entry(kind, args.clone(), Map::new())?];
    let simulation = check.simulate(&steps);
    if simulation.failed.is_some() {
        return None;
    }
    let written = simulation.predictions[1].actions().iter().find_map(|action| match action {
        Action::Write(write) => match &write.body {
            Body::Bytes(bytes, _) => Some(bytes.read().to_vec()),
            other => panic!("an edit wrote {other:?}"),
        },
        _ => None,
    });
    Some(written.unwrap_or_else(|| content.to_vec()))
}

/// Runs a probe on this machine, once. No input may choose its path.
fn run_here(script: &str) -> Output {
    static KNOWN: LazyLock<Mutex<HashMap<String, Output>>> = LazyLock::new(Mutex::default);
    let run = || {
        let mut shell = Command::new("sh");
        let ended = shell.args(["-c", &with_tools(script)]).stdin(Stdio::null()).output().unwrap();
        Output { status: ended.status.code().unwrap(), stdout: ended.stdout, stderr: ended.stderr }
    };
    KNOWN.lock().unwrap().entry(script.to_owned()).or_insert_with(run).clone()
}

pub fn seeds() -> Vec<Vec<u8>> {
    let contents: [&[u8]; 5] = [
        b"",
        b"Port 22\n#Port 2\n[a]\nkey = 1\n\n[b]\nkey = 2",
        b"\xef\xbb\xbfPort 22\r\n[a]\r\nkey = \xff\r\n",
        b"a\n# BEGIN PLAN BLOCK\nold\n# END PLAN BLOCK\n[b]\n",
        b"<!-- < -->\r\nold\r\n<!-- > -->",
    ];
    let steps: [&[&str]; 10] = [
        &["files.line", "line=Port 2222", "pattern=^#?Port "],
        &["files.line", "line=key = 3", r"insert_after=^\[a\]"],
        &["files.line", "line=key = 3", "pattern=^key", "insert_before=b", "keep_matches=true"],
        &["files.line", "line=one\ntwo", "every_line=true"],
        &["files.line", "pattern=key", "present=false"],
        &["files.block", "content=new\nlines\n", r"insert_before=^\[b", "first_match=true"],
        &["files.block", "content=new", "marker=<!-- {mark} -->", "begin=<", "end=>"],
        &["files.block", "present=false"],
        &["files.replace", r"pattern=(?m)^(key) = (?P<n>\d)$", r"replacement=\1=${n}"],
        &["files.replace", "pattern=Port", "replacement="],
    ];
    let seed = |content: &[u8], step: &[&str]| {
        crate::join([content].into_iter().chain(step.iter().map(|part| part.as_bytes())))
    };
    contents.iter().flat_map(|content| steps.iter().map(move |step| seed(content, step))).collect()
}
