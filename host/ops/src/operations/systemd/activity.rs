//! Starting, stopping, restarting and reloading a unit.

use plan_core::shell::{quote, quote_all};
use plan_core::{Change, Verb, Why};

use super::manager::Manager;
use super::unit::Unit;
use crate::model::{Host, Stop};
use crate::operations::service::{self, Activity, RUNNING};

pub struct Transition {
    pub command: String,
    /// systemd must read its files first, whether or not any has changed.
    pub needs_reload: bool,
}

fn is_sshd(service: &Unit) -> bool {
    ["ssh.service", "sshd.service"].contains(&service.id.as_str())
}

impl Manager {
    pub(super) fn transition(
        self,
        host: &mut Host<'_>,
        unit: &Unit,
        verb: Verb,
        must_stay_up: bool,
    ) -> Result<Transition, Stop> {
        let (systemctl, word) = (self.systemctl(), quote(&unit.id));
        if verb == Verb::Stop {
            self.predict_stop(host, &[unit], Why::DependsOn { unit: None })?;
            let command = format!("{systemctl} stop -- {word}");
            return Ok(Transition { command, needs_reload: false });
        }
        match verb {
            Verb::Reload => self.predict_reload(host, unit)?,
            _ => self.predict_start(host, unit)?,
        }
        if let Some(service) = self.holder_of(host, unit)? {
            host.reason(Verb::Restart.named(&service.id).because(Why::HoldsSocket));
            return self.restart_together(host, unit, &service);
        }
        // Under a socket, Debian's sshd dies of a reload, and Ubuntu's keeps its old `Port`.
        if is_sshd(unit)
            && verb != Verb::Start
            && let Some(socket) = self.sockets(host, unit)?.first()
        {
            host.reason(
                Change::from(Verb::Restart).because(Why::WithSocket { unit: socket.id.clone() }),
            );
            return self.restart_together(host, socket, unit);
        }
        if verb == Verb::Restart {
            self.predict_restart(host, &[unit])?;
        }
        let (starts, verb) = (verb != Verb::Reload, service::command(verb));
        let reset = if starts { self.reset(&word) } else { String::new() };
        let command = self.watched(
            unit,
            &format!("{reset}{systemctl} {verb} -- {word}"),
            starts && must_stay_up,
        );
        Ok(Transition { command, needs_reload: false })
    }

    /// systemd refuses to start a unit that has been started too often of late, even once the cause
    /// is mended. A restart would then leave it stopped. `units` are shell words.
    fn reset(self, units: &str) -> String {
        format!("{} reset-failed -- {units} 2>/dev/null\n", self.systemctl())
    }

    /// The active sockets that start `service`.
    pub(super) fn sockets(self, host: &mut Host<'_>, service: &Unit) -> Result<Vec<Unit>, Stop> {
        let mut names = service.wiring.triggered_by.clone();
        names.retain(|name| name.ends_with(".socket"));
        // systemd does not know of a socket that it has not loaded, and an earlier step may start it.
        let namesake = service.id.strip_suffix(".service").map(|stem| format!("{stem}.socket"));
        names.extend(namesake.filter(|name| !service.wiring.triggered_by.contains(name)));
        let mut sockets = self.active(host, &names)?;
        sockets.retain(|socket| socket.wiring.triggers.contains(&service.id));
        Ok(sockets)
    }

    /// The service of a socket, if it is active. systemd then refuses to start the socket.
    fn holder_of(self, host: &mut Host<'_>, socket: &Unit) -> Result<Option<Unit>, Stop> {
        let Some(stem) = socket.id.strip_suffix(".socket").filter(|_| !socket.wiring.accepts)
        else {
            return Ok(None);
        };
        let name = socket.wiring.triggers.first().cloned().unwrap_or(format!("{stem}.service"));
        let service = self.active(host, &[name])?.pop();
        if let Some(service) = service.as_ref().filter(|_| socket.activity() == Activity::Down) {
            // The step that starts the service may well start its socket too.
            let key = self.key(host, &service.id)?;
            RUNNING.wait_for(host, &key);
        }
        Ok(service)
    }

    /// Names and gives the units that restart with `units`.
    fn predict_restart(self, host: &mut Host<'_>, units: &[&Unit]) -> Result<Vec<String>, Stop> {
        let dependants = self.dependants(host, units)?;
        for id in &dependants {
            host.reason(Verb::Restart.named(id).because(Why::DependsOn { unit: None }));
        }
        Ok(dependants)
    }

    /// The service is started again whatever becomes of the socket.
    fn restart_together(
        self,
        host: &mut Host<'_>,
        socket: &Unit,
        service: &Unit,
    ) -> Result<Transition, Stop> {
        let is_sshd = is_sshd(service);
        let (dependants, sshd) = together!(
            self.predict_restart(host, &[socket, service]),
            is_sshd.then(|| host.commands().find_program("sshd")).transpose()
        )?;
        // A bad configuration must not take down the only way in.
        let check =
            sshd.flatten().map(|sshd| format!("{} -t || exit\n", quote(sshd))).unwrap_or_default();
        let (systemctl, socket, word) = (self.systemctl(), quote(&socket.id), quote(&service.id));
        let command = format!(
            "{check}{systemctl} stop -- {socket} {word}\n{reset}{systemctl} start -- {socket}; s=$?\n\
             [ $s = 0 ] || {journal}\n{systemctl} start -- {word} {dependants} && (exit $s)",
            reset = self.reset(&format!("{socket} {word}")),
            journal = self.journal(&socket, 5),
            dependants = quote_all(&dependants),
        );
        // Ubuntu generates the socket's addresses from `sshd_config`.
        Ok(Transition { command: self.watched(service, &command, true), needs_reload: is_sshd })
    }

    /// Runs `command`, and shows the unit's journal if that fails or, when it `starts`, soon after.
    fn watched(self, unit: &Unit, command: &str, starts: bool) -> String {
        let (systemctl, word) = (self.systemctl(), quote(&unit.id));
        // With `Restart=`, a program may fail until what it needs is up. But from 200 to 243 are
        // systemd's own statuses, for a program that it could not even start.
        let stays_up = format!(
            r#"case $({systemctl} show -p Type -- {word}) in *=simple | *=exec | *=idle) ;; *) return 0 ;; esac
sleep 0.25; ! {systemctl} show -p ActiveState -p ExecMainStatus -- {word} | grep -qxE 'ActiveState=failed|ExecMainStatus=2([0-3][0-9]|4[0-3])'"#
        );
        let stays_up = if starts { &stays_up } else { ":" };
        let mut evidence = self.journal(&word, 15);
        if unit.enablement == "generated" {
            // A Quadlet with a mistake makes no unit, and only its generator can say why.
            let generator =
                format!("/usr/lib/systemd/{0}-generators/podman-{0}-generator", self.kind());
            evidence += &format!(
                "\n[ ! -x {generator} ] || {systemctl} cat -- {word} >/dev/null 2>&1 || {generator} -dryrun >/dev/null"
            );
        }
        format!(
            "stays_up() {{ {stays_up}; }}\n{command} && stays_up || {{ s=$?; {evidence}; exit $s; }}"
        )
    }
}
