//! For a deploy that decides by itself what waits for the apply: what planning knows, and what it does not.

use std::collections::BTreeSet;
use std::sync::Arc;

use plan_core::{Diagnostic, Test, Truth, Value};
use plan_ops::journal::step_key;
use plan_ops::model::Context;
use plan_ops::simulate::{FactRead, PendingChanges, Prediction, read_facts_in_model};

use super::{Evaluation, FactUse, Fleet, Mode, WantedAt};
use crate::check::whole;
use crate::connections::{Found, Freshness};
use crate::plan::log::{Encoded, Question};

/// Those that the model can answer after a step has changed them, and that a saved plan may hold.
const FORESEEABLE: [&str; 2] = ["files.entries", "files.stat"];

/// Apply does not read it again: each step that it rests on is checked for drift.
fn settled(value: Encoded) -> FactUse {
    let found = Arc::new(Found { value, read: FactRead::default() });
    FactUse { wanted_at: WantedAt::IfKnown, found, block: None }
}

impl Evaluation {
    /// Facts after the steps so far. `None` if none of those may change anything.
    pub(super) async fn foresee(
        &mut self,
        fleet: &Fleet,
        questions: &[Arc<Question>],
    ) -> Result<Option<Vec<FactUse>>, Diagnostic> {
        if self.caller.module.is_some() {
            return Err(Diagnostic::new("only a deploy can read a fact with `if_known`"));
        }
        let after = self.host.steps.len();
        let predictions = self.predictions(fleet).await?;
        let (is_whole, is_at_rest) =
            (predictions.len() == after, !predictions.iter().any(Prediction::may_change));
        let mut uses = Vec::from_iter(questions.iter().map(|_| settled(Encoded::unknown())));
        let Some((peers, session)) =
            fleet.peers.as_ref().zip(self.session.as_deref_mut()).filter(|_| is_whole)
        else {
            return Ok(Some(uses));
        };
        if is_at_rest {
            return Ok(None);
        }
        if questions.iter().any(|it| it.is_command()) {
            return Ok(Some(uses));
        }
        let found =
            match peers.read((&self.host.name, session), questions, Freshness::SinceChange).await {
                // Its tool, or its user, may be one that an earlier step brings.
                Err(_) if session.is_open() => return Ok(Some(uses)),
                found => found?,
            };
        let (changes, mut foreseeable) =
            (PendingChanges::of(self.block_check.predictions()), Vec::new());
        for (index, (question, found)) in questions.iter().zip(found).enumerate() {
            let pending = question.turns_on_steps_of(&self.host.name).then(|| {
                (changes.first_sure(&found.read, after), changes.last_possible(&found.read, after))
            });
            match pending {
                None | Some((None, None)) => {
                    uses[index] = FactUse { wanted_at: WantedAt::Here, found, block: None }
                }
                Some((Some(_), None)) if FORESEEABLE.contains(&question.name()) => {
                    foreseeable.push(index)
                }
                _ => {}
            }
        }
        if foreseeable.is_empty() {
            return Ok(Some(uses));
        }
        let reader = |index: &usize| {
            questions[*index].reader().map(|(fact, options)| (after, fact, options))
        };
        let (facts, none) =
            (foreseeable.iter().map(reader).collect::<Result<Vec<_>, _>>()?, BTreeSet::new());
        let read = |context: Context<'_>| {
            read_facts_in_model(&whole(context, &self.host.steps, &none), &facts)
        };
        for (index, value) in
            foreseeable.into_iter().zip(session.settle_with(self.program.store(), read).await?)
        {
            value.iter().for_each(|value| uses[index] = settled(Encoded::of(value)));
        }
        Ok(Some(uses))
    }

    /// Whether a step or a block will act, change or fail. `None` if only the apply can tell.
    pub(super) async fn forecast(
        &mut self,
        handle: u32,
        part: &str,
    ) -> Result<Option<Value>, Diagnostic> {
        // The answers to enough patterns would spell out a file that a module may not read.
        if self.caller.module.is_some() || self.blocks.running().is_some() {
            return Err(Diagnostic::new(format!(
                "only a deploy can read `{part}`, outside of `later` blocks"
            )));
        }
        let positions = self.caller.handle(handle.into(), part)?.positions();
        let Mode::Planning(fleet, _) = &self.mode else {
            let (is_known, truth) = (self.replay().guess()?, self.replay().guess()?);
            return Ok(is_known.then_some(truth.into()));
        };
        let first = self.host.steps.get(positions.start).filter(|_| self.session.is_some());
        let key =
            first.map(|step| format!("{part} {} {}", step_key(&step.record), step.id().occurrence));
        let keys = key.map(|key| [format!("{key} is known"), key]);
        if let Some(basis) = self.assumed() {
            let then = |key: &String| basis.answers.get(key).map(|it| it.sum != 0);
            let (is_known, truth) =
                self.known_then(keys.and_then(|[known, key]| then(&known).zip(then(&key))))?;
            return Ok(is_known.then_some(truth.into()));
        }
        let is_own = self.host.steps[positions.clone()].iter().all(|step| !step.is_delegated());
        let of = |it: &Prediction| match part {
            "will_act" if it.may_act() => Truth::Unknown,
            "will_act" => Truth::No,
            "will_change" => it.outcome.test(Test::Changed),
            _ => it.outcome.test(Test::Failed),
        };
        let fleet = fleet.clone();
        let predictions = self.predictions(&fleet).await?.get(positions).filter(|_| is_own);
        let truth =
            predictions.map_or(Truth::Unknown, |all| all.iter().map(of).max().unwrap_or(Truth::No));
        let answer = [truth != Truth::Unknown, truth == Truth::Yes];
        self.findings.guessed.extend(keys.into_iter().flatten().zip(answer));
        self.host.log.guesses.extend(answer);
        Ok(answer[0].then_some(answer[1].into()))
    }
}
