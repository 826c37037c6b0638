use plan_core::{Diagnostic, Map, Verb};

use super::manager::Manager;
use super::unit::{Unit, is_template};
use crate::Sources;
use crate::model::{Host, Operation, Stop, Thing, call};
use crate::operations::service::{Activity, Handled, Wanted};
use crate::schema::Name;

fields! {
    /// Starts, stops, restarts, reloads, enables or disables a systemd unit.
    ///
    /// A unit whose file an earlier step puts in place is known while planning, as is one that is
    /// [generated](system.md#generated-units) from such a file, like a Quadlet's. Before a unit is
    /// started, restarted or reloaded, systemd reads its files again if they have changed. If it
    /// then fails, the error shows the end of its journal. A unit that does not exist is an error,
    /// or only a warning if it is to be stopped.
    ///
    /// `enabled` does what `systemctl enable` and `disable` do, but a linked unit [keeps its link](system.md#enabled).
    ///
    /// systemd counts a `Type=simple` unit as started before its program has done anything, so the
    /// step looks again a quarter of a second later, and fails if the unit has. To wait until it serves, follow this
    /// step with `server.wait`.
    pub struct Service {
        /// The unit. Without a type such as `.timer`, it is a `.service`.
        #[needs(Service)] service: Name,
        ..wanted: Wanted,
        /// If the unit's files have changed, have systemd read them even if nothing else is done.
        daemon_reload: bool = false,
        /// Address the manager of the user that the step runs as, not the system's.
        user_mode: bool = false,
        /// With `false`, a systemd unit that fails just after it has started does not fail the step.
        must_stay_up: bool = true,
    }
}

impl Operation for Service {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        self.wanted.check(&self.service)
    }

    fn subject(&self) -> String {
        self.service.to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let manager = Manager { user_mode: self.user_mode };
        manager.ensure(host, &self.service, &self.wanted, self.daemon_reload, self.must_stay_up)
    }
}

impl Manager {
    pub fn ensure(
        self,
        host: &mut Host<'_>,
        name: &Name,
        wanted: &Wanted,
        refresh: bool,
        must_stay_up: bool,
    ) -> Result<(), Stop> {
        let mut unit = self.predict(host, &name.0)?;
        let id = unit.id.clone();
        let thing = Thing::named(if self.user_mode { "user unit" } else { "unit" }, &id);
        host.manages(thing.clone(), wanted.upholds());
        if is_template(&id) && !wanted.boot_only {
            let instance = id.replacen("@.", "@NAME.", 1);
            return Err(Diagnostic::new(format!("{id} is a template, which does not run"))
                .hint(format!("name an instance, such as `{instance}`, or set `boot_only`"))
                .into());
        }
        if unit.is_missing() && wanted.starts() {
            self.expect_generated(host, &mut unit, refresh)?;
        }
        let switch = self.switch(host, &unit, wanted.enabled)?;
        // A unit runs on after its file is gone, and its links stay.
        let is_gone = unit.activity() == Activity::Down && (switch.is_none() || wanted.starts());
        if unit.is_missing() && (is_gone || wanted.enabled == Some(true)) {
            return wanted.absent(host, format!("there is no unit `{id}`"));
        }
        let key = self.key(host, &id)?;
        let verb = wanted.transition(host, &key, unit.activity());
        let starts = verb.is_some_and(|verb| verb != Verb::Stop);
        let transition =
            verb.map(|verb| self.transition(host, &unit, verb, must_stay_up)).transpose()?;
        let reloads = transition.as_ref().is_some_and(|it| it.needs_reload)
            || (refresh || starts) && self.is_stale(host, &unit, !starts)?;
        if reloads {
            self.reload(host)?;
        }
        if reloads || switch.is_some() || verb.is_some() {
            self.require_access(host)?;
        }
        if starts || switch.is_some() && wanted.enabled == Some(true) {
            check_usable(&unit, verb)?;
            self.warn_unless_lingering(host)?;
        }
        let step = Map::new().with("service", &*id).with("user_mode", self.user_mode);
        let (step, enables) = (call("systemd.service", step), switch.as_ref().and(wanted.enabled));
        Handled { thing, step, found: unit.activity(), verb, enables }.note_inverse(host);
        let mut commands = Vec::from_iter(transition.map(|transition| transition.command));
        if let Some(switch) = switch {
            // A unit that fails to start is not enabled either. But systemd may take a running unit
            // for dead once it gains an alias that other units already name, such as `sshd.service`.
            let at =
                if switch.adds_alias && verb == Some(Verb::Start) { 0 } else { commands.len() };
            commands.splice(at..at, switch.commands);
            self.note_reload(host)?;
        }
        commands.into_iter().for_each(|command| host.commands().run(command));
        Ok(())
    }
}

fn check_usable(unit: &Unit, verb: Option<Verb>) -> Result<(), Diagnostic> {
    let id = &unit.id;
    let (problem, hint) = match unit.load.as_str() {
        "masked" => ("is masked", format!("`systemctl unmask {id}` undoes that")),
        "not-found" => ("no longer has a unit file", "it can only be stopped".to_owned()),
        "bad-setting" | "error" => {
            ("cannot be loaded", format!("`systemctl status {id}` says why"))
        }
        _ if verb == Some(Verb::Reload) && !unit.can_reload => {
            ("cannot be reloaded", "it has no `ExecReload`: use `restarted`".to_owned())
        }
        _ => return Ok(()),
    };
    Err(Diagnostic::new(format!("{id} {problem}")).hint(hint))
}
