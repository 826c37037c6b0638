//! The programs that change accounts: the shadow suite's, or else BusyBox's.

use plan_core::Diagnostic;
use plan_core::shell::quote_all;

use crate::model::{Host, Stop};
use crate::schema::{Mode, Name};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Suite {
    Shadow,
    BusyBox,
}

/// Asked for together, so that no later question costs a round trip.
const PROGRAMS: [&str; 11] = [
    "useradd", "usermod", "userdel", "groupadd", "groupmod", "groupdel", "chpasswd", "adduser",
    "addgroup", "deluser", "delgroup",
];

impl Suite {
    /// For a step that has found something to change.
    pub fn find(host: &mut Host<'_>) -> Result<Suite, Stop> {
        PROGRAMS.iter().for_each(|name| drop(host.commands().find_program(name)));
        host.only_root_may("change users and groups")?;
        if host.commands().find_program("useradd")?.is_some() {
            Ok(Suite::Shadow)
        } else if host.commands().find_program("adduser")?.is_some() {
            Ok(Suite::BusyBox)
        } else {
            Err(Stop::error("neither `useradd` nor BusyBox's `adduser` is installed"))
        }
    }

    pub fn pick(self, shadow: &'static str, busybox: &'static str) -> &'static str {
        if self == Suite::Shadow { shadow } else { busybox }
    }

    /// `what` is like "change a group's id".
    pub fn require_shadow(self, what: &str) -> Result<(), Stop> {
        if self == Suite::Shadow {
            return Ok(());
        }
        let error = Diagnostic::new(format!("BusyBox cannot {what}"));
        Err(error.hint("install the `shadow` package in an earlier step").into())
    }

    pub fn add_group(
        self,
        host: &mut Host<'_>,
        name: &str,
        gid: Option<u32>,
        system: bool,
    ) -> Result<(), Stop> {
        let call = Call::new(self.pick("groupadd", "addgroup"));
        call.flag(self.pick("-r", "-S"), system).option("-g", gid).run(host, &[name])?;
        host.accounts().assume_group(name, gid);
        Ok(())
    }
}

/// A command line of one of these programs.
pub struct Call {
    program: &'static str,
    words: Vec<String>,
}

impl Call {
    pub fn new(program: &'static str) -> Call {
        Call { program, words: Vec::new() }
    }

    pub fn flag(mut self, flag: &str, is_set: bool) -> Call {
        self.words.extend(is_set.then(|| flag.to_owned()));
        self
    }

    pub fn option(mut self, flag: &str, value: Option<impl ToString>) -> Call {
        self.words.extend(value.into_iter().flat_map(|value| [flag.to_owned(), value.to_string()]));
        self
    }

    pub fn has_options(&self) -> bool {
        !self.words.is_empty()
    }

    /// `names` have passed [`check_name`] or come from the host, so none reads as an option.
    pub fn run(self, host: &mut Host<'_>, names: &[&str]) -> Result<(), Stop> {
        let words = self.words.iter().map(String::as_str).chain(names.iter().copied());
        let command = format!("{} {}", host.commands().program(self.program)?, quote_all(words));
        host.commands().run(command);
        Ok(())
    }
}

/// What `/etc/login.defs` and `/etc/default/useradd` say.
pub struct Defaults {
    pub home_base: String,
    pub home_mode: Mode,
    pub shell: String,
    /// `useradd` picks no shell or groups beyond these.
    pub is_exact: bool,
    pub skeleton: String,
    /// For a user who gets none of their own.
    pub group: String,
    /// Removing a user removes the group of its name, if nobody else is in it.
    pub removes_own_group: bool,
}

impl Defaults {
    pub fn read(host: &mut Host<'_>, suite: Suite) -> Result<Defaults, Stop> {
        if suite == Suite::BusyBox {
            let home_mode = Mode(0o2755);
            return Ok(Defaults { home_mode, removes_own_group: true, ..Defaults::parse("", "") });
        }
        let (login, useradd) = together!(
            host.paths().text_or_empty("/etc/login.defs"),
            host.paths().text_or_empty("/etc/default/useradd")
        )?;
        Ok(Defaults::parse(&login, &useradd))
    }

    fn parse(login: &str, useradd: &str) -> Defaults {
        let setting = |text: &str, key: &str| {
            let pairs = text.lines().filter_map(|line| line.trim().split_once([' ', '\t', '=']));
            let value = pairs.rev().find(|(name, _)| *name == key)?.1;
            Some(value.trim().trim_matches('"').to_owned())
        };
        let octal = |key: &str| u32::from_str_radix(&setting(login, key)?, 8).ok();
        let or = |key: &str, default: &str| setting(useradd, key).unwrap_or(default.to_owned());
        Defaults {
            home_base: or("HOME", "/home"),
            home_mode: Mode(octal("HOME_MODE").unwrap_or(0o777 & !octal("UMASK").unwrap_or(0o22))),
            shell: or("SHELL", "/bin/sh"),
            group: or("GROUP", "100"),
            is_exact: setting(useradd, "SHELL").is_some() && setting(useradd, "GROUPS").is_none(),
            skeleton: or("SKEL", "/etc/skel"),
            removes_own_group: setting(login, "USERGROUPS_ENAB").as_deref() == Some("yes"),
        }
    }
}

/// Whether this run logs in as `user`, or was started by that user through sudo or doas.
pub fn is_login(host: &mut Host<'_>, user: &str) -> Result<bool, Stop> {
    let (caller, login) = together!(
        host.settled_output("caller", r#"printf %s "${SUDO_USER:-${DOAS_USER:-$LOGNAME}}""#),
        host.accounts().login_user()
    )?;
    Ok(caller.text() == user || *login.name == *user)
}

/// Warns if `user` is the one who logged in. `loss` is like "loses a key".
pub fn warn_of_lockout(host: &mut Host<'_>, user: &str, loss: &str) -> Result<(), Stop> {
    if is_login(host, user)? {
        let warning = Diagnostic::new(format!("this run logs in as `{user}`, who {loss}"));
        host.warn(warning.hint("make sure that the next run can still get in"));
    }
    Ok(())
}

/// Refuses what would break a line of `/etc/passwd`, or be taken for an id.
pub fn check_name(argument: &str, name: &Name) -> Result<(), Diagnostic> {
    let text = &name.0;
    let is_bad = text.contains([':', ',', '/', ' '])
        || text.starts_with(['+', '~', '#'])
        || text.bytes().all(|byte| byte.is_ascii_digit())
        || text.bytes().all(|byte| byte == b'.');
    if is_bad {
        return Err(Diagnostic::new(format!("`{argument}` cannot be `{name}`"))
            .hint("the name of an account is not a number, and has no space, `:`, `,` or `/`"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn home_mode_comes_before_umask() {
        let mode = |login: &str| Defaults::parse(login, "").home_mode.0;
        assert_eq!(mode("#HOME_MODE 0700\nUMASK\t\t027\n"), 0o750);
        assert_eq!(mode("HOME_MODE 0700\nUMASK 022\n"), 0o700);
        assert_eq!(mode(""), 0o755);
    }
}
