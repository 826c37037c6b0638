use std::collections::BTreeMap;

use crate::model::{Fact, Host, Stop};
use crate::operations::service;
use crate::operations::systemd::manager::Manager;
use crate::probe::Output;

fields! {
    /// The units that systemd has loaded or has a file for, by full name, such as `ssh.service`.
    ///
    /// Aliases and templates are left out.
    pub struct Units {
        /// Ask the manager of the user that the fact is read as, not the system's.
        user_mode: bool = false,
    }
}

fields! {
    /// The state of a systemd unit.
    pub struct UnitState {
        /// Such as `active`, `inactive` or `failed`.
        active: String,
        /// Such as `running`, `exited` or `dead`.
        sub: String,
        /// Such as `enabled`, `disabled`, `static` or `masked`. Null without a file of its own.
        enablement: Option<String>,
    }
}

impl Fact for Units {
    type Output = BTreeMap<String, UnitState>;

    fn read(&self, host: &mut Host<'_>) -> Result<Self::Output, Stop> {
        service::RUNNING.watch(host, "systemd");
        service::ENABLED.watch(host, "systemd");
        let manager = Manager { user_mode: self.user_mode };
        let [files, loaded] = host.on_linux("systemd.units", |host| {
            let systemctl = manager.systemctl();
            let mut list = |what: &str| {
                let script =
                    format!("{systemctl} {what} --all --full --plain --no-legend --no-pager");
                host.output(format!("systemd.{what} {}", manager.kind()), script)
            };
            let outputs: [_; 2] = together!(list("list-unit-files"), list("list-units"))?.into();
            match outputs.iter().find(|output| output.status != 0) {
                Some(output) => Err(manager.unanswered(host, output)),
                None => Ok(outputs.map(Output::text)),
            }
        })?;
        let idle = || UnitState { active: "inactive".into(), sub: "dead".into(), enablement: None };
        let mut units = Self::Output::new();
        for line in files.lines() {
            if let [name, state, ..] = line.split_whitespace().collect::<Vec<&str>>()[..]
                && state != "alias"
                && !name.contains("@.")
            {
                units.insert(name.into(), UnitState { enablement: Some(state.into()), ..idle() });
            }
        }
        for line in loaded.lines() {
            // systemd also lists units that others merely name.
            if let [name, load, active, sub, ..] =
                line.split_whitespace().collect::<Vec<&str>>()[..]
                && (load, active) != ("not-found", "inactive")
            {
                let unit = units.entry(name.to_owned()).or_insert_with(idle);
                (unit.active, unit.sub) = (active.to_owned(), sub.to_owned());
            }
        }
        Ok(units)
    }
}
