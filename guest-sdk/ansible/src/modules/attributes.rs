//! The arguments that every module which writes a file has.

use minijinja::Value;
use plan_sdk::{Value as Wire, map};

use super::{Arguments, Step, Values, Work};
use crate::engine::{Host, from_wire};
use crate::stop::Result;

/// A module's own arguments, and these. `plan` falls back on writing in place by itself.
macro_rules! with_attributes {
    ($own:literal) => {
        concat!($own, " owner group mode seuser serole setype selevel unsafe_writes")
    };
}
pub(super) use with_attributes;

impl Step {
    pub fn owned(self, args: &Arguments) -> Result<Step> {
        // Ansible too passes over a context where SELinux is off.
        if let Some(name) =
            ["seuser", "serole", "setype", "selevel"].into_iter().find(|it| args.has(it))
            && args.host.look_before_run("test -e /sys/fs/selinux/enforce")?.status == 0
        {
            return Err(args.unsupported(&format!("`{name}`, on a host with SELinux")));
        }
        Ok(self.with("user", args.filled("owner")?).with("group", args.filled("group")?))
    }

    pub fn attributed(self, args: &Arguments) -> Result<Step> {
        Ok(self.owned(args)?.with("mode", args.mode("mode")?))
    }
}

pub fn are_given(args: &Arguments) -> bool {
    ["owner", "group", "mode"].iter().any(|name| args.has(name))
}

/// Whatever is there.
pub fn removal(path: &str) -> Step {
    Step::new("files.file")
        .with("path", path)
        .with("present", false)
        .with("force", true)
        .with("force_backup", false)
}

pub fn stat(host: &Host, path: &str, follow: bool) -> Result<Wire> {
    host.fact("files.stat", map! { "path" => path, "follow" => follow })
}

pub fn describe(host: &Host, path: &str) -> Result<Values> {
    let found = stat(host, path, false)?;
    let Wire::Text(kind) = &found["kind"] else { return Ok(vec![("state", "absent".into())]) };
    let mode = match &found["mode"] {
        Wire::Int(mode) => format!("0{mode:03o}"),
        other => format!("0{:0>3}", crate::engine::text_of(other)),
    };
    let same =
        [("owner", "user"), ("group", "group"), ("uid", "uid"), ("gid", "gid"), ("size", "size")];
    let mut values =
        Vec::from_iter(same.map(|(name, field)| (name, from_wire(found[field].clone()))));
    values.extend([("state", Value::from(kind.replace("special", "file"))), ("mode", mode.into())]);
    Ok(values)
}

impl Work {
    /// It returns the owner, the mode and the like of `path`.
    pub fn describing(self, args: &Arguments, path: &str) -> Work {
        let (host, path) = (args.host.clone(), path.to_owned());
        self.returning_on_demand(
            &["state", "owner", "group", "mode", "uid", "gid", "size"],
            move || describe(&host, &path),
        )
    }
}
