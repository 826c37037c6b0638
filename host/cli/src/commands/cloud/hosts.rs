//! Machines as hosts of an inventory.

use std::path::Path;

use plan_cloud::Host;
use plan_core::Diagnostic;
use plan_inventory::{Builder, HostId, Inventory};

use crate::args::Hosts;

const PREFIX: &str = "@cloud/";

/// The machines of `plan cloud create --deploy`.
#[derive(Default, PartialEq)]
pub struct Created {
    pub(super) hosts: Vec<Host>,
    /// The only ones that the deploy may run on, whatever else `-i` lists.
    pub(super) targets: Vec<String>,
}

impl Created {
    pub fn is_empty(&self) -> bool {
        self.hosts.is_empty()
    }

    pub fn add_to(&self, builder: &mut Builder) -> Result<(), Diagnostic> {
        self.hosts.iter().try_for_each(|host| host.add_to(builder))
    }

    pub fn narrow(&self, inventory: &Inventory, mut selection: Vec<HostId>) -> Vec<HostId> {
        selection
            .retain(|&id| self.is_empty() || self.targets.iter().any(|n| n == inventory.name(id)));
        selection
    }
}

pub fn check_offline(offline: bool, hosts: &Hosts) -> Result<(), Diagnostic> {
    match hosts.inventory.iter().find(|source| offline && source.starts_with(PREFIX)) {
        Some(source) => Err(Diagnostic::new(format!(
            "this run connects to nothing, so it cannot read `{source}`"
        ))),
        None => Ok(()),
    }
}

/// False for a source that is no `@cloud/PROVIDER`.
pub fn read(
    builder: &mut Builder,
    source: &str,
    hosts: &Hosts,
    project: Option<&Path>,
) -> Result<bool, Diagnostic> {
    let Some(provider) = source.strip_prefix(PREFIX) else { return Ok(false) };
    let provider = provider.trim_end_matches(',');
    let (provider, all) =
        provider.strip_suffix("/all").map_or((provider, false), |name| (name, true));
    let cloud = super::open(hosts.config.as_deref(), project)?;
    let runtime = tokio::runtime::Handle::current();
    let (machines, warnings) =
        tokio::task::block_in_place(|| runtime.block_on(cloud.inventory(provider, all)))?;
    warnings.into_iter().for_each(|warning| builder.warn(warning));
    if machines.is_empty() && !all {
        let warning = Diagnostic::new(format!(
            "no machine that plan made through `{provider}` can be reached"
        ));
        builder.warn(
            warning
                .hint(format!("`-i @cloud/{provider}/all` has the account's other machines too")),
        );
    }
    for machine in machines {
        unverified(&machine).into_iter().for_each(|warning| builder.warn(warning));
        machine.add_to(builder)?;
    }
    Ok(true)
}

pub(super) fn unverified(host: &Host) -> Option<Diagnostic> {
    let why = host.unverified.as_ref()?;
    Some(Diagnostic::new(format!(
        "the host key of `{}` is trusted at first contact: {why}",
        host.name
    )))
}
