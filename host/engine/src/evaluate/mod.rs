//! Runs the deploy for one host, and serves what it asks: while planning, and again during an apply.

mod assumed;
mod blocks;
mod caller;
mod election;
mod facts;
mod filter;
mod foresight;
mod guesses;
mod hints;
mod interner;
mod module_calls;
mod replay;
mod rerun;
mod services;
mod template_facts;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::sync::Arc;

use plan_core::Diagnostic;
use plan_inventory::HostId;
use plan_ops::journal::Basis;
use plan_sandbox::{Stopwatch, Usage};

use self::blocks::Blocks;
pub use self::blocks::LaterBlock;
use self::caller::{Caller, Leaves};
pub use self::election::Election;
pub use self::facts::{FactUse, OutputUse, WantedAt};
pub use self::filter::Filtering;
use self::guesses::Guesser;
pub use self::interner::Interner;
pub use self::module_calls::DEEPEST_CALL;
pub use self::replay::Query;
use self::replay::Replay;
pub use self::rerun::{Decision, Rerun, Stop};
use self::template_facts::TemplateFacts;
use crate::connections::Peers;
use crate::store::Bill;
use crate::{Access, HostPlan, Program, Session, Site};

/// What the hosts share while they are planned.
pub struct Fleet {
    pub site: Site,
    pub election: Election,
    /// `None` offline.
    pub peers: Option<Peers>,
}

/// What an earlier evaluation of the host has shown.
#[derive(Clone, Default)]
pub struct Hints {
    /// The `later` blocks from this one on must wait for the apply. They are counted from 0.
    pub defer_from: Option<usize>,
    /// These have nothing to do before they end, and their guest cannot skip the rest of their code.
    pub ended: BTreeSet<usize>,
    /// Where `--start-at` falls, on a host that has no such step.
    pub start_at: Option<usize>,
    /// The deploy is to have these answers, and no others, to show what it declared when it had them.
    pub assumed: Option<Arc<Basis>>,
}

/// What an evaluation has learnt, beside the steps.
#[derive(Default)]
pub struct Findings {
    /// One for each reading of the log.
    pub facts: Vec<FactUse>,
    pub outputs: Vec<OutputUse>,
    pub filtering: Filtering,
    pub has_delegated: bool,
    /// What `will-change` answered, by a key for the steps that it was asked about.
    pub guessed: Vec<(String, bool)>,
    /// The deploy asked something that [`Hints::assumed`] has no answer to.
    pub lacked_answer: bool,
    /// The run was cut short, since this block has to wait for the apply.
    pub must_defer: Option<LaterBlock>,
    /// The block that was running at the end, if it had looked at another host.
    pub across: Option<LaterBlock>,
    /// The run failed in this block only because it had ended.
    pub ended: Option<LaterBlock>,
}

enum Mode {
    Planning(Arc<Fleet>, Hints),
    Replay(Box<Replay>),
    /// It only holds the place of one that a module has.
    Lent,
}

pub struct Evaluation {
    program: Arc<Program>,
    id: HostId,
    mode: Mode,
    caller: Caller,
    leaves: Leaves,
    blocks: Blocks,
    /// One for each module.
    usage: Vec<Usage>,
    /// That of the guest that is running.
    stopwatch: Stopwatch,
    /// For archives and folders: one for the deploy, and then one for each module.
    bills: RefCell<Vec<Bill>>,
    /// For `will-change`. It knows no secret, since its answers to enough patterns would spell one out.
    guesser: Guesser,
    /// Tells whether a `later` block has anything to wait for.
    block_check: Guesser,
    /// Grants depend on it, though an offline plan keeps none.
    offline_access: Option<Arc<Access>>,
    pub host: HostPlan,
    pub session: Option<Box<Session>>,
    pub interner: Interner,
    pub findings: Findings,
    rendered_bytes: Cell<u64>,
    template_facts: Cell<TemplateFacts>,
    /// The call that is being admitted has read this host's data, or counts against its limits.
    is_hosts_own: Cell<bool>,
    /// The last key of a host's data that the guest asked for in vain.
    missing_key: Cell<Option<(HostId, String)>>,
}

impl Evaluation {
    pub fn for_planning(
        program: Arc<Program>,
        fleet: Arc<Fleet>,
        id: HostId,
        host: HostPlan,
        hints: Hints,
    ) -> Evaluation {
        Evaluation::new(program, id, host, Mode::Planning(fleet, hints))
    }

    fn new(program: Arc<Program>, id: HostId, host: HostPlan, mode: Mode) -> Evaluation {
        Evaluation {
            id,
            mode,
            caller: Caller::default(),
            leaves: Leaves::default(),
            blocks: Blocks::default(),
            usage: vec![Usage::default(); program.modules.len()],
            stopwatch: Stopwatch::default(),
            bills: vec![Bill::default(); 1 + program.modules.len()].into(),
            guesser: Guesser::default(),
            block_check: Guesser::default(),
            offline_access: None,
            program,
            host,
            session: None,
            interner: Interner::default(),
            findings: Findings::default(),
            rendered_bytes: Cell::new(0),
            template_facts: Cell::default(),
            is_hosts_own: Cell::new(false),
            missing_key: Cell::default(),
        }
    }

    /// Runs the deploy to its end.
    pub async fn run(self) -> (Evaluation, Result<(), Diagnostic>) {
        let program = self.program.clone();
        let (mut evaluation, result) = program.deploy.run(&program.inputs, self).await;
        let result = result
            .and_then(|()| evaluation.check_closed(0))
            .and_then(|()| evaluation.check_replayed());
        let result = result
            .map_err(|error| evaluation.with_suggestion(error))
            .map_err(|error| evaluation.with_hint_of_later(error));
        evaluation.findings.ended = evaluation.blocks.can_skip_ended(evaluation.is_live());
        evaluation.findings.across = evaluation.blocks.running_across();
        (evaluation, result)
    }

    /// An instance owns its services, so a module's gets all of this until it ends.
    fn lend(&mut self) -> Evaluation {
        let stand_in =
            Evaluation::new(self.program.clone(), self.id, HostPlan::default(), Mode::Lent);
        std::mem::replace(self, stand_in)
    }

    /// The position that the next step gets.
    fn next_position(&self) -> usize {
        match &self.mode {
            Mode::Replay(replay) if !replay.is_live => replay.next_step,
            _ => self.host.steps.len(),
        }
    }

    /// A `later` block is running at its place in the apply.
    fn is_live(&self) -> bool {
        matches!(&self.mode, Mode::Replay(replay) if replay.is_live)
    }
}
