//! Fetches the secrets that a host needs: its passwords, and those that its steps refer to.

use std::collections::BTreeSet;
use std::sync::Arc;

use plan_core::{Diagnostic, Entry, Value};
use plan_inventory::Route;
use plan_ops::schema::{Arg, Composed};
use plan_secrets::{Secret, Secrets};

use crate::{Access, Session};

async fn fetch(secrets: &Arc<Secrets>, name: &str) -> Result<Secret, Diagnostic> {
    let (secrets, name) = (secrets.clone(), name.to_owned());
    let fetched = tokio::task::spawn_blocking(move || secrets.get(&name)).await;
    fetched.map_err(|_| Diagnostic::new("the run was stopped"))?
}

/// With the passwords that the inventory names by a secret.
pub async fn with_passwords(
    access: &Arc<Access>,
    secrets: &Arc<Secrets>,
) -> Result<Arc<Access>, Diagnostic> {
    let (names, mut filled) = (&access.connection.secrets, access.as_ref().clone());
    let connection = &mut filled.connection;
    let mut wanted = vec![(&names.privilege, &mut connection.privilege.password)];
    if let Route::Ssh(ssh) = &mut connection.route {
        wanted.extend([
            (&names.login, &mut ssh.password),
            (&names.key, &mut ssh.key_password),
            (&names.gateway, &mut ssh.gateway_password),
        ]);
    }
    for (name, password) in wanted {
        if let Some(name) = name {
            *password = Some(fetch(secrets, name).await?.text()?.to_owned());
        }
    }
    Ok(Arc::new(filled))
}

impl Session {
    /// Whether or not a step will act, so that a missing secret never stops a host halfway.
    pub(crate) async fn fetch_secrets(&mut self, entries: &[Entry]) -> Result<(), Diagnostic> {
        for entry in entries {
            for name in entry.record.secrets() {
                if self.answers.secret(name).is_err() {
                    let value = fetch(&self.connector.secrets, name).await;
                    let value = value.map_err(|error| error.at(&entry.source))?;
                    self.mask.add(name, value.bytes());
                    self.answers.add_secret(name, Arc::new(value));
                }
            }
            if !entry.record.secrets().is_empty() {
                let call = entry.record.call();
                self.mask_encodings(&Value::List(vec![call.args.into(), call.options.into()]));
            }
        }
        Ok(())
    }

    /// Encoded along with other text, as in basic authentication, a value looks like none of its forms.
    fn mask_encodings(&mut self, value: &Value) {
        match value {
            Value::List(items) => items.iter().for_each(|item| self.mask_encodings(item)),
            Value::Map(map) => map.iter().for_each(|(_, item)| self.mask_encodings(item)),
            Value::Tagged(tag, inner) => {
                let mut names = BTreeSet::new();
                value.collect_secrets(&mut names);
                if let Some(name) = names.first().filter(|_| tag == Composed::ENCODED)
                    && let Ok(content) = Composed::read(value.clone())
                    && let Ok(bytes) = content.reveal(&self.answers)
                {
                    self.mask.add(name, &bytes);
                }
                self.mask_encodings(inner);
            }
            _ => {}
        }
    }
}
