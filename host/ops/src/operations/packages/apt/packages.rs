use plan_core::Diagnostic;
use plan_core::shell::{quote, quote_all};

use super::dpkg::{Database, LEDGER, Package, State, record_hold};
use super::spec::Spec;
use super::{get, lists};
use crate::Sources;
use crate::catalogue::Operation;
use crate::model::{Host, Stop};
use crate::operations::packages::shared::command::LOCK_TIMEOUT;
use crate::operations::packages::shared::transaction::{Change, Preview, Transaction, Verb};
use crate::schema::{Name, Seconds};

fields! {
    /// Installs or removes packages with apt. The plan lists all that apt would install, upgrade
    /// or remove for it.
    ///
    /// It asks no questions, and keeps configuration files that were edited. A virtual package
    /// counts as installed when something provides it. If a refresh of the step's own leads apt
    /// to want a removal where the plan showed none, the step fails, and the next plan shows it.
    pub struct Packages {
        /// Each is `name`, `name=version` or `name/release`. A name may have `:architecture`, and a
        /// version may end in `*`.
        packages: Vec<Name>,
        /// Whether they should be installed.
        present: bool = true,
        /// Upgrade those that have a newer version, unless they are held.
        latest: bool = false,
        /// Refresh the package lists first, if there is something to install or `latest` is set.
        update: bool = false,
        /// With `update`: as in `apt.update`.
        cache_time: Option<Seconds> = None,
        /// Hold them at their version, or lift their hold. Unless it is given, a step that would
        /// change a held package is refused.
        hold: Option<bool> = None,
        /// Leave out the packages that they only recommend.
        no_recommends: bool = false,
        /// Let a version be older than the one that is installed.
        allow_downgrades: bool = false,
        /// When removing, delete their configuration files too.
        purge: bool = false,
        /// How long to wait for apt's lock. The step then fails, and says who holds it.
        lock_timeout: Seconds = LOCK_TIMEOUT,
    }
}

/// A package that the step names, as the earlier steps will leave it.
struct Named<'a> {
    spec: Spec<'a>,
    key: String,
    package: Package,
}

impl Operation for Packages {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        let specs = self.packages.iter().map(Spec::parse).collect::<Result<Vec<_>, _>>()?;
        for (index, spec) in specs.iter().enumerate() {
            let clashes = |other: &&Spec<'_>| other.name == spec.name && other.text != spec.text;
            if let Some(other) = specs[..index].iter().find(clashes) {
                return Err(Diagnostic::new(format!(
                    "give `{}` or `{}`, not both",
                    other.text, spec.text
                )));
            }
        }
        let problem = if self.present && self.purge {
            "`purge` needs `present` to be false"
        } else if !self.present && (self.latest || self.hold == Some(true)) {
            "`latest` and `hold` are for packages that are present"
        } else if self.cache_time.is_some() && !self.update {
            "`cache_time` needs `update`"
        } else {
            return Ok(());
        };
        Err(Diagnostic::new(problem))
    }

    fn subject(&self) -> String {
        self.packages.iter().map(Name::to_string).collect::<Vec<_>>().join(", ")
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let database = Database::read(host);
        let (_, database) = (host.identity()?, database?);
        let mut named: Vec<Named<'_>> = Vec::new();
        for spec in self.packages.iter().map(Spec::parse) {
            let spec = spec?;
            let key = database.key(spec.name);
            if named.iter().all(|other| other.key != key) {
                named.push(Named { package: database.expected(host, &key), spec, key });
            }
        }
        let acts = if self.present {
            self.drop_virtual(host, &database, &mut named)?;
            let installs = self.install(host, &named)?;
            self.set_holds(host, &named, installs) || installs
        } else {
            self.remove(host, &database, &named)?
        };
        get::require_root_if(host, acts)
    }
}

impl Packages {
    /// Leaves out the names that are only virtual, and that an installed package provides.
    fn drop_virtual(
        &self,
        host: &mut Host<'_>,
        database: &Database,
        named: &mut Vec<Named<'_>>,
    ) -> Result<(), Stop> {
        let mut asked = Vec::new();
        for Named { spec, key, package } in named.iter() {
            let is_missing = matches!(package.state, State::Absent | State::ConfigFiles);
            if is_missing && spec.version.is_none() && database.provides(host, key) {
                asked.push((key.clone(), get::has_candidate(host, &quote(key))));
            }
        }
        for (key, is_real) in asked {
            if is_real? {
                continue;
            }
            if self.hold == Some(true) {
                return Err(Stop::error(format!("`{key}` is virtual, so it cannot be held")));
            }
            named.retain(|named| named.key != key);
        }
        Ok(())
    }

    fn install(&self, host: &mut Host<'_>, named: &[Named<'_>]) -> Result<bool, Stop> {
        let (mut needed, mut words) = (Vec::new(), Vec::new());
        for Named { spec, key, package } in named {
            if package.state != State::Installed || !spec.accepts(&package.version) {
                needed.push(Change::new(Verb::Install, key, "", spec.version.unwrap_or_default()));
            } else if !self.latest || package.held && self.hold != Some(false) {
                continue;
            }
            words.push(spec.text);
        }
        if words.is_empty() {
            return Ok(false);
        }
        let flags = [
            (self.no_recommends, "--no-install-recommends "),
            (self.allow_downgrades, "--allow-downgrades "),
            (self.hold.is_some(), "--allow-change-held-packages "),
        ];
        let flags: String =
            flags.iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| *flag).collect();
        let arguments = format!("{flags}install {}", quote_all(words));
        let preview = get::preview(host, &arguments);
        let refreshed = self.update && lists::refresh(host, self.cache_time, self.lock_timeout)?;
        let preview = self.spare_other_holds(host, preview?, named)?;
        Transaction { ledger: LEDGER, needed, takes_newest: self.latest, refreshed }.plan(
            host,
            preview,
            |shown| get::command(&arguments, shown, self.lock_timeout),
        )
    }

    fn remove(
        &self,
        host: &mut Host<'_>,
        database: &Database,
        named: &[Named<'_>],
    ) -> Result<bool, Stop> {
        let (verb, action) =
            if self.purge { (Verb::Purge, "purge") } else { (Verb::Remove, "remove") };
        let is_there = |Named { spec, package, .. }: &&Named<'_>| {
            let is_gone = package.state == State::Absent
                || package.state == State::ConfigFiles && !self.purge;
            !is_gone && spec.accepts(&package.version)
        };
        let there: Vec<&Named<'_>> = named.iter().filter(is_there).collect();
        if there.is_empty() {
            if !named.is_empty() {
                host.doubt_after_opaque();
            }
            return Ok(false);
        }
        let needed =
            there.iter().map(|it| Change::new(verb, &it.key, &it.package.version, "")).collect();
        let flag = if self.hold.is_some() { "--allow-change-held-packages " } else { "" };
        let arguments = |keys: Vec<&String>| format!("{flag}{action} {}", quote_all(keys));
        let keys = || there.iter().map(|named| &named.key);
        // apt may not have heard yet of what an earlier step installs.
        let known = keys().filter(|key| database.packages.contains_key(*key)).collect();
        let preview = get::preview(host, &arguments(known))?;
        let preview = self.spare_other_holds(host, preview, named)?;
        Transaction { ledger: LEDGER, needed, takes_newest: false, refreshed: false }.plan(
            host,
            preview,
            |shown| get::command(&arguments(keys().collect()), shown, self.lock_timeout),
        )
    }

    /// `hold` lets apt change any held package, but speaks only for those that the step names.
    fn spare_other_holds(
        &self,
        host: &mut Host<'_>,
        preview: Preview,
        named: &[Named<'_>],
    ) -> Result<Preview, Stop> {
        let (Some(_), Preview::Changes(changes)) = (self.hold, &preview) else {
            return Ok(preview);
        };
        let database = Database::read(host)?;
        let is_foreign_hold = |change: &&Change| {
            named.iter().all(|named| named.key != change.name)
                && database.expected(host, &change.name).held
        };
        Ok(match changes.iter().find(is_foreign_hold) {
            Some(change) => Preview::Refused(Diagnostic::new(format!(
                "apt would {}, which is held",
                change.describe()
            ))),
            None => preview,
        })
    }

    /// Installing a held package lifts its hold, so after `installs` all are marked again.
    fn set_holds(&self, host: &mut Host<'_>, named: &[Named<'_>], installs: bool) -> bool {
        let Some(hold) = self.hold else { return false };
        let verb = if hold { "hold" } else { "unhold" };
        let mut keys = Vec::new();
        for Named { key, package, .. } in named {
            if package.held != hold {
                host.reason(format!("{verb} {key}"));
            } else if !(hold && installs) {
                continue;
            }
            record_hold(host, key, hold);
            keys.push(key);
        }
        if keys.is_empty() {
            return false;
        }
        host.run(get::when_unlocked(
            &format!("apt-mark {verb} {}", quote_all(keys)),
            self.lock_timeout,
        ));
        true
    }
}
