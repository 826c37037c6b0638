//! Takes a private file's content out of what `validate` said about it.
//!
//! A checker quotes whatever it stumbles on: a line, a word, or part of one. Any of those may be an
//! old secret, whose value is not known. So every word that the file has is hidden, and what is
//! left are the checker's own words and its line numbers.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use plan_core::{Diagnostic, Privacy, Privilege};
use plan_ops::action::{Action, Write};
use plan_ops::model::Body;
use plan_ops::probe::{Answer, Probe, Questions};
use plan_ops::simulate::Prediction;
use plan_ops::{Blobs, HostPath};
use regex::bytes::Regex;

use crate::Session;

const HIDDEN: &[u8] = b"[hidden]";
/// A word this long counts if it is any part of the file, and a longer one by any of its parts.
const SHORTEST_PART: usize = 4;
const LONGEST_PART: usize = 6;

/// Words, and runs of punctuation.
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)[[:alnum:]\x80-\xff]+|[[:punct:]]+").expect("it is valid"));

/// The new file's name, places in it, and secrets that are masked already.
static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
    let draft = r"[\w/.-]*\.plan-[\w.-]+(/[\w.-]+)?(:\d{1,5}\b){0,2}:?";
    Regex::new(&format!(r"(?i-u){draft}|\b(line|column) \d{{1,5}}\b|\[secret [\w-]+\]"))
        .expect("it is valid")
});

/// `error` is why the step's action with this index failed. `planned` is from the whole plan, which
/// saw later steps too.
pub async fn hide_private_content(
    mut error: Diagnostic,
    (step, action): (&Prediction, usize),
    planned: Privacy,
    session: &mut Session,
    blobs: &dyn Blobs,
) -> Diagnostic {
    let privacy = planned.max(step.forecast.privacy);
    let write = match step.actions().get(action) {
        Some(Action::Write(write)) if write.validate.is_some() => write,
        _ => return error,
    };
    if privacy == Privacy::Public {
        return error;
    }
    let old = old_content(&write.path, &step.privilege, session).await;
    let contents = old.zip(new_content(write, blobs)).map(|(old, new)| [old, new].join(&b'\n'));
    let mut is_altered = false;
    for note in &mut error.notes {
        let Some((stream @ ("stdout" | "stderr"), said)) = note.split_once(": ") else { continue };
        let rest = contents.as_ref().map_or(HIDDEN.into(), |it| without(said.as_bytes(), it));
        is_altered |= rest != said.as_bytes();
        *note = format!("{stream}: {}", String::from_utf8_lossy(&rest));
    }
    match (is_altered, privacy) {
        (false, _) => error,
        (true, Privacy::Secret) => error.note("the file holds a secret, so its words are hidden"),
        (true, _) => error
            .note("the file is private, so its words are hidden unless the step has `show_diff`"),
    }
}

fn new_content(write: &Write, blobs: &dyn Blobs) -> Option<Arc<[u8]>> {
    match &write.body {
        Body::Bytes(bytes, _) => Some(bytes.read()),
        Body::Blob(digest) if blobs.size(*digest).ok()? <= plan_ops::probe::LARGEST_READ as u64 => {
            blobs.read(*digest).ok()
        }
        _ => None,
    }
}

/// The checker may have compared the new file with it. It is read only now, so that a write which
/// succeeds costs nothing.
async fn old_content(path: &HostPath, who: &Privilege, session: &mut Session) -> Option<Arc<[u8]>> {
    let probes = [Probe::Stat(path.clone()), Probe::Contents(path.clone())];
    session.answers.forget();
    let read = session.settle(|answers| match probes.each_ref().map(|it| answers.get(who, it)) {
        [Some(Answer::Absent), _] => Ok(Some(Arc::default())),
        [_, Some(Answer::Contents(bytes))] => Ok(Some(bytes.clone())),
        [_, Some(_)] => Ok(None),
        _ => Err(Questions::from([(who.clone(), probes.clone().into())])),
    });
    read.await.ok()?
}

fn without(said: &[u8], content: &[u8]) -> Vec<u8> {
    let (lower, content) = (said.to_ascii_lowercase(), content.to_ascii_lowercase());
    let mut plain = lower.clone();
    HARMLESS.find_iter(said).for_each(|found| plain[found.range()].fill(b' '));
    let tokens: Vec<Range<usize>> = TOKEN.find_iter(&plain).map(|found| found.range()).collect();
    let quoted = Quoted::find(tokens.iter().map(|token| &lower[token.clone()]), &content);
    let mut hidden: Vec<Range<usize>> = Vec::new();
    let is_mark = |at: usize| plain[at].is_ascii_punctuation() && quoted.bytes[plain[at] as usize];
    for mut span in tokens.into_iter().filter(|token| quoted.has(&lower[token.clone()])) {
        // A password's punctuation is part of it.
        span.start -= (0..span.start).rev().take_while(|&at| is_mark(at)).count();
        span.end += (span.end..said.len()).take_while(|&at| is_mark(at)).count();
        let is_blank = |gap: &[u8]| gap.iter().all(|&byte| byte == b' ');
        match hidden.last_mut() {
            Some(last) if said.get(last.end..span.start).is_none_or(is_blank) => {
                last.end = span.end
            }
            _ => hidden.push(span),
        }
    }
    let (mut rest, mut next) = (Vec::new(), 0);
    for span in hidden {
        rest.extend([&said[next..span.start], HIDDEN].concat());
        next = span.end;
    }
    [&rest, &said[next..]].concat()
}

/// Which parts of some output a file has. The output is short, and the file may not be.
struct Quoted<'a> {
    parts: HashMap<&'a [u8], bool>,
    bytes: [bool; 256],
}

impl<'a> Quoted<'a> {
    fn find(tokens: impl Iterator<Item = &'a [u8]>, content: &[u8]) -> Quoted<'a> {
        let mut parts: HashMap<&[u8], bool> =
            tokens.flat_map(Quoted::parts).map(|part| (part, false)).collect();
        let words = TOKEN.find_iter(content).map(|found| found.as_bytes());
        for word in words {
            let whole = Some(word).filter(|word| !word[0].is_ascii_punctuation());
            let pieces = (SHORTEST_PART..=LONGEST_PART).flat_map(|length| word.windows(length));
            for part in pieces.chain(whole) {
                parts.get_mut(part).into_iter().for_each(|is_found| *is_found = true);
            }
        }
        let mut bytes = [false; 256];
        content.iter().for_each(|&byte| bytes[byte as usize] = true);
        Quoted { parts, bytes }
    }

    fn parts(token: &[u8]) -> impl Iterator<Item = &[u8]> {
        token.windows(token.len().min(LONGEST_PART))
    }

    fn has(&self, token: &[u8]) -> bool {
        Quoted::parts(token).any(|part| self.parts[part])
    }
}

#[test]
fn a_checkers_own_words_and_places_stay() {
    let content = b"etc 3\npassword = 'p@ss-W0rd!'\nkey: hunter2hunter2\npin=#$%^\n";
    for (said, shown) in [
        ("/etc/.plan-a1-0.tmp:3:7: syntax error", "/etc/.plan-a1-0.tmp:3:7: syntax error"),
        ("bad value p@ss-w0rd! on line 3", "bad value [hidden] on line 3"),
        ("near \"...ter2hun...\"", "near \"...[hidden]...\""),
        (r"got \nhunter2hunter2, #$%^", r"got \[hidden], [hidden]"),
        ("key: hunter2hunter2\npin=[secret pin]", "[hidden]\n[hidden][secret pin]"),
    ] {
        assert_eq!(String::from_utf8(without(said.as_bytes(), content)).unwrap(), shown);
    }
}
