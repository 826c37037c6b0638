//! Random paths, steps and trees.

use std::path::Path;

use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{Rng, SeedableRng};

use super::action::{Action, Given, Step};
use super::reference::{State, Tree, paths_below};
use super::source::Sources;

pub const NAMES: [&[u8]; 4] = [b"a", b"b c", b"-'$(x)\n", b"\xff*\\"];
pub const PLAIN_NAMES: [&[u8]; 4] = [b"a", b"b c", b"-'$(x)", b".d"];
const CONTENTS: [&[u8]; 5] = [b"", b"one\n", b"one\ntwo\n", b"two\nthree", b"\0\xfe%s\none\n"];
const WORDS: [&str; 3] = ["one", "two", "three"];
/// Those from the seventh on have bits that only root is sure to keep.
const FILE_MODES: [&str; 10] =
    ["600", "644", "755", "a+x", "u=rwX,go=", "g+w,o-r", "4755", "2750", "u+s", "6711"];
const FOLDER_MODES: [&str; 7] = ["700", "755", "2775", "1777", "u=rwx,g=rxs,o=", "go-w,+t", "g-s"];

/// What the test may do on this run.
#[derive(Clone, Copy)]
pub struct Reach {
    pub has_owners: bool,
    pub has_acls: bool,
    pub has_mounts: bool,
}

#[derive(Clone)]
pub struct Draw {
    pub random: StdRng,
    reach: Reach,
    names: &'static [&'static [u8]],
    /// Reused often, so that steps meet.
    paths: Vec<Vec<u8>>,
}

impl Draw {
    pub fn new(seed: u64, reach: Reach) -> Draw {
        Draw { random: StdRng::seed_from_u64(seed), reach, names: &NAMES, paths: Vec::new() }
    }

    pub fn start_over(&mut self, names: &'static [&'static [u8]]) {
        (self.names, self.paths) = (names, Vec::new());
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items.choose(&mut self.random).unwrap().clone()
    }

    pub fn chance(&mut self, of: f64) -> bool {
        self.random.random_bool(of)
    }

    fn path(&mut self) -> Vec<u8> {
        if self.paths.is_empty() || self.chance(0.35) {
            let depth = self.pick(&[1, 1, 2, 2, 3]);
            let names: Vec<&[u8]> = (0..depth).map(|_| self.pick(self.names)).collect();
            // Its folders too, so that steps act on what holds others' files.
            self.paths.extend([names[..1].join(&b'/'), names.join(&b'/'), names.join(&b'/')]);
        }
        self.paths.choose(&mut self.random).unwrap().clone()
    }

    fn owner(&mut self) -> Option<u32> {
        (self.reach.has_owners && self.chance(0.15)).then(|| self.pick(&[0, 4321, 4321, 4322]))
    }

    fn given(&mut self, modes: &[&'static str]) -> Given {
        let mode = self.chance(0.6).then(|| self.pick(modes));
        Given { user: self.owner(), group: self.owner(), mode }
    }

    fn for_file(&mut self) -> Given {
        self.given(if self.reach.has_owners { &FILE_MODES } else { &FILE_MODES[..6] })
    }

    /// One that makes something.
    fn creation(&mut self) -> Action {
        let force = self.chance(0.2);
        match self.random.random_range(0..7) {
            0 => Action::File { given: self.for_file(), force },
            1 | 2 => {
                Action::Directory { given: self.given(&FOLDER_MODES), force, recursive: false }
            }
            3 => Action::Link { target: self.path(), force },
            _ => Action::Put { content: self.pick(&CONTENTS), given: self.for_file() },
        }
    }

    /// Links stay root's, since root does not write through another user's.
    pub fn step(&mut self, now: &State, sources: &Sources, project: &Path) -> Step {
        let action = match self.random.random_range(0..19) {
            0..=6 => self.creation(),
            7 | 8 => Action::Absent {
                kind: self.pick(&["file", "directory", "link"]),
                force: self.chance(0.2),
            },
            9..=11 => Action::Line { line: self.pick(&WORDS), present: self.chance(0.7) },
            12 => Action::Replace { find: self.pick(&WORDS), with: self.pick(&WORDS) },
            13 => Action::Block { name: self.pick(&['A', 'B']), present: self.chance(0.7) },
            14 => {
                let given = Given { user: None, ..self.given(&FOLDER_MODES) };
                Action::Directory { given, force: false, recursive: true }
            }
            15 | 16 => Action::Sync {
                source: self.pick(&sources.folders),
                group: self.owner(),
                delete: self.chance(0.5),
            },
            _ => {
                let source = self.pick(&sources.archives);
                let folder = if self.chance(0.5) { project } else { Path::new("") };
                Action::Unarchive {
                    archive: folder.join(&source.name),
                    source,
                    group: self.owner(),
                }
            }
        };
        let is_edit =
            matches!(action, Action::Put { .. } | Action::Line { .. } | Action::Replace { .. });
        let there = now.plain.iter().filter(|(_, what)| !is_edit || !what.ends_with("directory"));
        let path = match there.choose(&mut self.random) {
            Some((path, _)) if self.chance(0.45) => path.as_os_str().as_encoded_bytes().to_vec(),
            _ => self.path(),
        };
        Step { path, action, update_hard_links: self.chance(0.15) }
    }

    /// Makes what a host might have. The same draw makes the same tree.
    pub fn fill(&mut self, tree: &Tree) {
        if self.reach.has_acls && self.chance(0.1) {
            tree.set_acl(&tree.root, self.pick(&[0o775, 0o750]), true);
        }
        for _ in 0..self.random.random_range(0..9) {
            let step =
                Step { path: self.path(), action: self.creation(), update_hard_links: false };
            tree.apply(&step);
            if self.chance(0.25) {
                tree.hard_link(&step.path, &self.path());
            }
        }
        let mut paths = paths_below(&tree.root);
        paths.retain(|path| !path.is_symlink());
        for path in paths {
            if self.reach.has_acls && self.chance(0.2) {
                let is_default = path.is_dir() && self.chance(0.7);
                tree.set_acl(&path, self.pick(&[0o770, 0o775, 0o740]), is_default);
            }
            if self.reach.has_mounts && self.chance(0.07) {
                tree.mount(&path);
            }
        }
    }
}
