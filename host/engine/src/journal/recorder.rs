//! Writes one run into one host's journal.
//!
//! Each batch of steps is written down, and what it will replace is copied, in a script that travels
//! with it and runs first. How those steps ended goes with the next batch, or with the end of the run.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use plan_core::shell::quote;
use plan_core::{Diagnostic, Privilege, Step};
use plan_ops::HostPath;
use plan_ops::action::Action;
use plan_ops::journal::{After, Ended, PathChange, StepEntry, signature_script};
use plan_ops::simulate::Prediction;

use super::format::{self, End, FORMAT, Header, Line, RunOutcome, line};
use super::place::{Journal, State};
use super::scripts::{self, Copies, LARGEST_COPY, LONGEST_KEPT, MOST_RUNS, kibibytes};
use crate::connections::Mask;
use crate::host_state::RunIdentity;
use crate::plan::VERSION;
use crate::{Session, Site};

/// Keeps a command line within its limit.
const MOST_NAMES: usize = 400;
/// What a step leaves in a larger file is not copied for `plan history`, nor are more files of one step.
const LARGEST_SHOWN: u64 = 64 << 10;
const MOST_SHOWN: usize = 8;
/// So many bytes of steps may be missing from the size of a run that is killed.
const MOST_UNCOUNTED: usize = 256 << 10;

pub struct Recorder {
    pub journal: Journal,
    /// The end of its folder's name.
    name: String,
    /// Makes that folder if it is missing, and enters it.
    opening: String,
    /// The folder is there, and no step since can have taken it away.
    is_open: bool,
    /// The bytes of steps that its size lacks.
    uncounted: usize,
    began: SystemTime,
    entries: usize,
    copies: u32,
    /// The entries of the steps that changed something, with their positions.
    changed: Vec<(usize, usize)>,
    has_failed: bool,
    /// The entries whose steps have yet to end, by their position.
    open: BTreeMap<usize, Vec<Open>>,
    /// Lines for the next script.
    unsent: String,
    /// Shell text that signs what commands have filled. It runs before any other command can add to that.
    signing: String,
    /// The paths that earlier runs have put a secret in.
    secret: BTreeSet<HostPath>,
    /// The files that are copied again at the end, by the number of their first copy, with their sizes.
    shown: BTreeMap<(u32, HostPath), u64>,
}

struct Open {
    number: usize,
    prediction: Prediction,
    paths: Vec<PathChange>,
}

/// Whether it does more than look at the host.
fn changes_host(prediction: &Prediction) -> bool {
    prediction.actions().iter().any(|action| match action {
        Action::Get { .. } => false,
        Action::Run(run) => run.is_users || !action.may_change_nothing(),
        _ => true,
    })
}

impl Recorder {
    /// `unique` sets it apart from the run's other hosts on the machine. The error is only a warning.
    pub fn new(
        journal: Journal,
        run: &RunIdentity,
        site: &Site,
        host: &str,
        unique: &str,
    ) -> Result<Recorder, Diagnostic> {
        if journal.state == State::ReadOnly {
            let warning = format!(
                "this run is in no journal and cannot be undone, since {} cannot be written",
                journal.folder
            );
            return Err(Diagnostic::new(warning)
                .hint("the host's `plan_state_dir` can name another folder for it"));
        }
        let header = Header {
            format: FORMAT,
            id: run.name().to_owned(),
            began: format::time(run.began),
            user: run.user.clone(),
            machine: run.machine.clone(),
            login: journal.keeper.login.clone(),
            host: host.to_owned(),
            project: site.name.clone(),
            deploy: site.source.deploy.clone(),
            commit: site.source.commit.clone(),
            is_dirty: site.source.is_dirty,
            undoes: site.source.undoes.clone(),
            version: VERSION.to_owned(),
        };
        let name = format!("{}-{}-{unique}", seconds(run.began), run.id);
        let opening = format!("open_run {name} {}\n", quote(line(&header).trim_end()));
        let (open, unsent, signing, shown) = Default::default();
        let secret = journal.ledger().map(|it| it.secret_paths()).unwrap_or_default();
        Ok(Recorder {
            journal,
            name,
            opening,
            is_open: false,
            uncounted: 0,
            began: run.began,
            entries: 0,
            copies: 0,
            changed: Vec::new(),
            has_failed: false,
            open,
            unsent,
            signing,
            secret,
            shown,
        })
    }

    /// The script that must succeed before these steps run, and who runs it.
    pub fn before<'a>(
        &mut self,
        steps: &[Step],
        batch: impl Iterator<Item = (usize, &'a Prediction)>,
        for_host: Option<&str>,
        masks: &[&Mask],
    ) -> Option<(Privilege, String)> {
        let (first, mut copies) = (self.entries, CopyList::default());
        let (mut signing, mut has_command, mut may_move) = (String::new(), false, false);
        for (position, prediction) in batch.filter(|it| changes_host(it.1)) {
            let runs_as = self.journal.keeper.runs_as(&prediction.privilege);
            let mut entry = StepEntry::of(steps, position, prediction, runs_as);
            entry.for_host = for_host.map(String::from);
            entry.mask(|text| masks.iter().for_each(|mask| mask.text(text)));
            for change in entry.paths.iter_mut().filter(|it| it.needs_copy()) {
                change.copy = copies.add(&change.path, change.size, &mut self.copies);
            }
            entry.paths.iter_mut().for_each(|it| it.secret |= self.secret.contains(&it.path));
            has_command |= !entry.commands.is_empty();
            let is_on_the_way = |it: &PathChange| {
                let folder = &self.journal.folder;
                it.path == *folder || folder.below(&it.path).is_some()
            };
            may_move |= entry.paths.iter().any(|it| it.after == After::Absent || is_on_the_way(it));
            // No script comes between two steps of a batch.
            if entry.is_opaque {
                signing.clear();
            }
            signing += &self.signing_of(&entry);
            self.note_shown(&entry);
            let (number, paths) = (self.entries, entry.paths.clone());
            self.unsent += &line(&Line::Step(number, entry.into()));
            self.open.entry(position).or_default().push(Open {
                number,
                prediction: prediction.clone(),
                paths,
            });
            self.entries += 1;
        }
        if self.entries == first {
            return None;
        }
        let due = if has_command { std::mem::take(&mut self.signing) } else { String::new() };
        self.signing += &signing;
        let keeping = due + &scripts::keep(&copies.all);
        let was_open = std::mem::replace(&mut self.is_open, !has_command && !may_move);
        // Most batches of a first apply only make things, and each row of the plan may be one.
        let script = if was_open && keeping.is_empty() && self.uncounted < MOST_UNCOUNTED {
            self.uncounted += self.unsent.len();
            scripts::continuing(&self.journal.folder, &self.name, &std::mem::take(&mut self.unsent))
        } else {
            let script = self.opening.clone()
                + &keeping
                + &self.take_unsent()
                + &scripts::flush(&copies.all);
            scripts::writing(&self.journal.folder, &script)
        };
        Some((self.journal.keeper.privilege.clone(), script))
    }

    fn signing_of(&self, entry: &StepEntry) -> String {
        let filled = entry.paths.iter().enumerate().filter(|it| it.1.after == After::Filled);
        let sign = |(at, PathChange { path, .. }): (usize, &PathChange)| {
            // The signature is hex digits, spaces and a dash.
            let [start, end] =
                [format!(r#"{{"signature":[{},{at},""#, self.entries), r#""]}"#.to_owned()]
                    .map(quote);
            // An undo could keep no copy of a larger one, which may be all that is left of its source.
            let (signature, path) = (signature_script(path), path.quoted());
            format!(
                "! fits {path} || ! s=$({signature}) 2>/dev/null || printf '\\n%s%s%s\\n' {start} \"$s\" {end} >> steps\n"
            )
        };
        filled.map(sign).collect()
    }

    /// So that `plan history` has both sides of the diff, whatever becomes of the file.
    fn note_shown(&mut self, entry: &StepEntry) {
        let is_shown = |it: &&PathChange| {
            it.is_open_file() && it.size.is_some_and(|size| size <= LARGEST_SHOWN)
        };
        for change in entry
            .paths
            .iter()
            .filter(is_shown)
            .filter(|_| !entry.is_private && entry.paths.len() <= MOST_SHOWN)
        {
            self.shown.extend(
                change.copy.map(|copy| ((copy, change.path.clone()), change.size.unwrap_or(0))),
            );
        }
    }

    fn take_unsent(&mut self) -> String {
        let lines = std::mem::take(&mut self.unsent);
        format!(
            "{}echo $((used + {})) > size\n",
            scripts::append("steps", &lines),
            (lines.len() + std::mem::take(&mut self.uncounted)) >> 10
        )
    }

    /// The steps from `position` on did not start.
    pub fn not_run_from(&mut self, position: usize) {
        // It may be the script that opens the run that has failed.
        self.is_open = false;
        for (_, tries) in self.open.range_mut(position..) {
            self.unsent.extend(tries.pop().map(|it| line(&Line::Ended(it.number, Ended::NotRun))));
        }
    }

    /// Gives what the step did, if it has run to its end.
    pub fn conclude(
        &mut self,
        position: usize,
        ended: Ended,
    ) -> Option<(Prediction, Vec<PathChange>)> {
        let mut tries = self.open.remove(&position)?;
        self.unsent.extend(tries.iter().map(|it| line(&Line::Ended(it.number, ended))));
        self.has_failed |= ended == Ended::Failed;
        self.changed.extend(
            tries.last().filter(|_| ended == Ended::Changed).map(|it| (it.number, position)),
        );
        tries.pop().filter(|_| ended == Ended::Changed).map(|it| (it.prediction, it.paths))
    }

    /// For the steps that the guard against lock-out has taken back.
    pub fn fail_after_all(&mut self, is_failed: impl Fn(usize) -> bool) {
        let failed = self.changed.extract_if(.., |(_, position)| is_failed(*position));
        self.unsent.extend(failed.map(|(number, _)| line(&Line::Ended(number, Ended::Failed))));
    }

    /// As far as its own steps tell.
    pub fn outcome(&self) -> RunOutcome {
        if self.has_failed { RunOutcome::Failed } else { RunOutcome::Succeeded }
    }

    /// `ledger` is shell text for the journal's own folder.
    pub async fn close(
        mut self,
        session: &mut Session,
        outcome: RunOutcome,
        error: Option<String>,
        ledger: String,
    ) -> Result<(), Diagnostic> {
        let mut script = ledger;
        if self.entries > 0 {
            let end = End {
                ended: format::time(SystemTime::now()),
                outcome,
                changed: self.changed.len(),
                error,
            };
            let mut shown: BTreeMap<u32, Copies> = BTreeMap::new();
            for ((number, path), size) in std::mem::take(&mut self.shown) {
                let empty =
                    || Copies { name: format!("{number}.new"), paths: Vec::new(), size: Some(0) };
                let copies = shown.entry(number).or_insert_with(empty);
                copies.size = copies.size.map(|sum| sum + kibibytes(size));
                copies.paths.push(path);
            }
            let shown = scripts::keep(&Vec::from_iter(shown.into_values()));
            script += &[&self.opening.clone(), &shown, &self.take_unsent(), &self.signing]
                .map(String::as_str)
                .concat();
            script += &scripts::append("run", &line(&end));
            script += &format!("trim {} {MOST_RUNS}\n", seconds(self.began - LONGEST_KEPT));
        }
        if script.is_empty() { Ok(()) } else { self.journal.write(session, &script).await }
    }
}

fn seconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs()
}

/// Gathers one batch's copies by folder, so that one process makes many.
#[derive(Default)]
struct CopyList {
    all: Vec<Copies>,
    /// The number and the index of the group that each folder's next file joins.
    filling: BTreeMap<HostPath, (u32, usize)>,
    numbers: BTreeMap<HostPath, u32>,
}

impl CopyList {
    /// `size` is `None` for a tree. Gives the number of its folder in the run, unless it is too large.
    fn add(&mut self, path: &HostPath, size: Option<u64>, last: &mut u32) -> Option<u32> {
        if size.is_some_and(|size| size > LARGEST_COPY) {
            return None;
        }
        if let Some(&number) = self.numbers.get(path) {
            return Some(number);
        }
        let has_room = |Copies { paths, size, .. }: &Copies| {
            paths.len() < MOST_NAMES && *size < Some(LARGEST_COPY >> 10)
        };
        let joined = self
            .filling
            .get(&path.parent())
            .filter(|(_, at)| size.is_some() && has_room(&self.all[*at]));
        let (number, at) = joined.copied().unwrap_or_else(|| {
            *last += 1;
            self.all.push(Copies {
                name: last.to_string(),
                paths: Vec::new(),
                size: size.map(|_| 0),
            });
            (*last, self.all.len() - 1)
        });
        if let Some(size) = size {
            self.filling.insert(path.parent(), (number, at));
            self.all[at].size = self.all[at].size.map(|sum| sum + kibibytes(size));
        }
        self.all[at].paths.push(path.clone());
        self.numbers.insert(path.clone(), number);
        Some(number)
    }
}
