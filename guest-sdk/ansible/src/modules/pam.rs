use super::{Arguments, Module, Step, Work};
use crate::stop::Result;

pub const PAMD: Module = Module {
    names: "pamd",
    arguments: "name type control module_path new_type new_control new_module_path module_arguments state path backup",
    translate: pamd,
};

pub const PAM_LIMITS: Module = Module {
    names: "pam_limits",
    arguments: "domain limit_type limit_item value dest comment use_min use_max backup",
    translate: pam_limits,
};

fn pamd(args: &Arguments) -> Result<Work> {
    let (mut old, mut new) = (Vec::new(), Vec::new());
    for part in ["type", "control", "module_path"] {
        new.push(args.filled(&format!("new_{part}"))?.map_or_else(|| args.required(part), Ok)?);
        old.push(args.required(part)?);
    }
    let path = format!(
        "{}/{}",
        args.filled("path")?.unwrap_or("/etc/pam.d".into()),
        args.required("name")?
    );
    let step = Step::new("server.pam_rule")
        .with("path", path)
        .with("rule", old.join(" "))
        .with("backup", args.is("backup", false)?);
    let arguments = args.names("module_arguments")?;
    let whole = || [&new[..], &arguments].concat().join(" ");
    Ok(match args
        .choice("state", &["updated", "before", "after", "args_present", "args_absent", "absent"])?
    {
        Some("absent") => step.with("present", false),
        Some("before") => step.with("preceded_by", whole()),
        Some("after") => step.with("followed_by", whole()),
        Some("args_present") => step.with("add_arguments", arguments),
        Some("args_absent") => step.with("remove_arguments", arguments),
        _ => step
            .with("becomes", new.join(" "))
            .with("arguments", args.has("module_arguments").then_some(arguments)),
    }
    .into())
}

fn pam_limits(args: &Arguments) -> Result<Work> {
    let step = Step::new("server.limit")
        .with("item", args.required("limit_item")?)
        .with("domain", args.required("domain")?)
        .with("kind", args.required("limit_type")?)
        .with("value", args.required("value")?)
        .with("path", args.filled("dest")?)
        .with("comment", args.filled("comment")?)
        .with("keep_higher", args.is("use_max", false)?)
        .with("keep_lower", args.is("use_min", false)?);
    Ok(step.with("backup", args.is("backup", false)?).into())
}
