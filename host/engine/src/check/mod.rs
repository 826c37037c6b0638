//! Checks a host's whole sequence: for the plan, and for drift before an apply.

pub mod drift;
pub mod surprises;

use std::collections::BTreeSet;

use plan_core::{Diagnostic, Privilege, Step};
use plan_ops::model::{Context, Diffs};
use plan_ops::probe::{Answers, Questions, add_questions};
use plan_ops::simulate::{Input, Memo, Simulation, simulate_with};

use crate::host_state::{HostState, Owed, StateReader, Steps};
use crate::{Session, Site, Store};

pub struct Checker<'a> {
    pub site: &'a Site,
    pub store: &'a Store,
    pub host: &'a str,
    pub entries: &'a [Step],
    pub diffs: Diffs,
}

pub struct Checked {
    pub simulation: Simulation,
    pub state: HostState,
    pub owed: Owed,
}

impl Checker<'_> {
    /// What needs a probe is conditional.
    pub fn run_offline(&self, memo: &mut Memo) -> Result<Checked, Diagnostic> {
        let (answers, owed) = (Answers::offline(), Owed::default());
        let simulation = self
            .simulate(&answers, &Privilege::LOGIN, &owed, Some(memo))
            .map_err(|_| Diagnostic::new("a step needs the host, and this run is offline"))?;
        Ok(Checked { simulation, state: HostState::default(), owed })
    }

    /// What needs a secret that the session has not fetched is conditional.
    pub async fn run(&self, session: &mut Session) -> Result<Checked, Diagnostic> {
        let reader = StateReader::new(self.site, self.host, &session.access, self.entries);
        let state = self.read_state(&reader, session).await?;
        self.run_from(state, session).await
    }

    pub async fn read_state(
        &self,
        reader: &StateReader<'_>,
        session: &mut Session,
    ) -> Result<HostState, Diagnostic> {
        let privilege = session.access.privilege();
        let read = |answers: &Answers| {
            // The steps' first probes share its round trip.
            reader.read(answers).map_err(|mut questions| {
                let more = self.simulate(answers, &privilege, &Owed::default(), None).err();
                add_questions(&mut questions, more.unwrap_or_default());
                questions
            })
        };
        session.settle(read).await?
    }

    pub async fn run_from(
        &self,
        mut state: HostState,
        session: &mut Session,
    ) -> Result<Checked, Diagnostic> {
        let (privilege, mut owed) = (session.access.privilege(), Owed::default());
        if !state.notes.is_empty() {
            let steps = Steps::new(&self.site.name, self.host, self.entries, privilege.clone());
            owed = steps.owed(&state.notes);
            let own = owed.names();
            state.notes.retain(|name, _| own.contains(name));
        }
        let simulation = session.settle(|answers| self.simulate(answers, &privilege, &owed, None));
        Ok(Checked { simulation: simulation.await?, state, owed })
    }

    fn simulate(
        &self,
        answers: &Answers,
        privilege: &Privilege,
        owed: &Owed,
        memo: Option<&mut Memo>,
    ) -> Result<Simulation, Questions> {
        simulate_with(
            &Input {
                context: Context { answers, blobs: self.store, privilege, diffs: self.diffs },
                entries: self.entries,
                range: 0..self.entries.len(),
                past: &[],
                owed: &owed.positions(self.entries),
                cancelled: &BTreeSet::new(),
            },
            memo,
        )
    }
}
