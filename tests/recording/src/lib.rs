//! What a host answered in each run of each case, kept in `tests/cases/recorded`.

mod record;
mod replay;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use bstr::{ByteSlice, ByteVec};
use plan_core::{Diagnostic, Digest, Privilege};
use plan_transport::{Reply, Script, Status};
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::json;

pub use self::record::Recorder;
pub use self::replay::Player;

/// Of one file of cases, on one system.
#[derive(Default, Serialize, Deserialize)]
pub struct Recording {
    /// By `about`.
    pub cases: BTreeMap<String, RecordedCase>,
    /// By digest, since a host gives the same long answers in run after run.
    texts: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
pub struct RecordedCase {
    /// In seconds of Unix time.
    pub now: u64,
    pub runs: Vec<Vec<Event>>,
}

/// Within one run, what the host is asked and how that ends.
#[derive(Clone, Serialize, Deserialize)]
pub struct Event(Question, Outcome);

/// `login`, or a digest of who was to be become or of a script and who ran it. It starts with the
/// number of changes that had been sent before, since each change can alter any answer.
type Question = String;

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
enum Outcome {
    Done,
    /// The status, and the digests of stdout and stderr.
    Replied(String, String, String),
    Failed {
        message: String,
        notes: Vec<String>,
        hint: Option<String>,
        is_broken: bool,
    },
}

impl Recording {
    fn path(name: &str) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../cases/recorded/{name}.json"))
    }

    pub fn read(name: &str) -> Recording {
        let text =
            fs::read(Recording::path(name)).expect("there is no recording: run scripts/record");
        serde_json::from_slice(&text).unwrap()
    }

    pub fn write(&self, name: &str) {
        let used: BTreeSet<&String> = self.texts_in_use().collect();
        let texts = lines(self.texts.iter().filter(|(digest, _)| used.contains(digest)));
        let cases = lines(self.cases.iter());
        let text = format!("{{\"cases\": {{\n{cases}\n}}, \"texts\": {{\n{texts}\n}}}}\n");
        let path = Recording::path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn texts_in_use(&self) -> impl Iterator<Item = &String> {
        let events = self.cases.values().flat_map(|case| case.runs.iter().flatten());
        events.flat_map(|Event(_, outcome)| match outcome {
            Outcome::Replied(_, stdout, stderr) => vec![stdout, stderr],
            _ => Vec::new(),
        })
    }

    fn keep(&mut self, reply: &Reply) -> Outcome {
        let [stdout, stderr] = [&reply.stdout, &reply.stderr].map(|bytes| {
            let digest = if bytes.is_empty() { String::new() } else { Digest::of(bytes).short() };
            self.texts.insert(digest.clone(), escaped(bytes));
            digest
        });
        let status = match reply.status {
            Status::Exited(status) => status.to_string(),
            other => format!("{other:?}"),
        };
        Outcome::Replied(status, stdout, stderr)
    }

    fn reply(&self, status: &str, stdout: &str, stderr: &str) -> Reply {
        let status = match status {
            "TimedOut" => Status::TimedOut,
            "Flooded" => Status::Flooded,
            number => Status::Exited(number.parse().unwrap()),
        };
        let [stdout, stderr] =
            [stdout, stderr].map(|digest| Vec::unescape_bytes(&self.texts[digest]));
        Reply { status, stdout, stderr }
    }
}

fn escaped(bytes: &[u8]) -> String {
    let words = bytes.split(|&byte| byte == b' ').map(|word| word.escape_bytes().to_string());
    words.collect::<Vec<_>>().join(" ")
}

/// The members of a JSON object, with a line for each.
fn lines<'a, T: Serialize + 'a>(members: impl Iterator<Item = (&'a String, &'a T)>) -> String {
    let line = |(key, value)| format!("{}: {}", json!(key), json!(value));
    members.map(line).collect::<Vec<_>>().join(",\n")
}

fn failure(error: &Diagnostic, is_broken: bool) -> Outcome {
    let Diagnostic { message, notes, hint, .. } = error.clone();
    Outcome::Failed { message, notes, hint, is_broken }
}

/// Names questions in the order in which one run asks them.
#[derive(Default)]
struct Namer {
    changes: usize,
}

impl Namer {
    fn login(&self) -> Question {
        format!("{} login", self.changes)
    }

    fn becoming(&self, who: &Privilege) -> Question {
        self.name(who, b"")
    }

    /// It reads the script's upload, and puts it back.
    fn script(&self, who: &Privilege, script: &mut Script) -> Question {
        static OF_THIS_RUN: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\b[0-9a-f]{16}\b|holder='[^']*'").unwrap());
        let mut sent = script.text.clone().into_bytes();
        if let Some(upload) = &mut script.upload {
            let start = sent.len();
            upload.reader.read_to_end(&mut sent).unwrap();
            upload.reader = Box::new(std::io::Cursor::new(sent[start..].to_vec()));
        }
        self.name(who, OF_THIS_RUN.replace_all(&sent.to_str_lossy(), "").as_bytes())
    }

    fn name(&self, who: &Privilege, what: &[u8]) -> Question {
        let digest = Digest::of(&[format!("{who:?}").as_bytes(), what].concat());
        format!("{} {}", self.changes, digest.short())
    }
}
