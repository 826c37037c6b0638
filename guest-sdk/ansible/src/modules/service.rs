use minijinja::Value;
use plan_core::shell::quote;

use super::{Arguments, Module, Step, Work};
use crate::stop::Result;

/// Under systemd, Ansible has no use for `sleep` and `pattern` either.
pub const SERVICE: Module = Module {
    names: "service",
    arguments: "name state enabled sleep pattern use runlevel arguments|args daemon_reload|daemon-reload masked scope",
    translate: service,
};

pub const SYSTEMD: Module = Module {
    names: "systemd systemd_service",
    arguments: "name|service|unit state enabled masked daemon_reload|daemon-reload daemon_reexec|daemon-reexec scope force no_block",
    translate: service,
};

fn service(args: &Arguments) -> Result<Work> {
    args.only_as("runlevel=default arguments= no_block=false")?;
    let user_mode = match args.choice("scope", &["system", "user", "global"])? {
        Some("global") => return Err(args.unsupported("the `scope` global")),
        scope => scope == Some("user"),
    };
    let state = args.choice("state", &["started", "stopped", "restarted", "reloaded"])?;
    let (enabled, masked, reloads) =
        (args.flag("enabled")?, args.flag("masked")?, args.is("daemon_reload", false)?);
    let systemctl =
        if user_mode { "XDG_RUNTIME_DIR=/run/user/$(id -u) systemctl --user" } else { "systemctl" };
    let acts = state.is_some() || enabled.is_some();
    let mut steps = Vec::new();
    if args.is("daemon_reexec", false)? {
        steps.push(
            Step::new("server.shell")
                .with("commands", format!("{systemctl} daemon-reexec"))
                .routine(),
        );
    } else if reloads && !acts {
        steps.push(Step::new("systemd.daemon_reload").with("user_mode", user_mode).routine());
    } else if !acts && masked.is_none() {
        return Err(args.missing("state"));
    }
    if !acts && masked.is_none() {
        return Ok(Work::of(steps));
    }
    let name = args.required("name")?;
    steps.extend(masked.map(|masked| {
        Step::new("systemd.mask")
            .with("service", &*name)
            .with("present", masked)
            .with("user_mode", user_mode)
    }));
    if acts {
        let step = match args.module == "service" && !reloads && !user_mode {
            true => Step::new("server.service").with("service", &*name),
            false => Step::new("systemd.service")
                .with("service", &*name)
                .with("user_mode", user_mode)
                .with("daemon_reload", reloads),
        };
        steps.push(
            match state {
                None => step.with("boot_only", true),
                Some("started") => step,
                Some("stopped") => step.with("running", false),
                Some(again) => step.with(again, true).every_time(),
            }
            .with("enabled", enabled),
        );
    }
    let (host, script) = (args.host.clone(), format!("{systemctl} show -- {}", quote(&name)));
    let mut work =
        Work::of(steps).returning("name", name).returning_on_demand(&["status"], move || {
            let shown = host.look(&script)?.stdout;
            Ok(vec![(
                "status",
                shown.lines().filter_map(|line| line.split_once('=')).collect::<Value>(),
            )])
        });
    work.returned.extend(
        state.map(|state| ("state", if state == "stopped" { state } else { "started" }.into())),
    );
    work.returned.extend(enabled.map(|enabled| ("enabled", enabled.into())));
    Ok(work)
}
