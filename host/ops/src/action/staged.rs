//! The safe write for many small files, with a few processes for each folder and none for a file.
//!
//! The shell prints them into a private folder beside their targets, where they are flushed and get
//! their owner and mode. The targets are then checked for drift, and one `mv` renames a folder's files into place.

use std::fmt::Write as _;

use plan_core::shell::{self, quote, quote_all};
use plan_core::{Diagnostic, Digest};

use super::attributes::{chmod, refuse_links};
use super::confine::{self, ENTER};
use super::{Expect, Write};
use crate::{Blobs, HostPath};

/// Takes the private folders as `"$@"`. `$n` is the file at hand, which a failure prints.
///
/// BusyBox's `mkdir -m` drops an inherited setgid bit.
const BEGIN: &str = r#"n=0; trap 'echo "$n"; cd /; rm -rf "$@"' EXIT; trap 'exit 1' HUP INT PIPE TERM
enter_own() {
  enter "$1"; [ -O . ] || { echo "$1 was replaced" >&2; exit 1; }
  [ ! -g .. ] || [ -g . ] || chmod g+s .
}
umask 077; set -C
"#;

/// Each file's own flush waits for the disk. From this many on, one flush of the filesystem that
/// holds them costs less, though it also takes along what others have written there.
const MANY_FILES: usize = 64;

pub struct File {
    pub write: Write,
    pub digest: Digest,
    pub size: u64,
}

pub struct Files {
    /// Those of one folder stand together.
    pub(super) files: Vec<File>,
    /// The name of the private folders.
    pub(super) staging: String,
}

impl Files {
    /// It holds their content, so it is made only when it is about to be sent.
    pub fn script(&self, blobs: &dyn Blobs) -> Result<String, Diagnostic> {
        let numbered: Vec<(usize, &File)> = self.files.iter().enumerate().collect();
        let folders: Vec<&[(usize, &File)]> = numbered
            .chunk_by(|(_, a), (_, b)| a.write.path.parent() == b.write.path.parent())
            .collect();
        let private: Vec<HostPath> = folders
            .iter()
            .map(|files| files[0].1.write.path.parent().join(&self.staging))
            .collect();
        let mut script = format!("{{ set -- {}\n{ENTER}{BEGIN}", quote_all(&private));
        let is_exposed = self.files.iter().any(|file| file.write.is_exposed);
        for group in confine::groups(&private, |path| path, is_exposed) {
            let _ = writeln!(script, "{}mkdir -m 700 {}", group.start, group.words);
        }
        let enter =
            |place: usize| format!("n={}; enter_own \"${{{}}}\"\n", folders[place][0].0, place + 1);
        for (place, files) in folders.iter().enumerate() {
            script += &enter(place);
            for (number, file) in *files {
                let content = shell::print(&blobs.read(file.digest)?);
                let _ = writeln!(script, "n={number}; {content} > {}", file.word("./"));
            }
        }
        script += &self.flush();
        for (place, files) in folders.iter().enumerate() {
            script += &(enter(place) + &attributes(files));
        }
        script += &self.check_replaced();
        for (place, files) in folders.iter().enumerate() {
            script += &enter(place);
            let new = files.iter().filter(|(_, file)| matches!(file.write.expect, Expect::Absent));
            script.extend(new.map(|(number, file)| file.check(*number)));
            let names: Vec<String> = files.iter().map(|(_, file)| file.word("./")).collect();
            let _ = writeln!(script, "n={}; mv -f {} ..", files[0].0, names.join(" "));
        }
        Ok(script + "}\n")
    }

    /// One process. A `sync` that is too old to know `-f` flushes everything.
    fn flush(&self) -> String {
        if self.files.len() >= MANY_FILES {
            return "n=0; sync -f \"$@\" || case $(sync --help 2>&1) in *-f*) exit 1;; *) sync;; esac\n".to_owned();
        }
        let draft = |file: &File| file.write.path.parent().join(&self.staging).join(file.name());
        format!("n=0; sync {}\n", quote_all(self.files.iter().map(draft)))
    }

    /// Two processes check them all. Only if that fails is each checked, to find which has drifted.
    fn check_replaced(&self) -> String {
        let (mut paths, mut states, mut sums, mut singly) =
            (Vec::new(), Vec::new(), Vec::new(), String::new());
        for (number, file) in self.files.iter().enumerate() {
            let Write { path, expect: Expect::File { digest, node }, .. } = &file.write else {
                continue;
            };
            let (user, group) = (node.user.word(), node.group.word());
            states.push(format!("{:x} {user} {group}", 0o100_000 | node.mode.0));
            let digest = digest.map(|digest| digest.to_string()).unwrap_or_default();
            sums.push([digest.as_bytes(), b"  ", path.bytes()].concat());
            paths.push(path);
            singly += &file.check(number);
        }
        if paths.is_empty() {
            return String::new();
        }
        let (paths, states, sums) =
            (quote_all(paths), quote(states.join("\n")), quote(sums.join(&b'\n')));
        format!(
            "[ \"$(stat -c '%f %u %g' {paths})\" = {states} ] && [ \"$(sha256sum {paths})\" = {sums} ] || {{\n{singly}}}\n"
        )
    }
}

impl File {
    fn name(&self) -> &[u8] {
        self.write.path.components().next_back().unwrap_or_default()
    }

    /// Its name after `prefix`, as one shell word.
    fn word(&self, prefix: &str) -> String {
        quote([prefix.as_bytes(), self.name()].concat())
    }

    fn check(&self, number: usize) -> String {
        format!("n={number}; {}", self.write.expect.check(&self.write.path.quoted()))
    }
}

/// In the order of the single write: the owner, what the old file carries over, and the mode.
fn attributes(files: &[(usize, &File)]) -> String {
    let files = || files.iter().map(|(_, file)| *file);
    let mut script = String::new();
    for (ownership, words) in grouped(files().map(|file| (&file.write.ownership, file.word("./"))))
    {
        script += &ownership.chown("", &words.join(" "));
    }
    for (carry, words) in
        grouped(files().filter_map(|file| Some((file.write.carry()?, file.word("../")))))
    {
        let _ = writeln!(script, "{carry} -P {} . 2>/dev/null || :", words.join(" "));
    }
    // Where an old file has become a link, a `cp` older than 8.32 copies that.
    if files().any(|file| file.write.carry().is_some()) {
        script += &refuse_links("./* ./.[!.]* ./..?*");
    }
    for (mode, words) in grouped(files().map(|file| (file.write.mode, file.word("./")))) {
        script += &chmod(mode, &words.join(" "));
    }
    script
}

/// The values of each key, in the order in which the keys first appear. There are few keys.
pub(super) fn grouped<K: PartialEq, V>(pairs: impl Iterator<Item = (K, V)>) -> Vec<(K, Vec<V>)> {
    let mut groups: Vec<(K, Vec<V>)> = Vec::new();
    for (key, value) in pairs {
        match groups.iter_mut().find(|(known, _)| *known == key) {
            Some((_, values)) => values.push(value),
            None => groups.push((key, vec![value])),
        }
    }
    groups
}
