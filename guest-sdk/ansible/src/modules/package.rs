//! `package`, and the smaller package managers.

use super::apt::APT;
use super::dnf::DNF;
use super::{Arguments, Module, Step, Work, short_name};
use crate::stop::Result;

/// Beside its own, it has the arguments that roles pass on to a manager.
pub const PACKAGE: Module = Module {
    names: "package",
    arguments: "name|pkg|package state use update_cache cache_valid_time purge install_recommends default_release autoremove allow_downgrade force \
        force_apt_get only_upgrade policy_rc_d lock_timeout dpkg_options allow_unauthenticated enablerepo disablerepo exclude disable_gpg_check \
        disable_excludes install_weak_deps nobest allowerasing skip_broken",
    translate: package,
};

pub const APK: Module = Module {
    names: "apk",
    arguments: "name state update_cache upgrade available no_cache",
    translate: apk,
};

pub const PACMAN: Module = Module {
    names: "pacman",
    arguments: "name|package|pkg state update_cache upgrade force extra_args",
    translate: pacman,
};

/// `present`, `absent` or `latest`.
pub fn state(args: &Arguments) -> Result<&'static str> {
    Ok(match args.choice("state", &["present", "installed", "absent", "removed", "latest"])? {
        Some("absent" | "removed") => "absent",
        Some("latest") => "latest",
        _ => "present",
    })
}

fn package(args: &Arguments) -> Result<Work> {
    let (names, state) = (args.names("name")?, state(args)?);
    let is_bare =
        |name: &String| name.chars().all(|it| it.is_ascii_alphanumeric() || "+._-".contains(it));
    if state != "latest"
        && names.iter().all(is_bare)
        && args.values.keys().all(|it| ["name", "state"].contains(it))
    {
        let step = Step::new("server.packages")
            .with("packages", names.clone())
            .with("present", state == "present");
        return Ok(Work::of((!names.is_empty()).then_some(step)));
    }
    let manager = match (args.filled("use")?.filter(|it| it != "auto"), args.scope.setting("ansible_pkg_mgr")?) {
        (Some(given), _) => given,
        (None, Some(gathered)) => gathered.to_string(),
        (None, None) => args.host.look_before_run("for it in apt dnf dnf5 yum apk pacman; do command -v $it >/dev/null && exec echo $it; done")?.stdout,
    };
    let is_it =
        |module: &&Module| module.names.split(' ').any(|it| it == short_name(manager.trim()));
    let module = [&APT, &DNF, &APK, &PACMAN].into_iter().find(is_it);
    let module = module
        .ok_or_else(|| args.unsupported(&format!("the package manager `{}`", manager.trim())))?;
    let mut own = args.clone();
    own.values.shift_remove("use");
    own.values.keys().try_for_each(|name| module.argument(name).map(drop))?;
    (module.translate)(&own)
}

/// A refresh is a change only where the task does nothing else.
fn refreshed(args: &Arguments, update: &'static str, mut steps: Vec<Step>) -> Result<Work> {
    if args.is("update_cache", false)? || args.is("no_cache", false)? {
        steps.insert(
            0,
            if steps.is_empty() {
                Step::new(update).every_time()
            } else {
                Step::new(update).routine()
            },
        );
    }
    Ok(Work::of(steps))
}

fn apk(args: &Arguments) -> Result<Work> {
    let (names, state, available) =
        (args.names("name")?, state(args)?, args.is("available", false)?);
    let mut steps = Vec::from_iter(
        args.is("upgrade", false)?.then(|| Step::new("apk.upgrade").with("available", available)),
    );
    if !names.is_empty() {
        steps.push(
            Step::new("apk.packages")
                .with("packages", names)
                .with("present", state != "absent")
                .with("latest", state == "latest"),
        );
    }
    refreshed(args, "apk.update", steps)
}

fn pacman(args: &Arguments) -> Result<Work> {
    args.only_as("force=false extra_args=")?;
    let (names, state) = (args.names("name")?, state(args)?);
    if state == "latest" {
        return Err(args
            .unsupported("`latest`, which is a partial upgrade")
            .hint("use `upgrade: true`"));
    }
    let mut steps = Vec::from_iter(args.is("upgrade", false)?.then(|| Step::new("pacman.upgrade")));
    steps.extend((!names.is_empty()).then(|| {
        Step::new("pacman.packages").with("packages", names).with("present", state == "present")
    }));
    refreshed(args, "pacman.update", steps)
}
