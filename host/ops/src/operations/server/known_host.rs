use plan_core::Verb;
use plan_core::shell::{quote, quote_all};

use crate::model::{Host, Operation, Stop};
use crate::schema::Name;

const FILE: &str = r#""$HOME/.ssh/known_hosts""#;

fields! {
    /// Adds another machine's SSH keys to `~/.ssh/known_hosts`, unless that has one for it.
    ///
    /// It trusts whatever `ssh-keyscan` is told when the step runs. To pin a key, use `files.line`.
    pub struct KnownHost {
        /// The machine's name or address.
        #[needs(Code)] hostname: Name,
        /// Its SSH port.
        port: u32 = 22,
        /// Replace the keys that are there, every time.
        force: bool = false,
        /// When the step runs as root, the user whose file it is.
        #[needs(Privilege)] user: Option<Name> = None,
    }
}

impl Operation for KnownHost {
    fn subject(&self) -> String {
        match self.port {
            22 => self.hostname.to_string(),
            port => format!("[{}]:{port}", self.hostname),
        }
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let (entry, hostname) = (quote(self.subject()), quote(&self.hostname.0));
        let name = format!("known_host {entry} {}", quote_all(&self.user));
        let (_, found) = together!(
            host.commands().program("ssh-keyscan"),
            host.output(name, self.as_user(&format!("ssh-keygen -f {FILE} -F {entry}")))
        )?;
        let is_known = found.status == 0;
        if is_known && !self.force {
            return Ok(());
        }
        let forget = if is_known { format!("ssh-keygen -f {FILE} -R {entry}") } else { ":".into() };
        host.reason(if is_known { Verb::Replace } else { Verb::Trust }.the("host keys"));
        host.commands().run_opaque(self.as_user(&format!(
            r#"keys=$(ssh-keyscan -p {} -- {hostname}) && [ -n "$keys" ] || {{ echo {entry} showed no key >&2; exit 1; }}
mkdir -p -m 700 "$HOME/.ssh" && {forget} || exit
{{ [ -z "$(tail -c 1 {FILE})" ] || echo; printf '%s\n' "$keys"; }} >>{FILE}"#,
            self.port
        )));
        Ok(())
    }
}

impl KnownHost {
    fn as_user(&self, script: &str) -> String {
        let Some(Name(user)) = &self.user else { return script.to_owned() };
        let (quoted, user) = (quote(script), quote(user));
        format!("[ \"$(id -u)\" != 0 ] || exec su -s /bin/sh -c {quoted} -- {user}\n{script}")
    }
}
