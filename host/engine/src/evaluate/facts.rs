//! Answers what a guest asks about hosts: facts, and the output of earlier steps.

use std::sync::Arc;

use plan_core::{Diagnostic, Source, Test, Value};
use plan_ops::simulate::{PendingChanges, Prediction};
use plan_ops::{grants, registry};
use plan_sandbox::{FactCall, Moment};

use super::blocks::LaterBlock;
use super::caller::Handle;
use super::replay::Query;
use super::{Evaluation, Fleet, Mode, assumed};
use crate::connections::{Found, Freshness};
use crate::journal::question_key;
use crate::plan::log::{Question, Reading};
use crate::plan::results::OutputPart;

/// Which value of a fact the guest wants.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WantedAt {
    /// That at its place among the steps.
    Here,
    /// That from before the run, and it says so.
    Before,
    /// That from before the run, which its author may not expect.
    BeforeByDefault,
    /// It gets that from before the run, and takes it for the one at its place.
    TakenForCurrent,
    /// That at its place, and to be told if planning cannot know it.
    IfKnown,
}

pub struct FactUse {
    pub wanted_at: WantedAt,
    pub found: Arc<Found>,
    pub block: Option<LaterBlock>,
}

/// A block that ran while planning has taken it that this step's command does not run.
#[derive(Clone, Copy)]
pub struct OutputUse {
    pub step: usize,
    pub block: LaterBlock,
}

impl FactUse {
    /// The last of the first `after` steps that may change it.
    pub fn changed_by(&self, changes: &PendingChanges<'_>, after: usize) -> Option<usize> {
        let read = &self.found.read;
        changes.first_sure(read, after).or_else(|| changes.last_possible(read, after))
    }
}

impl Evaluation {
    pub(super) async fn read_facts(
        &mut self,
        calls: Vec<FactCall>,
        of: Moment,
        at: Source,
    ) -> Result<Vec<Value>, Diagnostic> {
        self.blocks.refuse_if_ended()?;
        let admitted = calls.into_iter().map(|call| self.admit_fact(call, of));
        let (questions, wanted): (Vec<Arc<Question>>, Vec<WantedAt>) =
            admitted.collect::<Result<_, _>>()?;
        match &self.mode {
            Mode::Planning(fleet, _) => {
                let (fleet, source) =
                    (fleet.clone(), self.interner.source(&self.caller.source(&at)));
                let Some(basis) = self.assumed() else {
                    return self.read_and_log(&fleet, questions, wanted, source).await;
                };
                if let Some(values) = assumed::kept(&basis, &questions) {
                    return Ok(values);
                }
                // The host is asked nothing that the deploy did not ask it then.
                let was_asked =
                    questions.iter().all(|it| basis.answers.contains_key(&question_key(it)));
                self.known_then(was_asked.then_some(()))?;
                let today = self.read_and_log(&fleet, questions.clone(), wanted, source).await;
                self.known_then(
                    today.ok().and_then(|today| assumed::or_same(&basis, &questions, today)),
                )
            }
            _ if self.is_live() => self.pause(Query::Facts(questions)).await,
            _ => questions.iter().map(|question| self.recall(question)).collect(),
        }
    }

    fn admit_fact(
        &mut self,
        mut call: FactCall,
        of: Moment,
    ) -> Result<(Arc<Question>, WantedAt), Diagnostic> {
        let mut switch = |name: &str| match call.options.remove(name).unwrap_or_default() {
            Value::Null => Ok(false),
            Value::Bool(is_on) => Ok(is_on),
            other => Err(Diagnostic::new(format!(
                "`{name}` must be true or false, not {}",
                other.describe()
            ))),
        };
        let is_shared = switch("shared")? && self.is_live();
        let of =
            if switch("if_known")? && self.blocks.running().is_none() { None } else { Some(of) };
        let wanted_at =
            match (switch("before_run")?, switch("wants_current")?, of, self.blocks.running()) {
                (true, _, _, Some(_)) => {
                    return Err(Diagnostic::new(
                        "a `later` block cannot read a fact as it was before the run",
                    )
                    .hint("read it before the block, and use that value in it"));
                }
                (true, ..) => WantedAt::Before,
                (_, _, None, _) => WantedAt::IfKnown,
                (_, _, Some(Moment::Here), _) | (.., Some(_)) => WantedAt::Here,
                (_, true, ..) => WantedAt::TakenForCurrent,
                _ => WantedAt::BeforeByDefault,
            };
        call.options.remove("tags");
        let origin = self.caller.origin().cloned();
        if let Some(origin) = &origin {
            grants::check_fact(origin, &call.name, call.args.clone())?;
            call.options = self.granted_options(origin, &call.name, call.options)?;
        }
        let question =
            self.interner.question(Question { is_shared, ..Question::new(call, origin) });
        if let Some(host) = question.host.as_deref().filter(|host| *host != self.host.name) {
            self.program.reach(&self.host.name, host)?;
        }
        Ok((question, wanted_at))
    }

    async fn read_and_log(
        &mut self,
        fleet: &Fleet,
        questions: Vec<Arc<Question>>,
        mut wanted: Vec<WantedAt>,
        source: Arc<Source>,
    ) -> Result<Vec<Value>, Diagnostic> {
        if wanted.contains(&WantedAt::IfKnown) {
            if let Some(uses) = self.foresee(fleet, &questions).await? {
                return Ok(self.log_readings(questions, uses, source));
            }
            wanted.fill(WantedAt::Here);
        }
        let (block, after) = (self.blocks.running(), self.host.steps.len());
        let is_own = |it: &Question, own: &str| it.turns_on_steps_of(own);
        let mut has_pending = false;
        if block.is_some() && questions.iter().any(|it| is_own(it, &self.host.name)) {
            has_pending = self.predictions(fleet).await?.iter().any(Prediction::may_act);
        }
        // The user's command is not run before the steps that it may need.
        let is_early = has_pending
            && questions.iter().any(|it| it.is_command() && is_own(it, &self.host.name));
        let Some((peers, session)) =
            fleet.peers.as_ref().zip(self.session.as_deref_mut()).filter(|_| !is_early)
        else {
            let Some(first) = questions.first() else { return Ok(Vec::new()) };
            first.reader().map(drop)?;
            let offline =
                format!("the deploy asks for the fact {}, and this run is offline", first.name());
            return Err(self
                .defer()
                .unwrap_or(Diagnostic::new(offline).hint("run without `--offline`")));
        };
        let found = match peers
            .read((&self.host.name, session), &questions, Freshness::SinceChange)
            .await
        {
            // Its tool may be one that an earlier step installs.
            Err(error)
                if has_pending
                    && session.is_open()
                    && questions.iter().all(|it| it.host.is_none()) =>
            {
                return Err(self.defer().unwrap_or(error));
            }
            // A recording leaves out what was asked with a hidden value.
            Err(error)
                if session.answers.is_replay()
                    && questions.iter().any(|it| !it.call().hidden().is_empty()) =>
            {
                return Err(self.defer().unwrap_or(error));
            }
            found => found?,
        };
        let uses = wanted.into_iter().zip(found).map(|(wanted_at, found)| FactUse {
            wanted_at,
            found,
            block,
        });
        let uses: Vec<FactUse> = uses.collect();
        if has_pending {
            let changes = PendingChanges::of(self.block_check.predictions());
            let mut own = questions.iter().zip(&uses).filter(|(it, _)| is_own(it, &self.host.name));
            if own.any(|(_, it)| it.changed_by(&changes, after).is_some())
                && let Some(stop) = self.defer()
            {
                return Err(stop);
            }
        }
        if questions.iter().any(|it| it.host.is_some()) {
            self.blocks.note_across();
        }
        Ok(self.log_readings(questions, uses, source))
    }

    fn log_readings(
        &mut self,
        questions: Vec<Arc<Question>>,
        uses: Vec<FactUse>,
        source: Arc<Source>,
    ) -> Vec<Value> {
        let (values, after) =
            (uses.iter().map(|it| it.found.value.value()).collect(), self.host.steps.len());
        for (question, used) in questions.into_iter().zip(uses) {
            let (value, source) = (Some(used.found.value.clone()), source.clone());
            self.host.log.readings.push(Reading {
                question,
                value,
                after,
                source,
                is_watched: false,
            });
            self.findings.facts.push(used);
        }
        values
    }

    /// Ends this run of the deploy, if a `later` block is running. The next leaves it for the apply.
    fn defer(&mut self) -> Option<Diagnostic> {
        self.findings.must_defer = Some(self.blocks.running()?);
        Some(Diagnostic::new("this block has to wait for the apply"))
    }

    pub(super) async fn read_output(
        &mut self,
        handle: u32,
        part: String,
    ) -> Result<Option<Value>, Diagnostic> {
        match &*part {
            "changed" => return self.read_result(handle, &part, Test::Changed).await.map(Some),
            "failed" => return self.read_result(handle, &part, Test::Failed).await.map(Some),
            "will_act" | "will_change" | "will_fail" => return self.forecast(handle, &part).await,
            _ => {}
        }
        let part = OutputPart::named(&part)?;
        if self.blocks.has_ended() {
            return Ok(self.missing_output(part));
        }
        let &Handle::Step(step) = self.caller.handle(handle.into(), part.name())? else {
            return Err(Diagnostic::new(format!(
                "only a single step has `{part}`, not a block or a module's call"
            )));
        };
        let (step, record) = (step as usize, &self.host.steps[step as usize].record);
        if registry::commands(record, &**self.program.store(), false)?.is_empty() {
            return Err(Diagnostic::new(format!(
                "\"{}\" runs no command of yours, so it has no `{part}`",
                record.label()
            )));
        }
        let block = self.blocks.running().ok_or_else(|| {
            Diagnostic::new(format!("a step has no `{part}` until it has run"))
                .hint("read it in a `later` block")
        })?;
        let value = match &self.mode {
            Mode::Planning(fleet, _) => {
                let fleet = fleet.clone();
                let may_run =
                    self.predictions(&fleet).await?.get(step).is_none_or(Prediction::may_act)
                        || self.has_unused_output(&fleet, step).await?;
                if may_run && let Some(stop) = self.defer() {
                    return Err(stop);
                }
                if !self.host.steps[step].runs_here() {
                    self.blocks.note_across();
                }
                self.findings.outputs.push(OutputUse { step, block });
                None
            }
            _ if self.is_live() => self.pause(Query::Output(step, part)).await?.pop(),
            _ => None,
        };
        Ok(value.or_else(|| self.missing_output(part)))
    }

    /// How a step or a block has ended. Where nothing of it is pending, it neither changes nor fails.
    async fn read_result(
        &mut self,
        handle: u32,
        part: &str,
        test: Test,
    ) -> Result<Value, Diagnostic> {
        self.blocks.refuse_if_ended()?;
        let handle = self.caller.handle(handle.into(), part)?;
        let (condition, positions) = (handle.test(test, &self.leaves)?, handle.positions());
        // The answers to enough patterns would spell out a file that a module may not read.
        let block = self.blocks.running().filter(|_| self.caller.module.is_none());
        let block = block.ok_or_else(|| {
            Diagnostic::new(format!("only a deploy's `later` block can read `{part}`"))
                .hint("pass it as `when`")
        })?;
        match &self.mode {
            Mode::Planning(fleet, _) => {
                let fleet = fleet.clone();
                let predictions = self.predictions(&fleet).await?.get(positions.clone());
                let may_act = predictions.is_none_or(|all| all.iter().any(Prediction::may_act));
                if may_act && let Some(stop) = self.defer() {
                    return Err(stop);
                }
                if !self.host.steps[positions.clone()].iter().all(|step| step.runs_here()) {
                    self.blocks.note_across();
                }
                self.findings.outputs.extend(positions.map(|step| OutputUse { step, block }));
                Ok(false.into())
            }
            _ if self.is_live() => Ok(self.pause(Query::Holds(condition)).await?.remove(0)),
            _ => Ok(false.into()),
        }
    }

    fn missing_output(&mut self, part: OutputPart) -> Option<Value> {
        (part != OutputPart::Status && !self.blocks.end_early()).then(|| "".into())
    }
}
