//! The shell text that finds, writes and reads a journal.

use std::io::Cursor;
use std::time::Duration;

use plan_core::shell::{print, quote, quote_all, without_comments};
use plan_core::{Diagnostic, text};
use plan_ops::HostPath;
use plan_ops::action::Write;
use plan_ops::backend::Lack;
use plan_ops::probe::{CONFIDENTIAL, Output};
use plan_transport::{Script, Upload};

/// All runs together. One that is under way may take as much again, until it ends.
pub const ROOM: u64 = 256 << 20;
/// Of one file or folder that is kept.
pub const LARGEST_COPY: u64 = 64 << 20;
pub const LONGEST_KEPT: Duration = Duration::from_secs(90 * 24 * 60 * 60);
pub const MOST_RUNS: usize = 500;

/// Files of one folder that are copied together, or one tree.
#[derive(Clone)]
pub struct Copies {
    /// Of the run's folder for them.
    pub name: String,
    pub paths: Vec<HostPath>,
    /// `None` for a tree.
    pub size: Option<u64>,
}

fn enter() -> String {
    without_comments(include_str!("scripts/enter.sh"))
}

pub fn find(base: Option<&str>, ledger: &str) -> String {
    let (base, code) =
        (quote(base.unwrap_or_default()), without_comments(include_str!("scripts/find.sh")));
    format!("( {CONFIDENTIAL}base={base} ledger={ledger}\n{}\n{code}\n)", enter())
}

/// `script` runs in the journal's folder.
pub fn reading(journal: &HostPath, script: &str) -> String {
    format!(
        "( {CONFIDENTIAL}journal={}\n{}\nenter_journal || exit\n{script}\n)",
        journal.quoted(),
        enter()
    )
}

pub fn writing(journal: &HostPath, script: &str) -> String {
    let (journal, code) = (journal.quoted(), without_comments(include_str!("scripts/write.sh")));
    format!(
        "journal={journal} room={} largest={}\n{}\n{code}\n{script}",
        ROOM >> 10,
        LARGEST_COPY >> 10,
        enter()
    )
}

/// Adds to the steps of the run that `writing` has opened as `name`, and starts no process for that.
pub fn continuing(journal: &HostPath, name: &str, lines: &str) -> String {
    let (journal, code) = (journal.quoted(), without_comments(include_str!("scripts/continue.sh")));
    let append = append("steps", lines);
    format!(
        "journal={journal} name={name}\n{code}\n{} || {{ tool_blame 1 .; exit $status; }}\n",
        append.trim_end()
    )
}

/// As a disk would store it.
pub fn kibibytes(size: u64) -> u64 {
    size.div_ceil(4096).max(1) * 4
}

impl Copies {
    fn script(&self) -> String {
        let name =
            |path: &HostPath| [b"./", path.components().next_back().unwrap_or_default()].concat();
        let (folder, names) =
            (self.paths[0].parent().quoted(), quote_all(self.paths.iter().map(name)));
        match self.size {
            Some(size) => format!("keep {} {size} {folder} {names}\n", self.name),
            None => format!("keep_tree {} {folder} {names}\n", self.name),
        }
    }
}

/// One process makes the folders of all that are no trees.
pub fn keep(copies: &[Copies]) -> String {
    let folders = Vec::from_iter(copies.iter().filter(|it| it.size.is_some()).map(|it| &it.name));
    let making = folders.chunks(1000).map(|names| format!("mkdir {}\n", quote_all(names)));
    making.chain(copies.iter().map(Copies::script)).collect()
}

/// What replaces a file is flushed, so its copy must be on the disk first.
pub fn flush(copies: &[Copies]) -> String {
    const MOST_SINGLY: usize = 32;
    let is_few = copies.iter().all(|it| it.size.is_some())
        && copies.iter().map(|it| it.paths.len()).sum::<usize>() <= MOST_SINGLY;
    let names = copies.iter().flat_map(|it| {
        it.paths.iter().map(|path| {
            HostPath::new(&it.name).join(path.components().next_back().unwrap_or_default())
        })
    });
    match copies {
        [] => String::new(),
        _ if is_few => {
            format!("[ $kept = 0 ] || tool_flush steps {} 2>/dev/null || :\n", quote_all(names))
        }
        _ => "[ $kept = 0 ] || tool_flush_disks .\n".to_owned(),
    }
}

/// It starts on a line of its own, whatever a write that was cut short has left.
pub fn append(file: &str, lines: &str) -> String {
    format!("{} >> {file}\n", print(format!("\n{lines}").as_bytes()))
}

pub fn replace(file: &str, text: &str) -> String {
    format!("{} > {file}.new\nmv -f {file}.new {file}\n", print(text.as_bytes()))
}

/// An empty folder beside root's journal tells other users whether a ledger there has root's things.
/// Another user may own that place, and neither `mkdir` nor `rmdir` follows a link.
pub fn sign_of_roots(ledger: &str, is_there: bool) -> String {
    let sign = format!("../roots-{ledger}");
    match is_there {
        true => format!(
            "[ -d {sign} ] || {{ mkdir {sign} && [ \"$PWD\" = /var/lib/plan/journal ] && chmod go+x ..; }} 2>/dev/null || :\n"
        ),
        false => format!("[ ! -d {sign} ] || rmdir {sign} 2>/dev/null || :\n"),
    }
}

/// A shell reads its own input slowly, so a long script travels as an upload.
pub fn as_script(text: &str) -> Script {
    if text.len() as u64 <= Write::INLINE {
        return Script::new(text);
    }
    let upload =
        Upload { length: text.len() as u64, reader: Box::new(Cursor::new(text.to_owned())) };
    Script { upload: Some(upload), ..Script::new("eval \"$(cat)\"") }
}

pub fn not_written(output: &Output) -> Diagnostic {
    let failure = "cannot write the host's journal".to_owned();
    let error = match Lack::of(output) {
        Some(lack) => lack.explain(failure),
        None => Diagnostic::new(format!("{failure}: {}", text::shorten(&output.complaint(), 500))),
    };
    let advice = error.hint.iter().map(|hint| format!("{hint}\n")).collect::<String>();
    error.hint(advice + "`--no-journal` goes on without it, and that run cannot be undone")
}
