//! The accounts that a run has opened, and what they hold.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use futures::StreamExt;
use futures::future::join_all;
use indexmap::IndexMap;
use plan_core::{Diagnostic, Result};

use crate::account::Account;
use crate::config::Access;
use crate::http::Fault;
use crate::journal::{Journal, JournalEntry};
use crate::machine::Recalled;
use crate::{Config, Machine, Provider, Reveal, ec2};

/// The state of a machine that was asked for, and that its provider has yet to show.
pub const UNCONFIRMED: &str = "unconfirmed";

pub struct Cloud {
    pub config: Config,
    pub(crate) reveal: Box<Reveal>,
    pub(crate) journal: Journal,
    pub(crate) known_hosts: PathBuf,
}

/// An account, and what it held when the run first looked.
pub(crate) struct Survey {
    pub account: Rc<Account>,
    pub machines: Vec<Machine>,
    pub entries: Vec<JournalEntry>,
    /// The nonces of the entries whose machines may be there, out of sight.
    pub hidden: Vec<String>,
}

/// A machine with the account that it is in.
#[derive(Clone)]
pub struct Listed {
    pub machine: Machine,
    pub(crate) account: Rc<Account>,
}

pub struct Listing {
    pub machines: Vec<Listed>,
    /// The providers that could not be listed, by name.
    pub failures: Vec<(String, Diagnostic)>,
    /// The journal's machines that were not looked for where they are.
    pub(crate) unseen: Vec<(JournalEntry, Diagnostic)>,
}

impl Listing {
    pub fn warnings(&self) -> impl Iterator<Item = &Diagnostic> {
        self.unseen.iter().map(|(_, warning)| warning)
    }

    /// Asks the guest agents of `plan`'s own machines. One that does not answer stays as it is.
    pub async fn add_addresses(&mut self) {
        let ask = async |Listed { machine, account }: &mut Listed| {
            if machine.is_finished() {
                account.add_address(machine).await;
            }
        };
        futures::stream::iter(&mut self.machines).for_each_concurrent(8, ask).await;
    }
}

impl Listed {
    pub fn provider(&self) -> &str {
        &self.account.provider.name
    }

    pub fn account(&self) -> &str {
        &self.account.id
    }
}

pub(crate) type Site = (Arc<Provider>, Option<String>);

impl Survey {
    pub fn listed(&self) -> impl Iterator<Item = Listed> {
        self.machines.iter().map(|m| Listed { machine: m.clone(), account: self.account.clone() })
    }
}

impl Cloud {
    /// `state` is a folder that lasts from run to run.
    pub fn new(config: Config, state: PathBuf, reveal: Box<Reveal>) -> Cloud {
        let (journal, known_hosts) =
            (Journal { folder: state.join("journal") }, state.join("known_hosts"));
        Cloud { config, reveal, journal, known_hosts }
    }

    /// One for each site, in their order. A site that comes up again is not asked again.
    pub(crate) async fn survey(&self, sites: &[Site]) -> Vec<Result<Rc<Survey>>> {
        let key = |(provider, region): &Site| (provider.name.clone(), region.clone());
        let distinct: IndexMap<_, &Site> = sites.iter().map(|site| (key(site), site)).collect();
        let surveys = join_all(distinct.values().map(async |(provider, region)| {
            self.look(provider, region).await.map(Rc::new).map_err(|fault| {
                Diagnostic::from(fault)
                    .context(format!("cannot list the machines of `{}`", provider.name))
                    .at(&provider.place)
            })
        }))
        .await;
        let surveys: IndexMap<_, _> = distinct.into_keys().zip(surveys).collect();
        sites.iter().map(|site| surveys[&key(site)].clone()).collect()
    }

    pub(crate) async fn look(
        &self,
        provider: &Arc<Provider>,
        region: &Option<String>,
    ) -> Result<Survey, Fault> {
        let account = Account::open(provider.clone(), region.clone(), &self.reveal).await?;
        // The journal comes first, so that it is no newer than the listing that it is held against.
        let mut entries = self.journal.entries()?;
        entries.retain(|entry| entry.account == account.id);
        let expects_spot_requests = entries.iter().any(|entry| entry.persistent_spot)
            || self.config.has_persistent_spot(&provider.name);
        let (mut machines, mut hidden) = (account.list(expects_spot_requests).await?, Vec::new());
        for entry in &entries {
            match machines.iter_mut().find(|machine| machine.has_nonce(&entry.mark.nonce)) {
                Some(Machine { mark: Some(mark), .. }) => mark.unfinished |= entry.mark.unfinished,
                _ if entry.mark.unfinished
                    || entry.was_sent_within(ec2::LAG)
                    || account.may_hide_machines() =>
                {
                    let machine = match account.recall(entry).await? {
                        Recalled::Found(machine) => machine,
                        Recalled::Unsure => unconfirmed(entry),
                        Recalled::Gone => continue,
                        Recalled::Hidden => {
                            hidden.push(entry.mark.nonce.clone());
                            continue;
                        }
                    };
                    machines.retain(|listed| listed.id != machine.id || listed.id.is_empty());
                    machines.push(machine);
                }
                _ => {}
            }
        }
        machines.retain(|machine| !machine.is_gone());
        Ok(Survey { account: Rc::new(account), machines, entries, hidden })
    }

    /// Every region that a provider, its profiles or the journal names for it.
    pub(crate) fn sites(&self, providers: &[Arc<Provider>]) -> Result<Vec<Site>> {
        let (entries, mut sites) = (self.journal.entries()?, Vec::new());
        for provider in providers {
            let used = entries.iter().filter(|entry| entry.mark.provider == provider.name);
            let regions: BTreeSet<Option<String>> = match provider.access {
                Access::Ec2(_) => {
                    let configured = self.config.regions(provider).into_iter().map(|it| it.name);
                    configured.chain(used.filter_map(|e| e.region.clone())).map(Some).collect()
                }
                Access::Proxmox(_) => [None].into(),
            };
            sites.extend(regions.into_iter().map(|region| (provider.clone(), region)));
        }
        Ok(sites)
    }

    pub async fn list(&self, providers: &[Arc<Provider>]) -> Result<Listing> {
        let entries = self.journal.entries()?;
        let (sites, mut surveys, mut failures) = (self.sites(providers)?, Vec::new(), Vec::new());
        for ((provider, _), survey) in sites.iter().zip(self.survey(&sites).await) {
            match survey {
                Ok(survey) => surveys.push(survey),
                Err(error) => failures.push((provider.name.clone(), error)),
            }
        }
        // A provider that failed is reported as that, and one that was left out is not in question.
        let is_due = |entry: &JournalEntry| {
            let name = &entry.mark.provider;
            let was_asked = providers.iter().any(|provider| provider.name == *name);
            (was_asked || self.config.provider(name).is_err())
                && !failures.iter().any(|(failed, _)| failed == name)
        };
        let warn = |entry| self.unseen(&entry, &surveys).map(|warning| (entry, warning));
        let unseen = entries.into_iter().filter(is_due).filter_map(warn).collect();
        let is_covered = |provider: &Provider| {
            let is_former =
                |region: &Option<String>| region.as_deref() == Some(ec2::FALLBACK_REGION);
            failures.iter().any(|(failed, _)| *failed == provider.name)
                || sites.iter().any(|(it, region)| it.name == provider.name && is_former(region))
        };
        let has_moved = |provider: &&Arc<Provider>| {
            self.config.regions(provider).iter().any(|region| region.replaces_fallback)
        };
        let moved: Vec<_> =
            providers.iter().filter(has_moved).filter(|it| !is_covered(it)).collect();
        let former = join_all(moved.iter().map(|provider| self.survey_former_region(provider)));
        for (provider, survey) in moved.iter().zip(former.await) {
            match survey {
                Ok(survey) => surveys.extend(survey),
                Err(error) => failures.push((provider.name.clone(), error)),
            }
        }
        Ok(Listing { machines: once_each(&surveys), failures, unseen })
    }
}

/// A machine that several providers can see comes under the one that made it, or else the first.
pub(crate) fn once_each(surveys: &[Rc<Survey>]) -> Vec<Listed> {
    let mut machines = IndexMap::new();
    for listed in surveys.iter().flat_map(|survey| survey.listed()) {
        let Machine { id, mark, .. } = &listed.machine;
        // Two nodes of one Proxmox cluster pass for two accounts, but a nonce is one machine's.
        let key =
            (mark.as_ref().map_or(listed.account(), |mark| &mark.nonce).to_owned(), id.clone());
        if listed.machine.is_made_through(listed.provider()) || !machines.contains_key(&key) {
            machines.insert(key, listed);
        }
    }
    machines.into_values().collect()
}

fn unconfirmed(entry: &JournalEntry) -> Machine {
    Machine {
        id: entry.id.clone().unwrap_or_default(),
        name: entry.name.clone(),
        state: UNCONFIRMED.to_owned(),
        mark: Some(crate::Mark { unfinished: true, ..entry.mark.clone() }),
        ..Machine::default()
    }
}
