//! While planning: what a deploy looked after and no longer declares, and what is to become of that.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use plan_core::{Diagnostic, Digest, Map, Marker, Reason, Record, Step, Target, Value};
use plan_inventory::HostId;
use plan_ops::journal::{
    Answer, Basis, Declared, Dropped, Fate, Ledger, Leftovers, Obstacle, Owned, Remark, admit,
    leftovers, too_large_to_keep,
};
use plan_ops::model::Thing;
use plan_ops::simulate::Prediction;
use serde::{Deserialize, Serialize};

use super::bookkeeper::made_in_trees;
use super::format::whole_lines;
use super::place::{Journal, State};
use super::scripts::LARGEST_COPY;
use crate::evaluate::{Evaluation, Fleet, Hints};
use crate::plan::log::{Encoded, Question};
use crate::{HostPlan, Message, Program, Session};

/// A longer answer is kept only as a sum.
const LONGEST_ANSWER: usize = 256;
const SECTION: &str = "Dropped from the deploy";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnDropped {
    #[default]
    List,
    Prune,
    LetGo,
}

/// What an apply needs to bring the ledger up to date. Saved plans hold it.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ownership {
    pub basis: Basis,
    /// How many of the host's last steps are `--prune`'s.
    pub pruning: usize,
    /// What comes off the ledger with no step.
    pub released: Vec<Thing>,
    /// The ledger must be written even if nothing changes.
    pub is_outdated: bool,
}

impl Ownership {
    /// Without the answers that could quote a host.
    pub fn for_saving(&self) -> Ownership {
        let mut saved = self.clone();
        saved.basis.answers.values_mut().for_each(|it| drop(it.value.take_if(|it| !is_bare(it))));
        saved
    }
}

fn is_bare(value: &Value) -> bool {
    matches!(value, Value::Null | Value::Bool(_))
}

pub fn question_key(question: &Question) -> String {
    Digest::of(&question.call).short()
}

pub fn answer_of(Encoded(bytes): &Encoded) -> Answer {
    let [first, second, ..] = Digest::of(bytes).0;
    Answer { sum: u16::from_be_bytes([first, second]), value: None }
}

/// Has each pending row say whether the host has changed or the deploy, and what no undo will bring back.
pub fn note_origins(journal: &Journal, predictions: &mut [Prediction]) {
    let (ledger, mut seen) =
        (journal.ledger().ok().filter(|_| journal.has_ledger()), BTreeSet::new());
    for prediction in predictions.iter_mut().filter(|it| it.forecast.is_pending()) {
        let mut notes = ledger.map(|it| it.origin(prediction, &mut seen)).unwrap_or_default();
        notes.extend(too_large_to_keep(prediction, LARGEST_COPY));
        prediction.forecast.add_reasons(notes.into_iter().map(Reason::from));
    }
}

pub struct Reviewer<'a> {
    pub program: &'a Arc<Program>,
    pub fleet: &'a Arc<Fleet>,
    pub id: HostId,
    pub journal: &'a Journal,
    pub on_dropped: OnDropped,
    pub session: &'a mut Option<Box<Session>>,
    /// What `will-change` answered.
    pub guessed: &'a [(String, bool)],
}

impl Reviewer<'_> {
    fn session(&mut self) -> &mut Session {
        self.session.as_deref_mut().expect("a journal is found through a session")
    }

    /// Gives the host its ownership and remarks, and under `--prune` more steps. Without `predictions`
    /// for all of its steps, nothing counts as dropped.
    pub async fn review(
        mut self,
        host: &mut HostPlan,
        predictions: Option<&[Prediction]>,
    ) -> Result<(), Diagnostic> {
        if self.journal.state == State::ReadOnly {
            return Ok(());
        }
        let ledger = match self.journal.ledger() {
            Ok(ledger) => ledger,
            Err(error) => {
                host.messages.push(Message::warning(error.note("so nothing is listed as dropped")));
                return Ok(());
            }
        };
        if self.journal.has_roots_things && self.program.filter.is_empty() {
            let warning = Diagnostic::new(
                "no step becomes root, so what this deploy made as root is not listed",
            )
            .hint("keep one step that does until the rest is pruned or let go");
            host.messages.push(Message::warning(warning));
        }
        let mut ownership = Ownership { basis: self.basis(host), ..Ownership::default() };
        if let Some(predictions) = predictions {
            ownership.is_outdated = ledger.lacks(predictions, &ownership.basis);
            let is_whole = self.program.filter.is_empty()
                && host.steps.iter().all(|it| *it.target() != Target::Later);
            if is_whole && !ledger.things.is_empty() {
                self.review_dropped(host, predictions, ledger, &mut ownership).await?;
            } else if !is_whole && self.on_dropped != OnDropped::List {
                let warning =
                    "nothing counts as dropped while a `later` block has yet to decide its steps";
                host.messages.push(Message::warning(
                    Diagnostic::new(warning).hint("apply first, and then try again"),
                ));
            }
        }
        host.ownership = Some(ownership.into());
        Ok(())
    }

    fn basis(&mut self, host: &HostPlan) -> Basis {
        let (is_root, site) = (self.journal.keeper.is_root, &self.fleet.site);
        let folder = (!site.source.is_named)
            .then(|| Digest::of(site.root.as_os_str().as_encoded_bytes()).short());
        let later = host.steps.iter().filter(|it| it.record.marker() == Some(Marker::Later));
        let blocks = later.enumerate().map(|(number, _)| (format!("later {number}"), true));
        let flags = blocks.chain(self.guessed.iter().cloned());
        let mut answers = BTreeMap::from_iter(
            flags.map(|(key, flag)| (key, Answer { sum: flag.into(), value: Some(flag.into()) })),
        );
        let (mask, mut ambiguous) = (&self.session().mask, Vec::new());
        for (question, encoded) in
            host.log.readings.iter().filter_map(|it| Some((&it.question, it.value.as_ref()?)))
        {
            let value = (encoded.0.len() <= LONGEST_ANSWER && !mask.bytes(&mut encoded.0.to_vec()))
                .then(|| encoded.value());
            // It may have been read as another user, and only root's journal is closed to all.
            let value = value.filter(|value| is_root || is_bare(value));
            let (key, answer) = (question_key(question), Answer { value, ..answer_of(encoded) });
            let sum = answer.sum;
            if answers.insert(key.clone(), answer).is_some_and(|earlier| earlier.sum != sum) {
                ambiguous.push(key);
            }
        }
        // One answer cannot stand for two, and without any the things that may rest on it are kept.
        answers.retain(|key, _| !ambiguous.contains(key));
        Basis { answers, folder }
    }

    async fn review_dropped(
        &mut self,
        host: &mut HostPlan,
        predictions: &[Prediction],
        ledger: &Ledger,
        ownership: &mut Ownership,
    ) -> Result<(), Diagnostic> {
        let declared = Declared::of(&host.steps, predictions);
        let undeclared = ledger.things.values().filter(|owned| !declared.covers(owned));
        let things =
            self.surely_dropped(host, undeclared.collect(), ledger, &ownership.basis).await;
        if things.is_empty() {
            return Ok(());
        }
        let (journal, store) = (self.journal, self.program.store().clone());
        let shared = others_things(journal, self.session()).await?;
        let in_trees = match things.iter().any(|it| it.is_tree) {
            true => made_in_trees(journal, self.session()).await?,
            false => BTreeMap::new(),
        };
        let dropped = Dropped {
            ledger,
            things: &things,
            in_trees: &in_trees,
            shared: &shared,
            declared: &declared,
            steps: &host.steps,
        };
        let mut found: Leftovers = self
            .session()
            .settle_with(&store, |context| leftovers(context, &journal.keeper, &dropped))
            .await??;
        let heading = Record::of_marker(Marker::Section, Some(SECTION.into()), Map::new());
        let earlier = [&host.steps[..], &[Step::new(heading.into(), Arc::default())]].concat();
        let admitted = self
            .session()
            .settle_with(&store, |context| admit(context, &earlier, &found.proposals))
            .await?;
        found.settle(&admitted);
        for owned @ Owned { thing, .. } in things.iter().copied() {
            let fate = found.fates.remove(thing).map(|fate| match (fate, self.on_dropped) {
                (Fate::Removable, OnDropped::Prune) => Fate::Pruned,
                (Fate::PartlyRemovable, OnDropped::Prune) => Fate::PartlyPruned,
                (_, OnDropped::LetGo)
                | (Fate::Unmanaged | Fate::Kept(Obstacle::Shared), OnDropped::Prune) => Fate::LetGo,
                (fate, _) => fate,
            });
            ownership
                .released
                .extend(matches!(fate, None | Some(Fate::LetGo)).then(|| thing.clone()));
            host.remarks.extend(fate.map(|fate| Remark::Dropped { what: owned.shown(), fate }));
        }
        ownership.is_outdated |= !ownership.released.is_empty();
        if host
            .remarks
            .iter()
            .any(|it| matches!(it, Remark::Dropped { fate: Fate::Pruned | Fate::PartlyPruned, .. }))
        {
            ownership.pruning = admitted.steps.len() - host.steps.len();
            host.steps = admitted.steps;
        }
        Ok(())
    }

    /// A step may be missing only because the deploy has had other answers. So it is run again with
    /// those that it had then, and a thing is dropped only if that too leaves it out.
    async fn surely_dropped<'l>(
        &mut self,
        host: &HostPlan,
        undeclared: Vec<&'l Owned>,
        ledger: &Ledger,
        now: &Basis,
    ) -> Vec<&'l Owned> {
        let (mut dropped, mut then_declared) = (Vec::new(), BTreeMap::new());
        for owned in undeclared {
            let then = owned.basis.as_ref().and_then(|key| ledger.bases.get(key));
            let is_dropped = match then {
                None => now.answers.is_empty() && now.folder.is_none(),
                Some(then) if then.folder != now.folder => false,
                Some(then) if now.agrees_with(then) => true,
                Some(then) => {
                    if !then_declared.contains_key(&owned.basis) {
                        then_declared.insert(&owned.basis, self.declared_given(host, then).await);
                    }
                    then_declared[&owned.basis]
                        .as_ref()
                        .is_some_and(|it: &Declared| !it.covers(owned))
                }
            };
            dropped.extend(is_dropped.then_some(owned));
        }
        dropped
    }

    /// `None` if the deploy does not get to its end with these answers.
    async fn declared_given(&mut self, host: &HostPlan, basis: &Basis) -> Option<Declared> {
        let blank = HostPlan {
            name: host.name.clone(),
            access: host.access.clone(),
            ..HostPlan::default()
        };
        let hints = Hints { assumed: Some(basis.clone().into()), ..Hints::default() };
        let mut evaluation = Evaluation::for_planning(
            self.program.clone(),
            self.fleet.clone(),
            self.id,
            blank,
            hints,
        );
        evaluation.session = self.session.take();
        let (Evaluation { session, host, findings, .. }, result) = evaluation.run().await;
        *self.session = session;
        let blocks =
            host.steps.iter().filter(|it| it.record.marker() == Some(Marker::Later)).count();
        let has_new_block =
            blocks > 0 && !basis.answers.contains_key(&format!("later {}", blocks - 1));
        let is_whole = result.is_ok()
            && findings.must_defer.is_none()
            && !findings.lacked_answer
            && !has_new_block;
        is_whole.then(|| Declared::of(&host.steps, &[]))
    }
}

async fn others_things(journal: &Journal, session: &mut Session) -> Result<Declared, Diagnostic> {
    #[derive(Deserialize)]
    struct Other {
        things: Vec<Held>,
    }
    #[derive(Deserialize)]
    struct Held {
        thing: Thing,
        #[serde(default)]
        is_tree: bool,
    }
    let own = &journal.ledger_name;
    let script = format!(
        "for f in ledgers/*; do case $f in *.* | */{own}) ;; *) cat \"$f\" || exit ;; esac; done"
    );
    let text = journal.read(session, "other ledgers", &script).await?;
    let others: Result<Vec<Other>, _> = whole_lines(&text).map(serde_json::from_slice).collect();
    let others = others.map_err(|error| {
        Diagnostic::new(format!("cannot read {}/ledgers: {error}", journal.folder))
    })?;
    let mut all = Declared::default();
    others.iter().flat_map(|it| &it.things).for_each(|it| all.add_held(&it.thing, it.is_tree));
    Ok(all)
}
