//! Decides which of the wanted machines to make, and makes them.

use std::rc::Rc;

use futures::StreamExt;
use plan_core::{Diagnostic, Result};

use crate::account::Account;
use crate::journal::{self, JournalEntry};
use crate::machine::{Made, several};
use crate::{Cloud, Listed, Machine, Mark, Wanted};

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Create,
    /// An earlier run began it.
    Resume,
    /// A machine of that name is there, whoever made it.
    Keep,
}

pub struct Creation {
    pub wanted: Wanted,
    pub action: Action,
    /// As it was found, and then as it was made.
    pub machine: Option<Machine>,
    /// `None` while nothing has been done.
    pub result: Option<Result<()>>,
    pub(crate) account: Rc<Account>,
    /// The nonce of an entry that the plan found to be left from a machine that is gone.
    stale: Option<String>,
}

impl Creation {
    pub fn account(&self) -> &str {
        &self.account.id
    }

    pub fn listed(&self) -> Option<Listed> {
        Some(Listed { machine: self.machine.clone()?, account: self.account.clone() })
    }

    pub fn is_ready(&self) -> bool {
        self.result.as_ref().map_or(self.action == Action::Keep, Result::is_ok)
    }
}

impl Cloud {
    /// It changes nothing.
    pub async fn plan_creation(&self, wanted: Vec<Wanted>) -> Result<Vec<Creation>> {
        let surveys = self.locate(&wanted, |_, _| false).await?;
        let mut plan = Vec::new();
        for (wanted, survey) in wanted.into_iter().zip(surveys) {
            let mut named: Vec<&Machine> =
                survey.machines.iter().filter(|m| m.name == wanted.name).collect();
            if named.iter().any(|machine| machine.mark.is_some()) {
                named.retain(|machine| machine.mark.is_some());
            }
            if named.len() > 1 && named[0].mark.is_some() {
                return Err(several(&wanted.name, named.iter().map(|machine| &machine.id)));
            }
            let machine = named.first().map(|&machine| machine.clone());
            let action = match &machine {
                None => Action::Create,
                Some(machine) if machine.is_unfinished() => Action::Resume,
                Some(_) => Action::Keep,
            };
            // One that was renamed keeps its mark, and gives up its old name.
            let entry = survey.entries.iter().find(|entry| entry.name == wanted.name);
            let stale = entry.filter(|_| machine.is_none()).map(|entry| entry.mark.nonce.clone());
            let account = survey.account.clone();
            plan.push(Creation { wanted, action, machine, result: None, account, stale });
        }
        Ok(plan)
    }

    /// Each result is stored as it comes, so a caller that gives up waiting still has them.
    /// A step becomes a `Keep` where its name turns out to be taken.
    pub async fn create(
        &self,
        plan: &mut [Creation],
        parallel: usize,
        deploys: bool,
        say: &dyn Fn(&str, &str),
    ) {
        for wave in 0..=plan.iter().map(|step| step.wanted.wave).max().unwrap_or(0) {
            let unready = plan.iter().filter(|step| !step.is_ready());
            let lacking: Vec<String> = unready.map(|step| step.wanted.name.clone()).collect();
            let steps =
                plan.iter_mut().filter(|s| s.wanted.wave == wave && s.action != Action::Keep);
            let make = async |step: &mut Creation| {
                let made = match step.wanted.requires.iter().find(|name| lacking.contains(name)) {
                    Some(name) => {
                        Err(Diagnostic::new(format!("it requires `{name}`, which failed")))
                    }
                    None => self.make(step, deploys, &|what| say(&step.wanted.name, what)).await,
                };
                match made {
                    Ok(Made::Here(made)) => {
                        (step.result, step.machine) = (Some(Ok(())), Some(made))
                    }
                    Ok(Made::Elsewhere(found)) => {
                        (step.action, step.machine) = (Action::Keep, Some(found));
                    }
                    Err(error) => step.result = Some(Err(error)),
                }
            };
            futures::stream::iter(steps).for_each_concurrent(parallel, |step| make(step)).await;
        }
    }

    async fn make(&self, step: &Creation, deploys: bool, say: &dyn Fn(&str)) -> Result<Made> {
        let Creation { wanted: Wanted { name, profile, map, .. }, account, .. } = step;
        let lock = self.journal.lock(&account.id, name, say).await?;
        let fresh = |mark| JournalEntry::new(&account.id, account.region.as_deref(), name, mark);
        let begun =
            step.machine.as_ref().and_then(|machine| Some((machine, machine.mark.clone()?)));
        // Another run may have written an entry since the plan was shown. That one is continued.
        let written = lock.read()?.filter(|entry| Some(&entry.mark.nonce) != step.stale.as_ref());
        let mut entry = match (written, begun) {
            (Some(entry), None) => entry,
            (Some(entry), Some((_, mark))) if entry.mark.nonce == mark.nonce => entry,
            (_, Some((machine, mark))) => {
                let mut entry = fresh(mark);
                entry.id = Some(machine.id.clone()).filter(|id| !id.is_empty());
                entry.sent = Some(journal::now());
                entry
            }
            (None, None) => fresh(Mark {
                nonce: journal::nonce()?,
                provider: profile.provider.name.clone(),
                profile: profile.name.clone(),
                unfinished: true,
            }),
        };
        entry.map.clone_from(map);
        say(if entry.sent.is_some() { "resuming" } else { "creating" });
        account.explain_delay(entry.id.as_deref().unwrap_or_default(), say).await?;
        match account.create(profile, &self.reveal, &mut entry, &lock, say).await {
            Ok(Made::Elsewhere(machine)) => {
                say(&format!("someone else has made it meanwhile, as {}", machine.id));
                Ok(Made::Elsewhere(machine))
            }
            Ok(Made::Here(machine)) => {
                entry.mark.unfinished = false;
                lock.write(&entry)?;
                say(&format!("{} is {}", machine.id, machine.state));
                if deploys && profile.deploy && !(machine.windows || profile.login.windows) {
                    let timeout = profile.login.host_key_timeout;
                    self.catch_host_keys(account, &machine, timeout, say).await?;
                }
                Ok(Made::Here(machine))
            }
            Err(error) if entry.sent.is_none() => lock.forget().and(Err(error)),
            Err(error) if !lock.path.exists() && step.machine.is_none() => Err(error),
            Err(error) => {
                Err(error.note("it may exist: run this again to finish it, or destroy it"))
            }
        }
    }
}
