//! Checks a host's whole sequence: for the plan, for `will-change`, and for drift before an apply.

use std::collections::BTreeSet;

use plan_core::{Diagnostic, Entry, Privilege};
use plan_ops::model::{Context, Diffs};
use plan_ops::probe::{Answers, Needs, add_needs};
use plan_ops::simulate::{Memo, Scene, Simulation, simulate_with};

use crate::host_state::{HostState, Owed, StateFolder};
use crate::{Session, Site, Store};

pub struct Checker<'a> {
    pub site: &'a Site,
    pub store: &'a Store,
    pub host: &'a str,
    pub entries: &'a [Entry],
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
        let (folder, privilege) =
            (StateFolder::new(self.site, self.host, &session.access), session.access.privilege());
        let check = |answers: &Answers| match folder.read(answers) {
            Ok(Ok(state)) => {
                let owed = Owed::new(self.entries, &state.notes);
                Ok(Ok(Checked {
                    simulation: self.simulate(answers, &privilege, &owed, None)?,
                    state,
                    owed,
                }))
            }
            Ok(Err(error)) => Ok(Err(error)),
            Err(_) if answers.is_replay() => {
                let (state, owed) = Default::default();
                Ok(Ok(Checked {
                    simulation: self.simulate(answers, &privilege, &owed, None)?,
                    state,
                    owed,
                }))
            }
            // The steps' first probes share its round trip.
            Err(mut needs) => {
                let more = self
                    .simulate(answers, &privilege, &Owed::default(), None)
                    .err()
                    .unwrap_or_default();
                add_needs(&mut needs, more);
                Err(needs)
            }
        };
        session.settle(check).await?
    }

    fn simulate(
        &self,
        answers: &Answers,
        privilege: &Privilege,
        owed: &Owed,
        memo: Option<&mut Memo>,
    ) -> Result<Simulation, Needs> {
        simulate_with(
            &Scene {
                context: Context { answers, blobs: self.store, privilege, diffs: self.diffs },
                entries: self.entries,
                range: 0..self.entries.len(),
                past: &[],
                owed: &owed.positions(),
                cancelled: &BTreeSet::new(),
            },
            memo,
        )
    }
}
