//! Finds the machines that were named, and destroys those that `plan` made.

use std::rc::Rc;
use std::sync::Arc;

use futures::StreamExt;
use plan_core::{Diagnostic, Result};

use crate::cloud::{Survey, UNCONFIRMED, once_each};
use crate::journal::JournalEntry;
use crate::machine::{Recalled, several};
use crate::{Cloud, Listed, Listing, Patience, Provider, Wanted, ec2, journal};

pub enum Target {
    Own(Listed),
    /// It is never touched.
    Foreign(Listed),
    Absent,
}

pub struct Removal {
    pub name: String,
    pub target: Target,
    /// `None` while nothing has been done.
    pub result: Option<Result<()>>,
    requires: Vec<String>,
    wave: usize,
}

impl Cloud {
    /// Each name may also be an id. It changes nothing.
    pub async fn plan_removal(
        &self,
        names: &[String],
        providers: &[Arc<Provider>],
    ) -> Result<Vec<Removal>> {
        let Listing { machines, failures, unseen } = self.list(providers).await?;
        let entries = self.journal.entries()?;
        let mut plan: Vec<Removal> = Vec::new();
        for name in names {
            let named =
                machines.iter().filter(|l| [&l.machine.name, &l.machine.id].contains(&name));
            let target = target(name, named.filter(|_| !name.is_empty()).cloned().collect())?;
            // What a provider that is down holds is unknown, unless the journal places the name elsewhere.
            let namesakes = entries.iter().filter(|entry| entry.name == *name);
            let made_by: Vec<&str> = namesakes.map(|entry| &*entry.mark.provider).collect();
            let is_placed = matches!(&target, Target::Own(own) if made_by == [own.provider()]);
            if let Some((_, error)) =
                failures.iter().find(|(provider, _)| !is_placed || made_by == [provider])
            {
                return Err(error.clone().note("`--provider` leaves the other providers out"));
            }
            let is_named =
                |entry: &JournalEntry| entry.name == *name || entry.id.as_ref() == Some(name);
            if let Some((_, error)) = unseen.iter().find(|(entry, _)| is_named(entry))
                && !matches!(target, Target::Own(_))
            {
                return Err(error.clone());
            }
            let is_repeated = plan.iter().any(|earlier| match (&earlier.target, &target) {
                (Target::Own(a), Target::Own(b)) => a.machine.is(&b.machine),
                _ => earlier.name == *name,
            });
            let removal =
                Removal { name: name.clone(), target, result: None, requires: Vec::new(), wave: 0 };
            plan.extend((!is_repeated).then_some(removal));
        }
        Ok(plan)
    }

    /// Each machine is looked for where its profile would make it, and where the journal has it.
    pub async fn plan_removal_of(&self, wanted: Vec<Wanted>) -> Result<Vec<Removal>> {
        // Another provider's machine of that name is another machine, unless the files have changed.
        let counts = |machine: &Wanted, JournalEntry { mark, map, .. }: &JournalEntry| {
            *map == machine.map
                || mark.profile == machine.profile.name
                || self.config.provider(&mark.provider).is_err()
        };
        let surveys = self.locate(&wanted, counts).await?;
        let removal = |(Wanted { name, requires, wave, .. }, survey): (Wanted, Rc<Survey>)| {
            let named =
                once_each(&[survey]).into_iter().filter(|listed| listed.machine.name == name);
            let target = target(&name, named.collect())?;
            Ok(Removal { name, target, result: None, requires, wave })
        };
        wanted.into_iter().zip(surveys).map(removal).collect()
    }

    /// A machine goes before those that it requires.
    pub async fn destroy(&self, plan: &mut [Removal], parallel: usize, say: &dyn Fn(&str, &str)) {
        for wave in (0..=plan.iter().map(|step| step.wave).max().unwrap_or(0)).rev() {
            let failed = plan.iter().filter(|step| matches!(step.result, Some(Err(_))));
            let needed: Vec<String> = failed.flat_map(|step| step.requires.clone()).collect();
            let remove = async |step: &mut Removal| {
                let Target::Own(listed) = &step.target else { return };
                step.result = Some(match needed.contains(&step.name) {
                    true => Err(Diagnostic::new("a machine that requires it is still there")),
                    false => self.remove(listed, &|what| say(&step.name, what)).await,
                });
            };
            let steps = plan.iter_mut().filter(|step| step.wave == wave);
            futures::stream::iter(steps).for_each_concurrent(parallel, |step| remove(step)).await;
        }
    }

    async fn remove(&self, Listed { machine, account }: &Listed, say: &dyn Fn(&str)) -> Result<()> {
        let lock = self.journal.lock(&account.id, &machine.name, say).await?;
        let entry = lock.read()?.filter(|entry| machine.has_nonce(&entry.mark.nonce));
        account.explain_delay(&machine.id, say).await?;
        if machine.state == UNCONFIRMED {
            say("waiting for its provider to show it");
        }
        let (mut found, patience) = (Some(machine.clone()), Patience::new(ec2::LAG * 2));
        while found.as_ref().is_some_and(|machine| machine.state == UNCONFIRMED) {
            let Some(entry) = &entry else { return Ok(()) };
            match account.recall(entry).await? {
                Recalled::Found(machine) => found = Some(machine),
                Recalled::Gone => found = None,
                Recalled::Unsure if patience.pause().await => {}
                Recalled::Unsure => return Err(Diagnostic::new("it is still being made")),
                Recalled::Hidden => return Err(Diagnostic::new("it can no longer be seen")),
            }
        }
        if let Some(machine) = &found {
            say(&format!("destroying {}", machine.id));
            account.destroy(machine, say).await?;
            journal::remove(&self.known_hosts_file(account, machine))?;
        }
        if entry.is_some() {
            return lock.forget();
        }
        // It may have been renamed, or made through another node of its cluster.
        let entries = self.journal.entries()?;
        let mut own = entries.iter().filter(|entry| machine.has_nonce(&entry.mark.nonce));
        own.try_for_each(|entry| journal::remove(&self.journal.path(&entry.account, &entry.name)))
    }
}

fn target(name: &str, named: Vec<Listed>) -> Result<Target> {
    let (mut own, mut foreign): (Vec<_>, Vec<_>) =
        named.into_iter().partition(|l| l.machine.mark.is_some());
    if own.len() > 1 {
        let each = own.iter().map(|it| format!("{} of `{}`", it.machine.id, it.provider()));
        return Err(several(name, each).hint("choose with `--provider`, or give the id"));
    }
    Ok(own.pop().map(Target::Own).or(foreign.pop().map(Target::Foreign)).unwrap_or(Target::Absent))
}
