//! Names the notes of owed steps, and matches those found on a host to the deploy's steps.
//!
//! A note is `owed.KEY.ID.N`. KEY stands for the step's kind, subject and module, and decides whether it
//! matches. ID and N only choose among several steps that do: a restart and a reload of one service.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use plan_core::{Condition, Diagnostic, Digest, Entry};
use plan_ops::catalogue;

#[derive(Default)]
pub struct Owed {
    /// The note that stands for each step that waits on a change.
    pub names: BTreeMap<usize, String>,
    /// The notes of earlier runs, by the step that they fire.
    pub inherited: BTreeMap<usize, Vec<String>>,
    /// With their labels.
    pub unmatched: Vec<(String, String)>,
}

fn key(entry: &Entry) -> String {
    let subject = catalogue::decode(&entry.record)
        .map(|(operation, _)| operation.subject())
        .unwrap_or_default();
    // So that no module's step can stand in for one that the deploy is owed.
    let origin =
        entry.origin.as_ref().map(|origin| format!("\0{}", origin.label())).unwrap_or_default();
    Digest::of(format!("{}\0{subject}{origin}", entry.record.kind()).as_bytes()).short()
}

impl Owed {
    pub fn new(entries: &[Entry], notes: &[(String, String)]) -> Owed {
        let mut owed = Owed::default();
        let mut repeats: HashMap<String, u32> = HashMap::new();
        for (position, entry) in entries.iter().enumerate() {
            if entry.triggers(entries).next().is_some() {
                let stem = format!("owed.{}.{:.16}", key(entry), entry.record.id().to_string());
                let count =
                    repeats.entry(stem.clone()).and_modify(|count| *count += 1).or_default();
                owed.names.insert(position, format!("{stem}.{count}"));
            }
        }
        for (name, label) in notes {
            let wanted = name.split('.').nth(1).unwrap_or_default();
            let waiting = |matches: &dyn Fn(&str) -> bool| {
                owed.names.iter().rfind(|(_, own)| matches(own)).map(|(at, _)| *at)
            };
            let position = waiting(&|own| own == name)
                .or_else(|| waiting(&|own| own.split('.').nth(1) == Some(wanted)))
                .or_else(|| {
                    entries
                        .iter()
                        .rposition(|entry| !entry.record.is_section() && key(entry) == wanted)
                });
            match position {
                Some(position) => owed.inherited.entry(position).or_default().push(name.clone()),
                None => owed.unmatched.push((name.clone(), label.clone())),
            }
        }
        owed
    }

    pub fn positions(&self) -> BTreeSet<usize> {
        self.inherited.keys().copied().collect()
    }

    pub fn warnings(&self, entries: &[Entry]) -> impl Iterator<Item = Diagnostic> {
        let inherited = self.inherited.keys().map(|&position| &entries[position]);
        let passed_on = inherited.filter(|entry| entry.when.as_deref() == Some(&Condition::NEVER)).map(|entry| {
            let label = entry.record.label();
            Diagnostic::new(format!("an earlier run left \"{label}\" owed here, but it runs once, and falls to another host"))
                .at(&entry.source)
                .hint("apply with `--limit` for this host alone to run it")
        });
        passed_on.chain(self.unmatched.iter().map(|(_, label)| {
            Diagnostic::new(format!(
                "an earlier run left \"{label}\" owed, but this deploy has no such step"
            ))
            .hint(
                "do it by hand if it matters, then clear the note with `plan apply --forget-owed`",
            )
        }))
    }
}
