//! The kernel's table of mounts. Unlike device numbers, it also shows a bind mount within one filesystem.

use bstr::ByteSlice;

use crate::HostPath;
use crate::probe::{Answer, Output};

pub(super) const SCRIPT: &str = "tool_mounts";

/// The backslash comes first, so that no escape is escaped again.
const ESCAPES: [(&str, &str); 4] =
    [("\\", r"\134"), (" ", r"\040"), ("\t", r"\011"), ("\n", r"\012")];

/// As the table writes it.
pub fn escaped(path: &HostPath) -> Vec<u8> {
    ESCAPES.iter().fold(path.bytes().to_vec(), |path, (plain, code)| path.replace(plain, code))
}

/// Sorted. A path that is mounted on twice is there twice.
pub(super) fn parse(output: &Output) -> Answer {
    if output.status != 0 {
        return Answer::Failed(output.complaint());
    }
    let point = |line: &[u8]| {
        let field = line.split_str(" ").nth(1)?.to_vec();
        let plain = ESCAPES.iter().rfold(field, |path, (plain, code)| path.replace(code, plain));
        Some(HostPath::new(plain))
    };
    let mut paths: Vec<HostPath> = output.stdout.split_str("\n").filter_map(point).collect();
    paths.sort();
    Answer::Paths { paths: paths.into(), complete: true }
}
