//! A known_hosts file for each machine, with the keys that its provider shows.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use plan_core::{Diagnostic, Result};

use crate::account::Account;
use crate::{Cloud, Listed, Machine, Patience, journal};

/// Keys from a provider are written for any host name, in a file that only their machine uses.
const PINNED: &str = "* ";

#[derive(Default)]
pub struct HostKeys {
    /// `None` leaves it all to the user's own known_hosts.
    pub file: Option<PathBuf>,
    pub is_pinned: bool,
    /// Why no key is known yet, if none is.
    pub unverified: Option<String>,
}

impl Cloud {
    pub(crate) fn known_hosts_file(&self, account: &Account, machine: &Machine) -> PathBuf {
        let owner = machine.mark.as_ref().map_or(&account.id, |mark| &mark.nonce);
        self.known_hosts.join(journal::digest(&[owner, &machine.id]))
    }

    /// For a machine that has just been started. There may be other ways to its keys, so a failure
    /// here is only told.
    pub(crate) async fn catch_host_keys(
        &self,
        account: &Account,
        machine: &Machine,
        timeout: Duration,
        say: &dyn Fn(&str),
    ) -> Result<()> {
        let printed =
            account.fleeting_host_keys(machine, timeout, say).await.unwrap_or_else(|fault| {
                say(&format!("its console cannot be read: {}", fault.message));
                None
            });
        match printed.map(|text| known_hosts(&text)).filter(|keys| !keys.is_empty()) {
            Some(keys) => journal::write(&self.known_hosts_file(account, machine), keys.as_bytes()),
            None => Ok(()),
        }
    }

    /// It waits only where no key is known yet.
    pub(crate) async fn host_keys(
        &self,
        Listed { machine, account }: &Listed,
        windows: bool,
        timeout: Duration,
    ) -> Result<HostKeys> {
        let file = self.known_hosts_file(account, machine);
        let known = match std::fs::read_to_string(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            read => read.map_err(|error| Diagnostic::cannot("read", &file, error))?,
        };
        let (mut is_pinned, mut unverified) = (known.starts_with(PINNED), None);
        if !is_pinned || account.has_current_host_keys() {
            let patience = Patience::new(if known.is_empty() { timeout } else { Duration::ZERO });
            match ask(account, machine, windows, &patience).await? {
                Ok(keys) if keys == known => {}
                Ok(keys) => is_pinned = journal::write(&file, keys.as_bytes()).map(|()| true)?,
                Err(_) if !known.is_empty() => {}
                // The user may well know a machine that plan did not make.
                Err(_) if machine.mark.is_none() => return Ok(HostKeys::default()),
                Err(why) => unverified = journal::write(&file, b"").map(|()| Some(why))?,
            }
        }
        Ok(HostKeys { file: Some(file), is_pinned, unverified })
    }
}

/// The text of a known_hosts file, or why there is none. A provider that is down is an error, and
/// no reason to take a key on trust.
async fn ask(
    account: &Account,
    machine: &Machine,
    windows: bool,
    patience: &Patience,
) -> Result<Result<String, String>> {
    let none = || "its provider shows no host key".to_owned();
    loop {
        match account.host_keys(machine, windows).await {
            Ok(Some(text)) => {
                return Ok(Some(known_hosts(&text)).filter(|k| !k.is_empty()).ok_or_else(none));
            }
            Ok(None) if patience.pause().await => {}
            Ok(None) => return Ok(Err(none())),
            Err(fault) if fault.is_refusal() => return Ok(Err(fault.message)),
            Err(fault) => return Err(Diagnostic::from(fault).context("cannot read its host key")),
        }
    }
}

/// A console puts times before the lines. Only a type followed by a key of that type is kept.
fn known_hosts(text: &str) -> String {
    let words: Vec<&str> = text.split(|c: char| c.is_whitespace() || c == '\u{feff}').collect();
    let is_key = |pair: &&[&str]| {
        let (kind, blob) = (pair[0], BASE64_STANDARD.decode(pair[1]).unwrap_or_default());
        (kind.starts_with("ssh-") || kind.starts_with("ecdsa-"))
            && blob.get(4..).is_some_and(|rest| rest.starts_with(kind.as_bytes()))
    };
    words
        .windows(2)
        .filter(is_key)
        .map(|pair| format!("{PINNED}{} {}\n", pair[0], pair[1]))
        .collect()
}
