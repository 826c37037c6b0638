//! The bytes that a step gives a file.
//!
//! Every step keeps what it would write. For an edit that is the version before and the way from
//! there, or a hundred edits would hold a hundred copies of the file.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use plan_core::Digest;

use crate::Blobs;

/// Makes a version from the one before, and always the same one.
pub type Repeat = Box<dyn Fn(&[u8]) -> Arc<[u8]> + Send + Sync>;

/// A change within this many bytes is kept as it is. That is smaller than a compiled pattern, and
/// quicker than a search.
const LARGEST_SPLICE: usize = 16 << 10;

#[derive(Clone)]
pub struct Bytes(Form);

#[derive(Clone)]
enum Form {
    Whole(Arc<[u8]>),
    Edited(Arc<Version>),
}

struct Version {
    /// `None` only while it is dropped.
    before: Option<Bytes>,
    repeat: Repeat,
    length: usize,
    number: u64,
    history: History,
}

/// What the versions of one file share.
#[derive(Clone, Default)]
pub(crate) struct History(Arc<Mutex<Recent>>);

#[derive(Default)]
struct Recent {
    versions: u64,
    /// The two that were used last, by number. Steps go through the versions in order, and go back
    /// by one after a step that may not act.
    kept: [Option<(u64, Arc<[u8]>)>; 2],
    /// The project's file that was last put there and edited.
    blob: Option<(Digest, Arc<[u8]>)>,
}

impl Recent {
    fn get(&mut self, number: u64) -> Option<Arc<[u8]>> {
        let index = self.kept.iter().position(|it| it.as_ref().is_some_and(|it| it.0 == number))?;
        self.kept.swap(0, index);
        self.kept[0].as_ref().map(|(_, bytes)| bytes.clone())
    }

    fn keep(&mut self, number: u64, bytes: Arc<[u8]>) {
        self.kept = [Some((number, bytes)), self.kept[0].take()];
    }
}

impl History {
    fn recent(&self) -> MutexGuard<'_, Recent> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// One copy for all the edits that start from it.
    pub fn blob(&self, digest: Digest, blobs: &dyn Blobs) -> Option<Bytes> {
        let blob = &mut self.recent().blob;
        if blob.as_ref().is_none_or(|(kept, _)| *kept != digest) {
            *blob = Some((digest, blobs.read(digest).ok()?));
        }
        blob.as_ref().map(|(_, bytes)| bytes.clone().into())
    }

    /// `new` as a version that follows `before`, unless nothing smaller can stand for it.
    pub fn follow(&self, before: Bytes, new: Bytes, repeat: Option<Repeat>) -> Bytes {
        let Form::Whole(bytes) = &new.0 else { return new };
        let Some(repeat) = splice(&before.read(), bytes).or(repeat) else { return new };
        let mut recent = self.recent();
        recent.versions += 1;
        let (number, history) = (recent.versions, self.clone());
        recent.keep(number, bytes.clone());
        let version = Version { before: Some(before), repeat, length: new.len(), number, history };
        Bytes(Form::Edited(Arc::new(version)))
    }
}

fn splice(old: &[u8], new: &[u8]) -> Option<Repeat> {
    const CHUNK: usize = 256;
    let equal = |(old, new): &(&[u8], &[u8])| old == new;
    let length = |(old, _): (&[u8], &[u8])| old.len();
    let head: usize = old.chunks(CHUNK).zip(new.chunks(CHUNK)).take_while(equal).map(length).sum();
    let tails = old[head..].rchunks(CHUNK).zip(new[head..].rchunks(CHUNK));
    let tail: usize = tails.take_while(equal).map(length).sum();
    let middle = Some(&new[head..new.len() - tail]).filter(|it| it.len() <= LARGEST_SPLICE)?;
    let middle = middle.to_vec();
    Some(Box::new(move |old| [&old[..head], &middle, &old[old.len() - tail..]].concat().into()))
}

impl Bytes {
    pub fn len(&self) -> usize {
        match &self.0 {
            Form::Whole(bytes) => bytes.len(),
            Form::Edited(version) => version.length,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Cheap in the order of the steps. Going back repeats all the edits before.
    pub fn read(&self) -> Arc<[u8]> {
        let (mut missing, mut next) = (Vec::new(), self);
        let mut bytes = loop {
            let version = match &next.0 {
                Form::Whole(bytes) => break bytes.clone(),
                Form::Edited(version) => version,
            };
            if let Some(bytes) = version.history.recent().get(version.number) {
                break bytes;
            }
            missing.push(version);
            next = version.before.as_ref().expect("it is not being dropped");
        };
        for version in missing.into_iter().rev() {
            bytes = (version.repeat)(&bytes);
            version.history.recent().keep(version.number, bytes.clone());
        }
        bytes
    }
}

impl From<Arc<[u8]>> for Bytes {
    fn from(bytes: Arc<[u8]>) -> Bytes {
        Bytes(Form::Whole(bytes))
    }
}

impl PartialEq for Bytes {
    fn eq(&self, other: &Bytes) -> bool {
        match (&self.0, &other.0) {
            (Form::Edited(one), Form::Edited(other)) if Arc::ptr_eq(one, other) => true,
            _ => self.len() == other.len() && self.read() == other.read(),
        }
    }
}

impl Eq for Bytes {}

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.len())
    }
}

/// By a loop, since a chain can be longer than the stack is deep.
impl Drop for Version {
    fn drop(&mut self) {
        let mut before = self.before.take();
        while let Some(Bytes(Form::Edited(version))) = before {
            before = Arc::into_inner(version).and_then(|mut version| version.before.take());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn whole(bytes: &[u8]) -> Bytes {
        Arc::<[u8]>::from(bytes).into()
    }

    #[test]
    fn every_version_reads_as_it_was_written_in_any_order() {
        type Edit = fn(&[u8]) -> Vec<u8>;
        let edits: [Edit; 6] = [
            |old| [old, b"end"].concat(),
            |old| [b"start", old].concat(),
            |old| old.iter().map(|byte| byte.wrapping_add(1)).collect(),
            |old| [&old[..700], &old[1500..]].concat(),
            |old| old.to_vec(),
            |old| old[..old.len() - 512].to_vec(),
        ];
        for period in [1, 251] {
            let first: Vec<u8> = (0..40_000).map(|index| (index % period) as u8).collect();
            let (history, mut versions) = (History::default(), vec![(whole(&first), first)]);
            for edit in edits.into_iter().cycle().take(18) {
                let (before, old) = versions.last().unwrap();
                let new = edit(old);
                let repeat: Repeat = Box::new(move |old| edit(old).into());
                let version = history.follow(before.clone(), whole(&new), Some(repeat));
                versions.push((version, new));
            }
            for (version, expected) in versions.iter().rev().chain(&versions) {
                assert!(version.len() == expected.len() && *version.read() == **expected);
            }
        }
    }

    #[test]
    fn a_long_chain_is_read_and_dropped_without_recursion() {
        let history = History::default();
        let next = |before, _| history.follow(before, whole(b"x"), None);
        let last = (0..100_000).fold(whole(b""), next);
        history.recent().kept = Default::default();
        assert_eq!(*last.read(), *b"x");
    }
}
