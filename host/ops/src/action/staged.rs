//! The safe write for many small files, with a few processes for each folder and none for a file.
//!
//! The shell prints them into a private folder beside their targets, where they get their owner and
//! mode. The targets are then checked for drift, and one `mv` renames a folder's files into place.

use std::fmt::Write as _;

use plan_core::shell::{self, quote, quote_all};
use plan_core::{Diagnostic, Digest};

use super::{Expect, Write, chmod};
use crate::Blobs;

/// Takes the private folders as `"$@"`. `$n` is the file at hand, which a failure prints.
///
/// Whoever owns the folder above could swap a private one for a link, so each is entered, checked,
/// and then reached only by relative paths. BusyBox's `mkdir -m` drops an inherited setgid bit.
const BEGIN: &str = r#"n=0; trap 'echo "$n"; cd /; rm -rf "$@"' EXIT; trap 'exit 1' HUP INT PIPE TERM
enter() {
  cd -P "$1"; [ "$PWD" = "$1" ] && [ -O . ] || { echo "$1 was replaced" >&2; exit 1; }
  [ ! -g .. ] || [ -g . ] || chmod g+s .
}
umask 077; set -C; mkdir -m 700 "$@"
"#;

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
        let private =
            folders.iter().map(|files| files[0].1.write.path.parent().join(&self.staging));
        let mut script = format!("{{ set -- {}\n{BEGIN}", quote_all(private));
        for (place, files) in (1..).zip(&folders) {
            let _ = writeln!(script, "n={}; enter \"${{{place}}}\"", files[0].0);
            for (number, file) in *files {
                let content = shell::print(&blobs.read(file.digest)?);
                let _ = writeln!(script, "n={number}; {content} > {}", file.word("./"));
            }
            script += &attributes(files);
        }
        script += &self.check_replaced();
        for (place, files) in (1..).zip(&folders) {
            let _ = writeln!(script, "n={}; enter \"${{{place}}}\"", files[0].0);
            let new = files.iter().filter(|(_, file)| matches!(file.write.expect, Expect::Absent));
            script.extend(new.map(|(number, file)| file.check(*number)));
            let names: Vec<String> = files.iter().map(|(_, file)| file.word("./")).collect();
            let _ = writeln!(script, "n={}; mv -f {} ..", files[0].0, names.join(" "));
        }
        Ok(script + "}\n")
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
    /// Its name after `prefix`, as one shell word.
    fn word(&self, prefix: &str) -> String {
        let name = self.write.path.components().next_back().unwrap_or_default();
        quote([prefix.as_bytes(), name].concat())
    }

    fn check(&self, number: usize) -> String {
        format!("n={number}; {}", self.write.expect.check(&self.write.path))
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
        let _ = writeln!(script, "{carry} {} . 2>/dev/null || :", words.join(" "));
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
