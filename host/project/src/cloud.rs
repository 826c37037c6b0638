//! A project's clouds, and their machines as hosts of an inventory.

use std::path::Path;

use plan_build::folders;
use plan_cloud::{Cloud, Credential, Host};
use plan_core::{Diagnostic, Result};
use plan_inventory::Builder;

use crate::config::Config;
use crate::frontend::Frontend;

pub(crate) const PREFIX: &str = "@cloud/";

/// The machines of `plan cloud create --deploy`.
#[derive(Clone, Default, PartialEq)]
pub struct Created {
    pub(crate) hosts: Vec<Host>,
    /// The only ones that the deploy may run on, whatever else `-i` lists.
    pub targets: Vec<String>,
}

impl Created {
    pub fn is_empty(&self) -> bool {
        self.hosts.is_empty()
    }
}

/// Secrets come from `project`, or else from the project that holds the cloud files, or else from
/// that of the working folder.
pub fn open(folder: Option<&Path>, project: Option<&Path>, frontend: Frontend) -> Result<Cloud> {
    let from_environment = std::env::var_os("PLAN_CLOUD_CONFIG").filter(|value| !value.is_empty());
    let config = plan_cloud::Config::load(folder.or(from_environment.as_ref().map(Path::new)))?;
    let own = Config::find(project.unwrap_or(config.folder()))?;
    let secrets = if own.secrets.is_empty() { Config::find(Path::new("."))? } else { own }
        .open_secrets(frontend);
    let reveal = move |credential: &Credential| {
        let fetch = || Ok(secrets.get(&credential.text)?.text()?.to_owned());
        match credential.is_secret {
            // It may run a command, or ask for a passphrase.
            true => tokio::task::block_in_place(fetch)
                .map_err(|error: Diagnostic| error.at(&credential.place)),
            false => Ok(credential.text.clone()),
        }
    };
    let journal = folders::state().and_then(|state| std::path::absolute(state.join("cloud")).ok());
    let journal = journal.ok_or_else(|| {
        Diagnostic::new("there is no folder for the journal of machines").hint("set PLAN_STATE_DIR")
    })?;
    Ok(Cloud::new(config, journal, Box::new(reveal)))
}

/// `provider` is what follows [`PREFIX`].
pub(crate) fn add_machines(builder: &mut Builder, cloud: &Cloud, provider: &str) -> Result<()> {
    let provider = provider.trim_end_matches(',');
    let (provider, all) =
        provider.strip_suffix("/all").map_or((provider, false), |name| (name, true));
    let runtime = tokio::runtime::Handle::current();
    let (machines, warnings) =
        tokio::task::block_in_place(|| runtime.block_on(cloud.inventory(provider, all)))?;
    warnings.into_iter().for_each(|warning| builder.warn(warning));
    if machines.is_empty() && !all {
        let message = format!("no machine that plan made through `{provider}` can be reached");
        let hint = format!("`-i @cloud/{provider}/all` has the account's other machines too");
        builder.warn(Diagnostic::new(message).hint(hint));
    }
    for machine in machines {
        unverified(&machine).into_iter().for_each(|warning| builder.warn(warning));
        machine.add_to(builder)?;
    }
    Ok(())
}

pub(crate) fn unverified(host: &Host) -> Option<Diagnostic> {
    let (name, why) = (&host.name, host.unverified.as_ref()?);
    Some(Diagnostic::new(format!("the host key of `{name}` is trusted at first contact: {why}")))
}
