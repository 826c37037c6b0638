//! A deploy with all that it runs on. Planning runs it, and apply may run it again.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use plan_core::sync::lock;
use plan_core::{Diagnostic, text};
use plan_inventory::{Connection, Inventory, Route};
use plan_sandbox::{Deploy, Inputs};
use plan_secrets::Secrets;

use crate::store::{Hosts, Library};
use crate::{Access, Module, Store};

const LOCAL: &str = "@local";

pub struct Program {
    pub deploy: Deploy,
    pub inputs: Inputs,
    pub modules: Vec<Module>,
    pub inventory: Inventory,
    pub libraries: Libraries,
    pub secrets: Arc<Secrets>,
    /// Use sudo on every host, unless a step says otherwise.
    pub sudo: bool,
    pub filter: StepFilter,
    pub reach: Reach,
    /// Steps with `run_once` that the run which is being retried has done, by
    /// [`OnceStep::key`](crate::OnceStep), and whether each changed anything.
    pub done_once: BTreeMap<String, bool>,
    /// For how many hosts at once the sandbox has room.
    pub room: usize,
}

/// What steps have read of the project and of each module.
pub struct Libraries {
    pub(crate) own: Library,
    pub(crate) of_modules: Vec<Library>,
}

/// The part of the deploy that is to run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StepFilter {
    /// Empty for all steps.
    pub tags: BTreeSet<String>,
    pub skip_tags: BTreeSet<String>,
    /// The name of a step, a block or a section.
    pub start_at: Option<String>,
    /// The deploy leaves out steps by itself, as a playbook does with tags.
    pub is_up_to_deploy: bool,
}

/// Which hosts `on` may name.
#[derive(Default)]
pub struct Reach {
    pub excluded: BTreeSet<String>,
    pub allows_local: bool,
    known: Mutex<HashMap<String, Arc<Access>>>,
}

impl StepFilter {
    pub fn is_empty(&self) -> bool {
        *self == StepFilter::default()
    }
}

impl Libraries {
    pub fn new(
        inputs: &Inputs,
        inventory: &Inventory,
        modules: &[Module],
        store: Arc<Store>,
    ) -> Libraries {
        for Module { package, grantee, limits } in modules {
            store.resources().inspect(|it| it.add(&grantee.name, package, limits));
        }
        let own = Library::new(inputs, store, Hosts(inventory.clone()));
        Libraries { of_modules: modules.iter().map(|it| own.beside(it)).collect(), own }
    }
}

impl Reach {
    pub fn new(excluded: BTreeSet<String>, allows_local: bool) -> Reach {
        Reach { excluded, allows_local, known: Mutex::default() }
    }
}

impl Program {
    pub(crate) fn store(&self) -> &Arc<Store> {
        &self.libraries.own.store
    }

    /// Of a host that `on` names.
    pub(crate) fn access(&self, name: &str) -> Result<Arc<Access>, Diagnostic> {
        if let Some(access) = lock(&self.reach.known).get(name) {
            return Ok(access.clone());
        }
        let access = Arc::new(match self.inventory.find(name) {
            Some(id) => {
                self.inventory.check(id)?;
                Access::of(&self.inventory, id, self.sudo)?
            }
            // `--sudo` is for the hosts of the inventory.
            None if name == LOCAL => {
                let (privilege, secrets, lockout) = Default::default();
                let connection = Connection { route: Route::Local, privilege, secrets, lockout };
                Access { connection, state_dir: None, lock_dir: None }
            }
            None => return Err(self.unknown_host(name)),
        });
        lock(&self.reach.known).insert(name.to_owned(), access.clone());
        Ok(access)
    }

    /// As [`Program::access`], for another host than the one that asks, if it may be reached.
    pub(crate) fn reach(&self, asker: &str, name: &str) -> Result<Arc<Access>, Diagnostic> {
        let access = self.access(name)?;
        let is_local = |access: &Access| access.connection.route == Route::Local;
        // A deploy that runs on this machine already gains nothing by another of its names in the inventory.
        let is_there = || name != LOCAL && self.access(asker).is_ok_and(|own| is_local(&own));
        if is_local(&access) && !self.reach.allows_local && !is_there() {
            return Err(Diagnostic::new(format!(
                "`{name}` is the machine that `plan` runs on, and the deploy may not reach it"
            ))
            .hint("to allow that, set `local = true` under [project] in plan.toml"));
        }
        Ok(access)
    }

    pub(crate) fn unknown_host(&self, name: &str) -> Diagnostic {
        let error =
            Diagnostic::new(format!("the inventory has no host `{}`", text::shorten(name, 80)));
        let names = self.inventory.hosts().map(|id| self.inventory.name(id));
        match (self.inventory.group(name), text::closest(name, names)) {
            (Some(_), _) => error.hint("that is a group: name one of its hosts"),
            (None, Some(near)) => error.hint(format!("did you mean `{near}`?")),
            (None, None) => error,
        }
    }
}
