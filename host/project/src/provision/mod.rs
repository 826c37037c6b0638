//! What lies between a cloud's machines and a deploy on them.

mod first_boot;
mod waiter;

use std::collections::BTreeSet;
use std::path::Path;

use plan_cloud::{Host, Wanted};
use plan_core::{Diagnostic, Result};

pub use self::waiter::Waiter;
use crate::cloud::Created;
use crate::config::Config;

/// `names`, with all that they require. The map has them.
pub fn with_required(map: &[Wanted], names: &[String]) -> Vec<String> {
    let (mut names, mut latest_first) = (names.to_vec(), Vec::from_iter(map));
    latest_first.sort_by_key(|machine| std::cmp::Reverse(machine.wave));
    for machine in latest_first {
        if names.contains(&machine.name) {
            names.extend_from_slice(&machine.requires);
        }
    }
    names
}

/// A mistake that can be found now should not cost a machine.
pub fn check_logins(deploy: &Path, wanted: &[Wanted]) -> Result<()> {
    let secrets = Config::find(deploy)?.unasked_secrets();
    for Wanted { profile, .. } in wanted.iter().filter(|machine| machine.profile.deploy) {
        profile.check_login()?;
        for secret in profile.secrets() {
            secrets.source(&secret.text).map_err(|error| error.at(&secret.place))?;
        }
    }
    Ok(())
}

/// Machines that are ready, in the order of `requires`. Each wave has an apply of its own.
pub struct Waves<'a> {
    ready: Vec<(&'a Wanted, Host)>,
    left: BTreeSet<usize>,
}

pub struct Wave<'a> {
    pub created: Created,
    /// Those that are no targets after all, and why.
    pub blocked: Vec<(&'a str, Diagnostic)>,
}

impl<'a> Waves<'a> {
    pub fn new(ready: Vec<(&'a Wanted, Host)>) -> Waves<'a> {
        Waves { left: ready.iter().map(|(wanted, _)| wanted.wave).collect(), ready }
    }

    pub fn next(&mut self, has_failed: impl Fn(&str) -> bool) -> Option<Wave<'a>> {
        let (wave, mut targets, mut blocked) = (self.left.pop_first()?, Vec::new(), Vec::new());
        for &(wanted, _) in self.ready.iter().filter(|(wanted, _)| wanted.wave == wave) {
            match wanted.requires.iter().find(|name| has_failed(name)) {
                Some(name) => {
                    let why = format!("not deployed: it requires `{name}`, which failed");
                    blocked.push((wanted.name.as_str(), Diagnostic::new(why)));
                }
                None => targets.push(wanted.name.clone()),
            }
        }
        let hosts = self.ready.iter().map(|(_, host)| host.clone()).collect();
        Some(Wave { created: Created { hosts, targets }, blocked })
    }
}
