use plan_core::shell::quote_all;
use plan_core::{Diagnostic, Verb};

use super::dpkg::{Database, PACKAGE_SET, Package, State, record_hold};
use super::marks::{self, Automatic};
use super::spec::Spec;
use super::{get, lists};
use crate::Sources;
use crate::model::{Host, Operation, Stop};
use crate::operations::packages::shared::command::{
    LOCK_TIMEOUT, flags, leading, names, opaque_on_error, require_root,
};
use crate::operations::packages::shared::inverses;
use crate::operations::packages::shared::transaction::{PackageChange, Preview, Transaction};
use crate::schema::{Name, Seconds};

fields! {
    /// Installs or removes packages with apt.
    ///
    /// The plan lists all that apt would install, upgrade or remove, by the lists and packages that
    /// the host has now. It says so where an earlier step may alter that.
    ///
    /// It asks no questions, and keeps configuration files that were edited. A virtual package
    /// counts as installed when something provides it. If a refresh of the step's own leads apt
    /// to want a removal where the plan showed none, the step fails, and the next plan shows it.
    ///
    /// A package that is there only as a dependency is marked as installed manually, so that
    /// `autoremove` spares it. No apt step lets needrestart restart a service.
    pub struct Packages {
        /// Each is `name`, `name=version` or `name/release`. A name may have `:architecture`, and a
        /// version may end in `*`.
        #[needs(AptPackage)] packages: Vec<Name>,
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
        /// More arguments for `apt-get`, such as `-t` and `bookworm-backports`. Its dry run gets
        /// them too.
        #[needs(Code)] extra_args: Vec<String> = Vec::new(),
        /// How long to wait for apt's lock. The step then fails, and says who holds it.
        lock_timeout: Seconds = LOCK_TIMEOUT,
        /// Pass over those that are not installed.
        only_upgrade: bool = false,
        /// While apt runs, have `policy-rc.d` exit with this status. With 101, no package starts or stops a service.
        policy_rc_d: Option<u32> = None,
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
                let problem = format!("give `{}` or `{}`, not both", other.text, spec.text);
                return Err(Diagnostic::new(problem));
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
        names(&self.packages)
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        opaque_on_error(host, |host| self.check(host))
    }
}

impl Packages {
    fn check(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let (database, automatic) = together!(
            Database::read(host),
            self.present.then(|| Automatic::read(host)).transpose()
        )?;
        let mut named: Vec<Named<'_>> = Vec::new();
        for spec in self.packages.iter().map(Spec::parse) {
            let spec = spec?;
            let key = database.key(spec.name);
            if named.iter().all(|other| other.key != key) {
                if !self.only_upgrade {
                    host.manages(inverses::package(&key), self.present);
                }
                named.push(Named { package: database.expected(host, &key), spec, key });
            }
        }
        if let Some(automatic) = automatic {
            if self.only_upgrade {
                named.retain(|it| it.package.state == State::Installed);
                host.wait_for_commands();
            }
            let mut requests = self.drop_virtual(host, &database, &mut named)?;
            requests.extend(named.iter().map(|named| vec![named.key.clone()]));
            let marked = automatic.mark(host, &database, requests, self.lock_timeout);
            let installs = self.install(host, &database, &named, &marked)?;
            self.set_holds(host, &named, installs);
        } else {
            self.remove(host, &database, &named)?;
        }
        require_root(host, "apt")
    }

    /// With every other argument at its default.
    pub fn plain(
        packages: Vec<Name>,
        present: bool,
        update: bool,
        lock_timeout: Seconds,
    ) -> Packages {
        Packages {
            packages,
            present,
            update,
            latest: false,
            cache_time: None,
            hold: None,
            no_recommends: false,
            allow_downgrades: false,
            purge: false,
            extra_args: Vec::new(),
            lock_timeout,
            only_upgrade: false,
            policy_rc_d: None,
        }
    }

    /// Leaves out the names that are only virtual, and that an installed package provides.
    /// Gives the providers of each.
    fn drop_virtual(
        &self,
        host: &mut Host<'_>,
        database: &Database,
        named: &mut Vec<Named<'_>>,
    ) -> Result<Vec<Vec<String>>, Stop> {
        let (mut asked, mut dropped) = (Vec::new(), Vec::new());
        for Named { spec, key, package } in named.iter() {
            let is_missing = matches!(package.state, State::Absent | State::ConfigFiles);
            let providers =
                (is_missing && spec.version.is_none()).then(|| database.providers(host, key));
            if let Some(providers) = providers.filter(|providers| !providers.is_empty()) {
                asked.push((key.clone(), providers, get::has_candidate(host, key)));
            }
        }
        for (key, providers, is_real) in asked {
            if is_real? {
                continue;
            }
            if self.hold == Some(true) {
                return Err(Stop::error(format!("`{key}` is virtual, so it cannot be held")));
            }
            named.retain(|named| named.key != key);
            dropped.push(providers);
        }
        Ok(dropped)
    }

    fn command(&self, arguments: &str, shown: &[PackageChange]) -> String {
        let command = get::command(arguments, shown, self.lock_timeout);
        let Some(status) = self.policy_rc_d else { return command };
        // The second line of its own tells what a killed run left from the host's own file.
        format!(
            r#"p=/usr/sbin/policy-rc.d; ! grep -qsx '# plan' $p || rm -f $p
{{ [ ! -e $p ] && [ ! -L $p ]; }} || mv $p $p.plan || exit
trap 'rm -f $p; {{ [ ! -e $p.plan ] && [ ! -L $p.plan ]; }} || mv $p.plan $p' EXIT; trap 'exit 1' HUP INT TERM
printf '#!/bin/sh\n# plan\nexit {status}\n' >$p && chmod 755 $p && (
{command}
)"#
        )
    }

    /// Only `extra_args` can ask apt to remove what is unused.
    fn sparing(&self, host: &mut Host<'_>, marked: &[String]) -> String {
        if self.extra_args.is_empty() { String::new() } else { marks::sparing(host, marked) }
    }

    fn install(
        &self,
        host: &mut Host<'_>,
        database: &Database,
        named: &[Named<'_>],
        marked: &[String],
    ) -> Result<bool, Stop> {
        let (mut needed, mut words, mut tried) = (Vec::new(), Vec::new(), Vec::new());
        for Named { spec, key, package } in named {
            let is_met = |package: &Package| {
                package.state == State::Installed && spec.accepts(&package.version)
            };
            if !is_met(package) {
                let version = spec.version.unwrap_or_default();
                let is_new = matches!(package.state, State::Absent | State::ConfigFiles);
                needed.push(PackageChange {
                    is_new,
                    ..PackageChange::new(Verb::Install, key, "", version)
                });
            }
            let is_wanted =
                !is_met(package) || self.latest && (!package.held || self.hold == Some(false));
            words.extend(is_wanted.then_some(spec.text));
            let is_met_now = database.packages.get(key).is_some_and(is_met);
            tried.extend((is_wanted || !is_met_now).then_some(spec.text));
        }
        if words.is_empty() {
            return Ok(false);
        }
        let flags = flags([
            (self.no_recommends, "--no-install-recommends"),
            (self.allow_downgrades, "--allow-downgrades"),
            (self.hold.is_some(), "--allow-change-held-packages"),
        ]) + &leading(&self.extra_args);
        let arguments = format!("{flags}install {}", quote_all(words));
        let sparing = self.sparing(host, marked);
        let preview = get::preview(host, &format!("{sparing}{flags}install {}", quote_all(tried)));
        let refreshed = self.update && lists::refresh(host, self.cache_time, self.lock_timeout)?;
        let preview = self.spare_holds(host, database, preview?, named);
        let command = |shown: &_| self.command(&arguments, shown);
        Transaction { package_set: PACKAGE_SET, needed, takes_newest: self.latest, refreshed }
            .plan(host, preview, command)
    }

    fn remove(
        &self,
        host: &mut Host<'_>,
        database: &Database,
        named: &[Named<'_>],
    ) -> Result<(), Stop> {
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
                host.wait_for_commands();
            }
            return Ok(());
        }
        let needed = there
            .iter()
            .map(|it| PackageChange::new(verb, &it.key, &it.package.version, ""))
            .collect();
        let flag = if self.hold.is_some() { "--allow-change-held-packages " } else { "" };
        let extra = leading(&self.extra_args);
        let arguments = |keys: Vec<&String>| format!("{flag}{extra}{action} {}", quote_all(keys));
        let keys = || there.iter().map(|named| &named.key);
        // apt may not have heard yet of what an earlier step installs.
        let known = keys().filter(|key| database.packages.contains_key(*key)).collect();
        let sparing = self.sparing(host, &[]);
        let preview = get::preview(host, &(sparing + &arguments(known)))?;
        let preview = self.spare_holds(host, database, preview, named);
        let command = |shown: &_| self.command(&arguments(keys().collect()), shown);
        Transaction::new(PACKAGE_SET, needed).plan(host, preview, command).map(drop)
    }

    /// Refuses what apt's dry run lets pass. It does not know of an earlier step's holds, and `hold`
    /// lets it change any held package, though that speaks only for those that the step names.
    fn spare_holds(
        &self,
        host: &mut Host<'_>,
        database: &Database,
        preview: Preview,
        named: &[Named<'_>],
    ) -> Preview {
        let changes = match &preview {
            Preview::Changes(changes) => changes,
            Preview::Refused(error) => return Preview::Refused(name_hold(error, database)),
            Preview::Unknown(_) => return preview,
        };
        let breaks_hold = |change: &&PackageChange| {
            let is_allowed =
                self.hold.is_some() && named.iter().any(|named| named.key == change.name);
            let is_earlier_work =
                !change.removes() && PACKAGE_SET.surely_expected(host, &change.name).is_some();
            !is_allowed && !is_earlier_work && database.stays_held(host, &change.name)
        };
        match changes.iter().find(breaks_hold) {
            Some(change) => Preview::Refused(Diagnostic::new(format!(
                "apt would {} {}, which is held",
                if change.removes() { "remove" } else { "change" },
                format!("{} {}", change.name, change.old).trim_end()
            ))),
            None => preview,
        }
    }

    /// Installing a held package lifts its hold, so after `installs` all are marked again.
    fn set_holds(&self, host: &mut Host<'_>, named: &[Named<'_>], installs: bool) {
        let Some(hold) = self.hold else { return };
        let verb = if hold { "hold" } else { "unhold" };
        let mut keys = Vec::new();
        for Named { key, package, .. } in named {
            if package.held != hold {
                host.reason(if hold { Verb::Hold } else { Verb::Unhold }.named(key));
            } else if !(hold && installs) {
                continue;
            }
            record_hold(host, key, hold);
            keys.push(key);
        }
        if !keys.is_empty() {
            let command = format!("apt-mark {verb} {}", quote_all(keys));
            host.commands().run(get::when_unlocked(&command, self.lock_timeout));
        }
    }
}

/// apt 3's solver tells of a clash with a held package without saying that it is held.
fn name_hold(error: &Diagnostic, database: &Database) -> Diagnostic {
    let mut words = error.notes.iter().flat_map(|note| note.split([' ', ':', '\n']));
    let held = words.find(|word| database.packages.get(*word).is_some_and(|it| it.held));
    held.into_iter().fold(error.clone(), |error, name| error.note(format!("{name} is held")))
}
