//! Settings of the whole host.

use plan_data::scalars::truth;

use super::attributes::removal;
use super::{Arguments, Module, Step, Work};
use crate::stop::Result;

pub const SYSCTL: Module = Module {
    names: "sysctl",
    arguments: "name|key value|val state sysctl_file sysctl_set reload ignoreerrors",
    translate: sysctl,
};

pub const HOSTNAME: Module =
    Module { names: "hostname", arguments: "name use", translate: hostname };

pub const TIMEZONE: Module = Module { names: "timezone", arguments: "name", translate: timezone };

pub const LOCALE_GEN: Module =
    Module { names: "locale_gen", arguments: "name state", translate: locale_gen };

pub const ALTERNATIVES: Module = Module {
    names: "alternatives",
    arguments: "name path link priority state",
    translate: alternatives,
};

pub const MODPROBE: Module =
    Module { names: "modprobe", arguments: "name state params persistent", translate: modprobe };

pub const SEBOOLEAN: Module = Module {
    names: "seboolean",
    arguments: "name state persistent ignore_selinux_state",
    translate: seboolean,
};

/// `msg` is for those who are logged in, and the last two for finding the way.
pub const REBOOT: Module = Module {
    names: "reboot",
    arguments: "reboot_timeout pre_reboot_delay post_reboot_delay test_command msg connect_timeout search_paths",
    translate: reboot,
};

fn sysctl(args: &Arguments) -> Result<Work> {
    let value = args.text("value")?.map(|text| match truth(&text) {
        Some(is_on) => u8::from(is_on).to_string(),
        None => text,
    });
    let step = Step::new("server.sysctl")
        .with("key", args.required("name")?.trim())
        .with("value", value)
        .with("present", args.is_present()?)
        .with("persist", true)
        .with("persist_file", args.filled("sysctl_file")?.unwrap_or("/etc/sysctl.conf".into()))
        .with("live", args.is("reload", true)? || args.is("sysctl_set", false)?)
        .with("ignore_missing", args.is("ignoreerrors", false)?);
    Ok(step.with("check_boot", false).with("compact", true).into())
}

fn hostname(args: &Arguments) -> Result<Work> {
    let name = args.required("name")?;
    let mut work =
        Work::from(Step::new("server.hostname").with("hostname", &*name)).returning("name", &*name);
    work.facts = vec![("hostname", name.split('.').next().into()), ("nodename", name.into())];
    Ok(work)
}

fn timezone(args: &Arguments) -> Result<Work> {
    Ok(Step::new("server.timezone").with("timezone", args.required("name")?).into())
}

fn locale_gen(args: &Arguments) -> Result<Work> {
    let present = args.is_present()?;
    Ok(Work::of(
        args.names("name")?
            .into_iter()
            .map(|name| Step::new("server.locale").with("locale", name).with("present", present)),
    ))
}

fn alternatives(args: &Arguments) -> Result<Work> {
    let state =
        args.choice("state", &["selected", "present", "auto", "absent"])?.unwrap_or("selected");
    let (group, priority) = (
        Step::new("system.alternative").with("group", args.required("name")?),
        args.integer("priority")?,
    );
    let choice = group.clone().with("path", args.required("path")?);
    if state == "absent" {
        return Ok(choice.with("present", false).into());
    }
    let choice = choice.with("link", args.filled("link")?).with("selected", state == "selected");
    let choice =
        choice.with("priority", priority.unwrap_or(50)).with("update_priority", priority.is_some());
    Ok(Work::of([choice].into_iter().chain((state == "auto").then_some(group))))
}

fn modprobe(args: &Arguments) -> Result<Work> {
    let (name, parameters) = (args.required("name")?, args.words("params")?);
    let mut steps = vec![
        Step::new("server.modprobe")
            .with("module", &*name)
            .with("present", args.is_present()?)
            .with("parameters", parameters.clone()),
    ];
    let [list, options] =
        ["modules-load.d", "modprobe.d"].map(|folder| format!("/etc/{folder}/{name}.conf"));
    let put = |dest: String, content: String| {
        Step::new("files.put").with("dest", dest).with("content", content)
    };
    match args.choice("persistent", &["disabled", "absent", "present"])? {
        Some("present") => {
            steps.push(put(list, format!("{name}\n")));
            let lines: String = parameters
                .iter()
                .map(|parameter| format!("options {name} {parameter}\n"))
                .collect();
            steps.extend((!lines.is_empty()).then(|| put(options, lines)));
        }
        Some("absent") => {
            let without = Step::new("files.line")
                .with("path", options)
                .with("pattern", r"^\s*options\s")
                .with("present", false);
            steps.extend([removal(&list), without]);
        }
        _ => {}
    }
    Ok(Work::of(steps))
}

fn seboolean(args: &Arguments) -> Result<Work> {
    args.only_as("ignore_selinux_state=false")?;
    let step = Step::new("server.selinux_boolean").with("boolean", args.required("name")?);
    let enabled = args.flag("state")?.ok_or_else(|| args.missing("state"))?;
    Ok(step.with("enabled", enabled).with("persist", args.is("persistent", false)?).into())
}

fn reboot(args: &Arguments) -> Result<Work> {
    let timeout = args.integer("reboot_timeout")?.unwrap_or(600);
    let shell = |command: String| Step::new("server.shell").with("commands", command).routine();
    let sleep =
        |seconds: Option<i64>| seconds.filter(|it| *it > 0).map(|it| shell(format!("sleep {it}")));
    // `shutdown` takes whole minutes.
    let before = sleep(args.integer("pre_reboot_delay")?.map(|seconds| seconds / 60 * 60));
    let test = args
        .filled("test_command")?
        .filter(|it| it != "whoami")
        .map(|command| shell(command).option("retries", timeout / 5));
    let reboot = Step::new("server.reboot").with("reboot_timeout", timeout).every_time();
    let steps = [before, Some(reboot), sleep(args.integer("post_reboot_delay")?), test];
    Ok(Work::of(steps.into_iter().flatten()).returning("rebooted", true))
}
