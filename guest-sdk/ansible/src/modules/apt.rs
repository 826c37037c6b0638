use plan_core::shell::{quote, quote_all};
use plan_sdk::map;

use super::{Arguments, Module, Step, Work};
use crate::stop::Result;

pub const APT: Module = Module {
    names: "apt",
    arguments: "name|package|pkg state deb update_cache|update-cache cache_valid_time update_cache_retries update_cache_retry_max_delay purge \
        default_release|default-release install_recommends|install-recommends force allow_unauthenticated|allow-unauthenticated \
        allow_downgrade|allow-downgrade|allow_downgrades|allow-downgrades allow_change_held_packages upgrade dpkg_options autoremove autoclean \
        clean policy_rc_d only_upgrade fail_on_autoremove force_apt_get lock_timeout auto_install_module_deps",
    translate: apt,
};

pub const DPKG_SELECTIONS: Module =
    Module { names: "dpkg_selections", arguments: "name selection", translate: dpkg_selections };

pub const DEBCONF: Module = Module {
    names: "debconf",
    arguments: "name|pkg question|selection|setting vtype value|answer unseen",
    translate: debconf,
};

fn apt(args: &Arguments) -> Result<Work> {
    let state = args
        .choice("state", &["present", "absent", "latest", "build-dep", "fixed"])?
        .unwrap_or("present");
    let (mut names, autoremove) = (args.names("name")?, args.is("autoremove", false)?);
    let mut upgrade =
        args.choice("upgrade", &["no", "yes", "safe", "full", "dist"])?.filter(|it| *it != "no");
    if state == "latest" && names == ["*"] {
        (upgrade, names) = (Some("yes"), Vec::new());
    }
    let (mut files, names): (Vec<String>, Vec<String>) =
        names.into_iter().partition(|it| it.ends_with(".deb"));
    files.extend(args.filled("deb")?);
    let locking = |kind| Ok(Step::new(kind).with("lock_timeout", args.integer("lock_timeout")?));
    let mut steps = Vec::new();
    if let Some(upgrade) = upgrade {
        args.only_as("default_release= policy_rc_d=")?;
        steps.push(
            locking("apt.upgrade")?
                .with("full", ["full", "dist"].contains(&upgrade))
                .with("auto_remove", autoremove),
        );
    } else if ["build-dep", "fixed"].contains(&state) {
        let action = if state == "fixed" { "-f install" } else { "build-dep" };
        let words = format!("{} {action} {}", quote_all(extra_args(args)?), quote_all(&names));
        let step = Step::new("server.shell").with("commands", format!("apt-get -qy {words}"));
        let step = step.with(
            "unless",
            format!("said=$(apt-get -sq {words}) && ! echo \"$said\" | grep -q '^Inst '"),
        );
        steps.push(step.option("env", map! { "DEBIAN_FRONTEND" => "noninteractive" }));
    } else if !names.is_empty() {
        steps.push(packages(args, names, state)?);
    }
    for file in files {
        let step = Step::new("apt.deb").with("src", file).with("present", state != "absent");
        steps.push(
            step.with("allow_downgrades", may_downgrade(args)?)
                .with("lock_timeout", args.integer("lock_timeout")?),
        );
    }
    if autoremove && upgrade.is_none() {
        steps.push(locking("apt.autoremove")?.with("purge", args.is("purge", false)?));
    }
    if args.is("autoclean", false)? {
        let step = Step::new("server.shell").with("commands", "apt-get -q autoclean");
        steps.push(step.with("only_if", "apt-get -sq autoclean | grep -q '^Del '"));
    }
    let cache_time = args.integer("cache_valid_time")?.filter(|seconds| *seconds > 0);
    if args.is("update_cache", cache_time.is_some())? {
        let update = locking("apt.update")?.with("cache_time", cache_time);
        let is_alone = steps.is_empty() && !args.has("name");
        steps.insert(
            0,
            if !is_alone {
                update.routine()
            } else if cache_time.is_none() {
                update.every_time()
            } else {
                update
            },
        );
    }
    if args.is("clean", false)? {
        let clean = Step::new("server.shell").with("commands", "apt-get clean");
        steps.insert(0, if steps.is_empty() { clean.every_time() } else { clean.routine() });
    }
    Ok(Work::of(steps))
}

fn may_downgrade(args: &Arguments) -> Result<bool> {
    Ok(args.is("allow_downgrade", false)? || args.is("force", false)?)
}

fn packages(args: &Arguments, names: Vec<String>, state: &str) -> Result<Step> {
    let is_pattern = |name: &&String| {
        name.split('=').next().is_some_and(|it| it.contains(['*', '?', '[', '<', '>']))
    };
    if let Some(name) = names.iter().find(is_pattern) {
        return Err(args.unsupported(&format!("a pattern or a range, as in `{name}`")));
    }
    Ok(Step::new("apt.packages")
        .with("packages", names)
        .with("present", state != "absent")
        .with("latest", state == "latest")
        .with("purge", state == "absent" && args.is("purge", false)?)
        .with("no_recommends", !args.is("install_recommends", true)?)
        .with("allow_downgrades", may_downgrade(args)?)
        .with("hold", args.is("allow_change_held_packages", false)?.then_some(false))
        .with("only_upgrade", args.is("only_upgrade", false)?)
        .with("policy_rc_d", args.integer("policy_rc_d")?)
        .with("lock_timeout", args.integer("lock_timeout")?)
        .with("extra_args", extra_args(args)?))
}

fn extra_args(args: &Arguments) -> Result<Vec<String>> {
    let mut words = Vec::from_iter(
        args.filled("default_release")?.map(|release| format!("--target-release={release}")),
    );
    let unsigned = args.is("allow_unauthenticated", false)? || args.is("force", false)?;
    let switches = [
        (unsigned, "--allow-unauthenticated"),
        (args.is("install_recommends", false)?, "--install-recommends"),
        (args.is("fail_on_autoremove", false)?, "--no-remove"),
    ];
    words.extend(switches.into_iter().filter(|it| it.0).map(|it| it.1.to_owned()));
    for option in args.names("dpkg_options")? {
        match option.as_str() {
            "force-confdef" | "force-confold" => {}
            "force-confnew" => return Err(args.unsupported("`force-confnew` in `dpkg_options`")),
            _ => words.push(format!("-oDpkg::Options::=--{option}")),
        }
    }
    Ok(words)
}

fn dpkg_selections(args: &Arguments) -> Result<Work> {
    let (name, selection) = (args.required("name")?, args.required("selection")?);
    let step = match args.choice("selection", &["install", "hold", "deinstall", "purge"])? {
        Some("hold" | "install") => Step::new("system.hold")
            .with("package", name)
            .with("manager", "apt")
            .with("present", selection == "hold"),
        _ => Step::new("server.shell")
            .with("commands", format!("echo {} {selection} | dpkg --set-selections", quote(&name)))
            .with(
                "unless",
                format!("dpkg --get-selections {} | grep -qw {selection}", quote(&name)),
            ),
    };
    Ok(Work::from(step).returning("after", selection))
}

fn debconf(args: &Arguments) -> Result<Work> {
    args.only_as("unseen=false")?;
    let Some(question) = args.filled("question")? else {
        return Err(args.unsupported("no `question`"));
    };
    let step = Step::new("system.debconf")
        .with("package", args.required("name")?)
        .with("question", question);
    let value = || args.content("value")?.ok_or_else(|| args.missing("value"));
    let kind = args.required("vtype")?;
    Ok(match kind.as_str() {
        "password" => step.with("password", value()?),
        "boolean" => step.with("kind", kind).with("value", value()?.to_lowercase()),
        "multiselect" => {
            let mut choices = args.names("value")?;
            choices.sort();
            step.with("kind", kind).with("value", choices.join(", "))
        }
        "string" | "select" => step.with("kind", kind).with("value", value()?),
        _ => return Err(args.unsupported(&format!("the `vtype` {kind}"))),
    }
    .into())
}
