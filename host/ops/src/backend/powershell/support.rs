//! What works on Windows. All that is not listed here is refused while planning.

use plan_core::{Diagnostic, Map, Privilege};

use crate::backend::interface::Use;

const OWNERSHIP: &[&str] = &["user", "group", "mode"];

/// Operations and facts, each with those of its arguments that do not work.
const SUPPORTED: &[(&str, &[&str])] = &[
    ("files.block", OWNERSHIP),
    ("files.contents", &[]),
    ("files.directory", &["user", "group", "mode", "recursive"]),
    ("files.download", &["user", "group", "mode", "checksums", "compare", "headers", "verify_tls"]),
    ("files.entries", &[]),
    ("files.file", OWNERSHIP),
    ("files.find_in_file", &[]),
    ("files.get", &[]),
    ("files.line", OWNERSHIP),
    ("files.link", &["user", "group"]),
    ("files.put", OWNERSHIP),
    ("files.replace", OWNERSHIP),
    ("files.sha256", &[]),
    ("files.stat", &[]),
    ("files.sync", &["user", "group", "mode", "dir_mode"]),
    ("files.template", OWNERSHIP),
    ("files.unarchive", &["remote_src", "user", "group", "mode", "dir_mode"]),
    ("hardware.addresses", &[]),
    ("hardware.cpus", &[]),
    ("hardware.memory", &[]),
    ("server.arch", &[]),
    ("server.command", &[]),
    ("server.home", &["user"]),
    ("server.hostname", &[]),
    ("server.kernel_version", &[]),
    ("server.linux_distribution", &[]),
    ("server.os", &[]),
    ("server.script", &[]),
    ("server.script_template", &[]),
    ("server.shell", &[]),
    ("server.wait", &[]),
    ("server.which", &[]),
];

/// One name is both an operation and a fact, and only the fact works.
const FACT_ONLY: &str = "server.hostname";

/// The arguments that do not work on Windows, or `None` if nothing of it does.
pub fn lacking(name: &str, usage: Use) -> Option<&'static [&'static str]> {
    let (_, lacking) = SUPPORTED.iter().find(|(supported, _)| *supported == name)?;
    (usage == Use::Fact || name != FACT_ONLY).then_some(lacking)
}

pub(crate) fn check(
    name: &str,
    usage: Use,
    args: &Map,
    privilege: &Privilege,
) -> Result<(), Diagnostic> {
    let Some(lacking) = lacking(name, usage) else {
        return Err(Diagnostic::new(format!("{name} does not work on Windows"))
            .hint("the fact `server.os` tells hosts apart, and commands run in PowerShell there"));
    };
    let is_given =
        |argument: &&&str| args.get(argument).is_some_and(|value| *value != plan_core::Value::Null);
    if let Some(argument) = lacking.iter().find(is_given) {
        let error = Diagnostic::new(format!("`{argument}` of {name} does not work on Windows"));
        return Err(match *argument {
            "remote_src" => error.hint("run `Expand-Archive` or `tar` with `server.shell`"),
            _ if usage == Use::Fact => error,
            _ => error.hint("a new file gets its folder's permissions: change them with `icacls` in `server.shell`"),
        });
    }
    match privilege.is_login() {
        true => Ok(()),
        false => Err(Diagnostic::new("sudo, su and doas do not work on Windows")
            .hint("log in as an administrator, whose SSH session is elevated already")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::registry::{find_fact, find_operation};

    #[test]
    fn the_list_names_what_the_registry_has_and_forgets_no_owner_or_mode() {
        for (name, lacking) in SUPPORTED {
            let shape = find_fact(name).map(|fact| fact.shape);
            let shape = shape.or(find_operation(name).map(|operation| operation.shape)).unwrap();
            let fields: Vec<&str> = shape.fields.iter().map(|field| field.name).collect();
            assert!(lacking.iter().all(|argument| fields.contains(argument)), "{name}");
            let mut ownership =
                fields.iter().filter(|field| OWNERSHIP.iter().any(|word| field.ends_with(word)));
            assert!(ownership.all(|field| lacking.contains(field)), "{name}");
        }
    }
}
