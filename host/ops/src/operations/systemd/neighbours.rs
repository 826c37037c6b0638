//! What starting, stopping, restarting or reloading a unit does to the units around it.

use plan_core::shell::quote_all;
use plan_core::{Diagnostic, Verb, Why};

use super::manager::{Manager, changed_files};
use super::ties::{self, Tie, Ties};
use super::unit::{Unit, file_name};
use crate::model::{Host, Stop, Together, Topic};
use crate::operations::service::{Activity, RUNNING, activity};

/// systemd does not know who is tied to a unit until it loads them, so a step that starts a unit
/// sets each of its ties. The name is a [`Manager::tie_key`], and then that unit's.
const TIED: Topic<()> = Topic::new("unit tie");

impl Manager {
    fn state(self, host: &mut Host<'_>, unit: &Unit) -> Result<Activity, Stop> {
        let key = self.key(host, &unit.id)?;
        Ok(activity(host, &key, unit.activity()))
    }

    /// It raises no doubt, since a start pulls the unit in whatever its state.
    fn may_be_down(self, host: &mut Host<'_>, unit: &Unit) -> Result<bool, Stop> {
        let key = self.key(host, &unit.id)?;
        Ok(match RUNNING.peek(host, &key) {
            Some(expected) => expected.known() != Some(Some(true)),
            None => unit.activity() == Activity::Down,
        })
    }

    /// systemd passes over a name that is no unit's, and a recording may lack any of them.
    fn read_all(self, host: &mut Host<'_>, names: &[String]) -> Result<Vec<Unit>, Stop> {
        let units = names.iter().map(|name| {
            let unit = self.read(host, name)?;
            let is_rewritten = !changed_files(host, Some(&unit)).is_empty();
            if is_rewritten { self.predict(host, name) } else { Ok(unit) }
        });
        match units.readable() {
            Err(Stop::Unanswered) if host.context.answers.is_offline() => Ok(Vec::new()),
            units => units,
        }
    }

    /// Those of `names` that are active by now.
    pub(super) fn active(self, host: &mut Host<'_>, names: &[String]) -> Result<Vec<Unit>, Stop> {
        let mut active = Vec::new();
        for unit in self.read_all(host, names)? {
            if self.state(host, &unit)? == Activity::Up {
                active.push(unit);
            }
        }
        Ok(active)
    }

    fn tie_key(self, host: &mut Host<'_>, tie: Tie, id: &str) -> Result<String, Stop> {
        Ok(format!("{} {tie:?} ", self.key(host, id)?))
    }

    /// The units that earlier steps start, and that have this tie to `id`.
    fn newly_tied(self, host: &mut Host<'_>, tie: Tie, id: &str) -> Result<Vec<String>, Stop> {
        let prefix = self.tie_key(host, tie, id)?;
        Ok(TIED.below(host, &prefix).into_iter().map(|(name, _)| name).collect())
    }

    /// The active units that stop when `stopped` do, at any depth.
    pub(super) fn dependants(
        self,
        host: &mut Host<'_>,
        stopped: &[&Unit],
    ) -> Result<Vec<String>, Stop> {
        let mut seen: Vec<String> = stopped.iter().map(|unit| unit.id.clone()).collect();
        let mut names = Vec::new();
        for unit in stopped {
            names.extend(unit.wiring.dependants.clone());
            names.extend(self.newly_tied(host, Tie::Follows, &unit.id)?);
        }
        while !names.is_empty() {
            names.sort();
            for unit in self.active(host, &std::mem::take(&mut names))? {
                if !seen.contains(&unit.id) {
                    names.extend(self.newly_tied(host, Tie::Follows, &unit.id)?);
                    names.extend(unit.wiring.dependants);
                    seen.push(unit.id);
                }
            }
        }
        Ok(seen.split_off(stopped.len()))
    }

    fn predict_dependants_stop(
        self,
        host: &mut Host<'_>,
        units: &[&Unit],
        cause: Why,
    ) -> Result<Vec<String>, Stop> {
        let dependants = self.dependants(host, units)?;
        for id in &dependants {
            host.reason(Verb::Stop.named(id).because(cause.clone()));
        }
        for id in units.iter().map(|unit| &unit.id).chain(&dependants) {
            let key = self.key(host, id)?;
            RUNNING.set(host, &key, Some(false));
        }
        Ok(dependants)
    }

    pub(super) fn predict_stop(
        self,
        host: &mut Host<'_>,
        units: &[&Unit],
        cause: Why,
    ) -> Result<(), Stop> {
        let sockets: Vec<_> = units.iter().map(|unit| self.sockets(host, unit)).collect();
        let dependants = self.predict_dependants_stop(host, units, cause)?;
        for (unit, sockets) in units.iter().zip(sockets) {
            for Unit { id, .. } in sockets?.iter().filter(|it| !dependants.contains(&it.id)) {
                let warning = format!("{id} will start {} again at the next connection", unit.id);
                host.warn(Diagnostic::new(warning).hint("stop the socket in an earlier step"));
            }
        }
        Ok(())
    }

    /// For a step whose subject is not a unit. It stops those of `names` that have not stopped by now.
    pub fn stop_all(self, host: &mut Host<'_>, names: &[String]) -> Result<(), Stop> {
        let mut units = Vec::new();
        for unit in self.read_all(host, names)? {
            if self.state(host, &unit)? != Activity::Down {
                host.reason(Verb::Stop.named(&unit.id));
                units.push(unit);
            }
        }
        if !units.is_empty() {
            self.predict_stop(host, &Vec::from_iter(&units), depending_on(&units))?;
            let words = quote_all(units.iter().map(|unit| &unit.id));
            host.commands().run(format!("{} stop -- {words}", self.systemctl()));
        }
        Ok(())
    }

    /// For a start or a restart. It starts what the unit needs, and stops what any of them conflicts with.
    pub(super) fn predict_start(self, host: &mut Host<'_>, unit: &Unit) -> Result<(), Stop> {
        let (mut seen, mut rivals) = (vec![unit.id.clone()], Vec::new());
        let mut needed = self.note_start(host, unit, &mut rivals)?;
        while !needed.is_empty() {
            for other in self.read_all(host, &std::mem::take(&mut needed))? {
                let is_new = other.load == "loaded" && !seen.contains(&other.id);
                if is_new && self.may_be_down(host, &other)? {
                    host.reason(Verb::Start.named(&other.id).because(Why::PulledIn));
                    // It may fail, find a condition unmet, or be done at once.
                    let key = self.key(host, &other.id)?;
                    RUNNING.set(host, &key, None);
                    needed.extend(self.note_start(host, &other, &mut rivals)?);
                    seen.push(other.id);
                }
            }
        }
        let mut rivals = self.active(host, &rivals)?;
        rivals.retain(|rival| !seen.contains(&rival.id));
        rivals.sort_by(|one, other| one.id.cmp(&other.id));
        rivals.dedup_by(|one, other| one.id == other.id);
        for rival in &rivals {
            host.reason(Verb::Stop.named(&rival.id).because(Why::Conflicts));
        }
        self.predict_dependants_stop(host, &Vec::from_iter(&rivals), depending_on(&rivals))
            .map(drop)
    }

    /// Tells later steps of its ties, adds to `rivals`, and gives the units that it pulls in.
    fn note_start(
        self,
        host: &mut Host<'_>,
        unit: &Unit,
        rivals: &mut Vec<String>,
    ) -> Result<Vec<String>, Stop> {
        let ties = ties_of(host, unit)?;
        for (tie, other) in ties.iter().filter(|it| matches!(it.0, Tie::Follows | Tie::Conflicts)) {
            let key = self.tie_key(host, *tie, other)? + &unit.id;
            TIED.set(host, &key, ());
        }
        rivals.extend(named(&ties, Tie::Conflicts));
        rivals.extend(self.newly_tied(host, Tie::Conflicts, &unit.id)?);
        Ok(named(&ties, Tie::Starts))
    }

    pub(super) fn predict_reload(self, host: &mut Host<'_>, unit: &Unit) -> Result<(), Stop> {
        let mut seen = vec![unit.id.clone()];
        let mut names = named(&ties_of(host, unit)?, Tie::Reloads);
        while !names.is_empty() {
            for other in self.active(host, &std::mem::take(&mut names))? {
                if other.can_reload && !seen.contains(&other.id) {
                    host.reason(Verb::Reload.named(&other.id).because(Why::Propagated));
                    names.extend(named(&ties_of(host, &other)?, Tie::Reloads));
                    seen.push(other.id);
                }
            }
        }
        Ok(())
    }
}

/// With the files of earlier steps.
fn ties_of(host: &mut Host<'_>, unit: &Unit) -> Result<Ties, Stop> {
    let mut implied = unit.wiring.implied_ties.clone();
    for (path, node) in host.changed_paths() {
        let folder = file_name(&path.parent());
        let key = match folder.strip_prefix(&unit.id) {
            Some(".wants") => "Wants",
            Some(".requires") => "Requires",
            Some(".upholds") => "Upholds",
            _ => continue,
        };
        let linked = ties::of(key, &file_name(path));
        implied = if node.is_some() { &implied | &linked } else { &implied - &linked };
    }
    Ok(&ties::declared(&unit.id, &unit.texts(host)?) | &implied)
}

fn named(ties: &Ties, wanted: Tie) -> Vec<String> {
    ties.iter().filter(|(tie, _)| *tie == wanted).map(|(_, name)| name.clone()).collect()
}

fn depending_on(units: &[Unit]) -> Why {
    let [only] = units else { return Why::DependsOnOthers };
    Why::DependsOn { unit: Some(only.id.clone()) }
}
