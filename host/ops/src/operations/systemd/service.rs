use plan_core::Diagnostic;
use plan_core::shell::quote;

use super::manager::{Manager, Unit};
use crate::Sources;
use crate::catalogue::Operation;
use crate::model::{Host, Stop};
use crate::operations::server::shared::service::{Activity, Wish, wish};
use crate::schema::Name;

fields! {
    /// Starts, stops, restarts, reloads, enables or disables a systemd unit.
    ///
    /// A unit whose file an earlier step puts in place is known while planning. Before a unit is
    /// started, restarted or reloaded, systemd reads its files again if they have changed. If it
    /// then fails, the error shows the end of its journal. A unit that does not exist is an error,
    /// or only a warning if it is to be stopped.
    ///
    /// systemd counts a `Type=simple` unit as started before its program has done anything, so the
    /// step looks again a quarter of a second later, and fails if the unit has. To wait until it serves, follow this
    /// step with `server.wait`.
    pub struct Service {
        /// The unit. Without a type such as `.timer`, it is a `.service`.
        service: Name => Service,
        /// Whether it should be active.
        running: bool = true => Nothing,
        /// Restart it, every time. One that is stopped is only started.
        restarted: bool = false => Nothing,
        /// Reload it, every time. One that is stopped is only started.
        reloaded: bool = false => Nothing,
        /// Whether it should start at boot.
        enabled: Option<bool> = None => Nothing,
        /// Set only `enabled`, and leave the unit running or stopped as it is.
        boot_only: bool = false => Nothing,
        /// If the unit's files have changed, have systemd read them even if nothing else is done.
        daemon_reload: bool = false => Nothing,
        /// Address the manager of the user that the step runs as, not the system's.
        user_mode: bool = false => Nothing,
    }
}

impl Operation for Service {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        wish!(self).check()
    }

    fn subject(&self) -> String {
        self.service.to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        Manager { user_mode: self.user_mode }.ensure(host, wish!(self), self.daemon_reload)
    }
}

impl Manager {
    pub fn ensure(self, host: &mut Host<'_>, wish: Wish<'_>, refresh: bool) -> Result<(), Stop> {
        let (scope, unit) = (self.scope(host), self.predict(host, &wish.service.0));
        let (scope, unit) = (scope?, unit?);
        let (key, word) = (format!("{scope}:{}", unit.id), quote(&unit.id));
        let is_missing = unit.load == "not-found";
        // A unit runs on after its file is gone.
        if is_missing && (unit.activity() == Activity::Down || wish.enabled == Some(true)) {
            return wish.absent(host, format!("there is no unit `{}`", unit.id));
        }
        let switch = match (unit.enablement.as_str(), wish.enabled) {
            (state @ ("static" | "indirect" | "generated" | "transient"), Some(_)) => {
                let warning = format!("{} is {state}, so `enabled` has no effect", unit.id);
                host.warn(Diagnostic::new(warning).hint("only a unit with `[Install]` is enabled"));
                None
            }
            (state, _) => wish.switch(host, &key, state == "enabled" && !is_missing),
        };
        let verb = wish.transition(host, &key, unit.activity());
        let starts = verb.is_some_and(|verb| verb != "stop");
        let reloads = (refresh || starts) && self.is_stale(host, &unit, !starts)?;
        if reloads {
            self.reload(host)?;
        }
        if reloads || switch.is_some() || verb.is_some() {
            self.require_access(host)?;
        }
        if switch == Some(true) || starts {
            check_usable(&unit, verb)?;
        }
        // Disabling a linked unit removes it, so it is stopped first. A unit that then fails to
        // start is not enabled either.
        if let Some(verb) = verb {
            host.run(self.command(verb, &word));
        }
        if let Some(enable) = switch {
            let verb = if enable { "enable" } else { "disable" };
            host.run(format!("{} {verb} -- {word}", self.systemctl()));
            self.note_reload(host)?;
        }
        Ok(())
    }

    fn command(self, verb: &str, unit: &str) -> String {
        let systemctl = self.systemctl();
        if verb == "stop" {
            return format!("{systemctl} stop -- {unit}");
        }
        let journal = if self.user_mode { "--user-unit" } else { "--unit" };
        // With `Restart=`, a program may fail until what it needs is up. But from 200 to 243 are
        // systemd's own statuses, for a program that it could not even start.
        let stays_up = format!(
            r#"case $({systemctl} show -p Type -- {unit}) in *=simple | *=exec | *=idle) ;; *) return 0 ;; esac
sleep 0.25; ! {systemctl} show -p ActiveState -p ExecMainStatus -- {unit} | grep -qxE 'ActiveState=failed|ExecMainStatus=2([0-3][0-9]|4[0-3])'"#
        );
        let stays_up = if verb == "reload" { ":" } else { &stays_up };
        format!(
            "stays_up() {{ {stays_up}; }}; {systemctl} {verb} -- {unit} && stays_up || \
             {{ s=$?; journalctl --sync 2>/dev/null; journalctl -q -n 15 --no-pager {journal} {unit} >&2; exit $s; }}"
        )
    }
}

fn check_usable(unit: &Unit, verb: Option<&str>) -> Result<(), Diagnostic> {
    let id = &unit.id;
    let (problem, hint) = match unit.load.as_str() {
        "masked" => ("is masked", format!("`systemctl unmask {id}` undoes that")),
        "not-found" => ("no longer has a unit file", "it can only be stopped".to_owned()),
        "bad-setting" | "error" => {
            ("cannot be loaded", format!("`systemctl status {id}` says why"))
        }
        _ if verb == Some("reload") && !unit.can_reload => {
            ("cannot be reloaded", "it has no `ExecReload`: use `restarted`".to_owned())
        }
        _ => return Ok(()),
    };
    Err(Diagnostic::new(format!("{id} {problem}")).hint(hint))
}
