//! Brings a deploy's ledger up to date during an apply.

use std::collections::{BTreeMap, BTreeSet};

use plan_core::{Diagnostic, Marker, Step, block_end};
use plan_ops::HostPath;
use plan_ops::journal::{Declarer, Entry, Keeper, Ledger, PathChange, TreeLine};
use plan_ops::simulate::Prediction;

use super::format::{line, whole_lines};
use super::place::Journal;
use super::scripts;
use crate::{HostPlan, Session, Site};

pub struct Bookkeeper<'a> {
    host: &'a HostPlan,
    keeper: Keeper,
    ledger: Ledger,
    /// The key of what this run's deploy was told.
    basis: Option<String>,
    /// The positions of the steps that each one fires.
    fired: BTreeMap<usize, Vec<usize>>,
    in_later: BTreeSet<usize>,
    tree_lines: Vec<TreeLine>,
    /// The run that this one takes back.
    undoes: Option<&'a str>,
    /// Steps that the guard against lock-out may yet take back, by their positions.
    waiting: Vec<(usize, Prediction, Vec<PathChange>)>,
}

impl<'a> Bookkeeper<'a> {
    /// `None` for a plan that is no deploy's, unless it is an undo of one that has a ledger.
    pub fn new(
        journal: &Journal,
        site: &'a Site,
        host: &'a HostPlan,
        predictions: &[Prediction],
    ) -> Result<Option<Bookkeeper<'a>>, Diagnostic> {
        if host.ownership.is_none() && !journal.has_ledger() {
            return Ok(None);
        }
        let (mut ledger, steps) = (journal.ledger()?.clone(), &host.steps[..host.own_steps()]);
        let basis = host.ownership.as_ref().map(|ownership| {
            ownership.released.iter().for_each(|thing| drop(ledger.things.remove(thing)));
            ledger.add_basis(&ownership.basis)
        });
        let (mut fired, mut in_later): (BTreeMap<usize, Vec<usize>>, BTreeSet<usize>) =
            Default::default();
        for (position, step) in steps.iter().enumerate() {
            step.triggers(steps)
                .for_each(|trigger| fired.entry(trigger.step).or_default().push(position));
            if step.record.marker() == Some(Marker::Later) {
                in_later.extend(position..block_end(steps, position).unwrap_or(steps.len()));
            }
        }
        let keeper = journal.keeper.clone();
        let own = Bookkeeper {
            host,
            keeper,
            ledger: Ledger::default(),
            basis,
            fired,
            in_later,
            tree_lines: Vec::new(),
            undoes: site.source.undoes.as_deref(),
            waiting: Vec::new(),
        };
        for (position, (step, prediction)) in steps.iter().zip(predictions).enumerate() {
            own.declarer(position, step, prediction)
                .into_iter()
                .for_each(|it| ledger.declare(&it, prediction));
        }
        Ok(Some(Bookkeeper { ledger, ..own }))
    }

    /// `None` for a step that `plan` itself has added.
    fn declarer<'s>(
        &'s self,
        position: usize,
        step: &'s Step,
        prediction: &Prediction,
    ) -> Option<Declarer<'s>> {
        let (basis, planned) = (self.basis.as_deref()?, self.host.steps.len());
        if (self.host.own_steps()..planned).contains(&position) {
            return None;
        }
        // A handler's own handlers count too, as a reload after a check does.
        let (mut handlers, mut unvisited) = (BTreeSet::new(), vec![position]);
        while let Some(next) = unvisited.pop() {
            unvisited.extend(
                self.fired.get(&next).into_iter().flatten().filter(|it| handlers.insert(**it)),
            );
        }
        Some(Declarer {
            step,
            runs_as: self.keeper.runs_as(&prediction.privilege),
            basis: Some(basis).filter(|_| position < planned && !self.in_later.contains(&position)),
            handlers: handlers.into_iter().map(|at| &self.host.steps[at]).collect(),
        })
    }

    pub fn book(
        &mut self,
        position: usize,
        step: &Step,
        prediction: &Prediction,
        changes: &[PathChange],
    ) {
        let mut ledger = std::mem::take(&mut self.ledger);
        let lines =
            ledger.book(self.declarer(position, step, prediction).as_ref(), prediction, changes);
        self.tree_lines.extend(lines);
        self.undoes.into_iter().for_each(|run| ledger.regain(run, prediction, changes));
        self.ledger = ledger;
    }

    pub fn book_later(
        &mut self,
        position: usize,
        prediction: Prediction,
        changes: Vec<PathChange>,
    ) {
        self.waiting.push((position, prediction, changes));
    }

    /// Books those of [`Bookkeeper::book_later`] that have not failed after all.
    pub fn catch_up(&mut self, steps: &[Step], is_failed: impl Fn(usize) -> bool) {
        for (position, prediction, changes) in std::mem::take(&mut self.waiting) {
            if !is_failed(position) {
                self.book(position, &steps[position], &prediction, &changes);
            }
        }
    }

    /// Shell text for the journal's folder, which is empty if the ledger has not changed.
    pub async fn finish(
        mut self,
        run: &str,
        journal: &Journal,
        session: &mut Session,
    ) -> Result<String, Diagnostic> {
        const SLACK: usize = 1000;
        let (file, mut script) = (format!("ledgers/{}", journal.ledger_name), String::new());
        let (count, at_rewrite) = &mut self.ledger.tree_lines;
        if !self.tree_lines.is_empty() && *count > 2 * *at_rewrite + SLACK {
            let made = TreeLine::fold(
                read_tree_lines(journal, session).await?.into_iter().chain(self.tree_lines),
            );
            (*count, *at_rewrite) = (made.len(), made.len());
            let lines: String = made
                .into_iter()
                .map(|(path, entry)| line(&TreeLine(path, true, Some(entry))))
                .collect();
            script += &scripts::replace(&format!("{file}.trees"), &lines);
        } else if !self.tree_lines.is_empty() {
            *at_rewrite = if *count == 0 { self.tree_lines.len() } else { *at_rewrite };
            *count += self.tree_lines.len();
            script += &scripts::append(
                &format!("{file}.trees"),
                &self.tree_lines.iter().map(line).collect::<String>(),
            );
        }
        let released = self.host.ownership.as_ref().map_or(&[][..], |it| &it.released);
        self.ledger.note_removals(run, journal.ledger()?, released);
        self.ledger.tidy();
        let text = line(&self.ledger);
        if journal.is_ledger(&text) || !journal.has_ledger() && self.ledger.things.is_empty() {
            return Ok(String::new());
        }
        let has_roots = self.ledger.things.values().any(|it| it.runs_as.user == "root");
        // Whoever logs in as root always reads this journal.
        if self.keeper.is_root && !(has_roots && self.keeper.login == "root") {
            script += &scripts::sign_of_roots(&journal.ledger_name, has_roots);
        }
        Ok(format!("[ -d ledgers ] || mkdir ledgers\n{script}{}", scripts::replace(&file, &text)))
    }
}

async fn read_tree_lines(
    journal: &Journal,
    session: &mut Session,
) -> Result<Vec<TreeLine>, Diagnostic> {
    let file = format!("ledgers/{}.trees", journal.ledger_name);
    let text = journal.read(session, &file, &format!("[ ! -f {file} ] || cat {file}")).await?;
    let lines: Result<_, _> = whole_lines(&text).map(serde_json::from_slice).collect();
    lines
        .map_err(|error| Diagnostic::new(format!("cannot read {}/{file}: {error}", journal.folder)))
}

/// What the deploy has made inside trees, as it last left it.
pub async fn made_in_trees(
    journal: &Journal,
    session: &mut Session,
) -> Result<BTreeMap<HostPath, Entry>, Diagnostic> {
    Ok(TreeLine::fold(read_tree_lines(journal, session).await?))
}
