use plan_core::shell::quote;

use super::patterns::escape;
use super::{Arguments, Module, Step, Work};
use crate::stop::Result;

pub const MOUNT: Module = Module {
    names: "mount",
    arguments: "path|name src fstype opts dump passno state boot fstab backup",
    translate: mount,
};

fn mount(args: &Arguments) -> Result<Work> {
    args.only_as("fstab=/etc/fstab backup=false")?;
    let states = [
        "mounted",
        "present",
        "ephemeral",
        "unmounted",
        "absent",
        "absent_from_fstab",
        "remounted",
    ];
    let (path, state) = (
        args.required("path")?,
        args.choice("state", &states)?.ok_or_else(|| args.missing("state"))?,
    );
    let mut options = args.filled("opts")?.unwrap_or("defaults".into());
    if !args.is("boot", true)? && !options.split(',').any(|it| it == "noauto") {
        options += ",noauto";
    }
    let [dump, order] = [args.integer("dump")?, args.integer("passno")?].map(|it| it.unwrap_or(0));
    if args.filled("fstype")?.is_some_and(|it| it == "swap")
        || ["none", "swap"].contains(&path.as_str())
    {
        return swap(args, &path, state, format!("{options} {dump} {order}")).map(Work::from);
    }
    let (step, shell) = (Step::new("system.mount").with("path", &*path), |command| {
        Step::new("server.shell").with("commands", command)
    });
    let steps = match state {
        "unmounted" => vec![step.with("present", false).with("only", "live")],
        "absent_from_fstab" => vec![step.with("present", false).with("only", "fstab")],
        "absent" => vec![
            step.with("present", false),
            shell(format!("rmdir -- {}", quote(&path)))
                .with("only_if", format!("test -d {}", quote(&path))),
        ],
        "remounted" => {
            let options = args
                .filled("opts")?
                .filter(|it| it != "defaults")
                .map(|it| format!(",{it}"))
                .unwrap_or_default();
            vec![
                shell(format!(
                    "mount -o {} -- {}",
                    quote(format!("remount{options}")),
                    quote(&path)
                ))
                .every_time(),
            ]
        }
        _ => vec![
            step.with("source", args.required("src")?)
                .with("fstype", args.required("fstype")?)
                .with("options", options)
                .with("dump", dump)
                .with("fsck_order", order)
                .with("mounted", true)
                .with("nofail", false)
                .with(
                    "only",
                    [("present", "fstab"), ("ephemeral", "live")]
                        .iter()
                        .find(|it| it.0 == state)
                        .map(|it| it.1),
                ),
        ],
    };
    Ok(Work::of(steps).returning("name", path))
}

/// Only its line of fstab, which has no mount point to go by.
fn swap(args: &Arguments, path: &str, state: &str, rest: String) -> Result<Step> {
    let source = args.filled("src")?;
    let pattern = format!(
        r"^\s*{}\s+{}\s",
        source.as_deref().map_or(r"[^#\s]\S*".to_owned(), escape),
        escape(path)
    );
    let step = Step::new("files.line").with("path", "/etc/fstab").with("pattern", pattern);
    match state {
        "present" => Ok(step.with("line", format!("{} {path} swap {rest}", args.required("src")?))),
        "absent" | "absent_from_fstab" => Ok(step.with("present", false)),
        _ => Err(args.unsupported(&format!("swap that is `{state}`"))),
    }
}
