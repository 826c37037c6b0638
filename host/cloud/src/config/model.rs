//! What the files resolve to.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use plan_core::{Diagnostic, Result};
use plan_data::Place;

use super::Login;
use crate::settings::Claim;
use crate::{ec2, proxmox};

pub struct Provider {
    pub name: String,
    pub(crate) place: Place,
    pub(crate) access: Access,
    pub(crate) retries: u32,
}

#[allow(clippy::large_enum_variant, reason = "there is one for each provider")]
pub(crate) enum Access {
    Ec2(ec2::Access),
    Proxmox(proxmox::Access),
}

/// A provider's settings, a profile's and a machine's own, merged.
pub struct Profile {
    pub name: String,
    pub provider: Arc<Provider>,
    pub deploy: bool,
    pub(crate) login: Login,
    pub(crate) shape: Shape,
    /// Enough may be set to log in with, and yet not enough to create with.
    pub(super) incomplete: Option<Diagnostic>,
    pub(super) unsupported: Vec<Diagnostic>,
    pub(super) claims: Vec<Claim>,
}

pub(crate) enum Shape {
    Ec2(ec2::Launch),
    Proxmox(proxmox::Cloning),
}

impl Profile {
    pub(crate) fn region(&self) -> Option<&str> {
        match &self.shape {
            Shape::Ec2(launch) => Some(&launch.region.name),
            Shape::Proxmox(_) => None,
        }
    }

    pub(crate) fn has_former_region(&self) -> bool {
        matches!(&self.shape, Shape::Ec2(launch) if launch.region.replaces_fallback)
    }

    /// What a new machine is made from, in a few words.
    pub fn summary(&self) -> String {
        match &self.shape {
            Shape::Ec2(launch) => launch.summary.clone(),
            Shape::Proxmox(cloning) => format!("clone of {} on {}", cloning.template, cloning.node),
        }
    }
}

/// A machine that was asked for.
#[derive(Clone)]
pub struct Wanted {
    pub name: String,
    pub profile: Arc<Profile>,
    pub requires: Vec<String>,
    /// All that it requires are in earlier waves.
    pub wave: usize,
    pub(crate) place: Place,
    pub(crate) map: Option<PathBuf>,
}

impl Wanted {
    /// Finds what would stop their creation, before anything is made.
    pub fn check_all(wanted: &[Wanted]) -> Result<()> {
        let mut owners = HashMap::new();
        for machine @ Wanted { name, profile, .. } in wanted {
            machine.check()?;
            for Claim { key, value, within, place } in &profile.claims {
                let claim = (&profile.provider.name, profile.region(), within, value);
                if let Some(other) = owners.insert(claim, name).filter(|other| *other != name) {
                    let message = format!("`{key}` gives {value} to both `{other}` and `{name}`");
                    let hint = "set it for each machine, in a map";
                    return Err(place.diagnostic(message).hint(hint));
                }
            }
        }
        Ok(())
    }

    fn check(&self) -> Result<()> {
        let Profile { incomplete, unsupported, shape, .. } = &*self.profile;
        incomplete.iter().chain(unsupported).next().cloned().map_or(Ok(()), Err)?;
        let checked = match shape {
            Shape::Ec2(_) => ec2::check_name(&self.name),
            Shape::Proxmox(_) => proxmox::check_name(&self.name),
        };
        checked.map_err(|error| error.at(&self.place))
    }
}
