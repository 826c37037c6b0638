//! A machine as its provider reports it.

use std::net::IpAddr;

use plan_core::{Diagnostic, text};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default)]
pub struct Machine {
    pub id: String,
    pub name: String,
    /// In the provider's words, such as `running` or `stopped`.
    pub state: String,
    /// The zone, or the Proxmox node.
    pub location: String,
    pub private_ip: Option<IpAddr>,
    pub public_ip: Option<IpAddr>,
    /// Set if `plan` made it.
    pub mark: Option<Mark>,
    /// The ids of the volumes that outlive it.
    pub kept_volumes: Vec<String>,
    /// Proxmox would refuse to delete it.
    pub is_protected: bool,
    /// The id of the EC2 spot request that it came from.
    pub spot_request: Option<String>,
    pub(crate) windows: bool,
    /// When EC2 last started it, in a form that sorts.
    pub(crate) launched: String,
}

/// What `plan` writes on a machine, in the same call that makes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub(crate) nonce: String,
    pub provider: String,
    pub profile: String,
    /// It is made, but has yet to be set up and started.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) unfinished: bool,
}

impl Machine {
    /// EC2 goes on listing these for about an hour.
    pub(crate) fn is_gone(&self) -> bool {
        ["shutting-down", "terminated"].contains(&self.state.as_str())
    }

    pub(crate) fn is_unfinished(&self) -> bool {
        self.mark.as_ref().is_some_and(|mark| mark.unfinished)
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.mark.as_ref().is_some_and(|mark| !mark.unfinished)
    }

    pub(crate) fn is_made_through(&self, provider: &str) -> bool {
        self.mark.as_ref().is_some_and(|mark| mark.provider == provider)
    }

    pub(crate) fn has_nonce(&self, nonce: &str) -> bool {
        self.mark.as_ref().is_some_and(|mark| mark.nonce == nonce)
    }

    /// Its id may have passed to another machine since, so the marks are compared too.
    pub(crate) fn is(&self, other: &Machine) -> bool {
        let nonce = |machine: &Machine| machine.mark.as_ref().map(|mark| mark.nonce.clone());
        self.id == other.id && nonce(self) == nonce(other)
    }
}

/// The error for a name that `plan` has given to more than one machine.
pub(crate) fn several(name: &str, ids: impl IntoIterator<Item = impl AsRef<str>>) -> Diagnostic {
    let ids = Vec::from_iter(ids);
    Diagnostic::new(format!("`{name}` names several machines: {}", text::list(&ids, 10)))
        .hint("destroy all but one, by id")
}

pub(crate) enum Made {
    Here(Machine),
    /// Another run came first, or someone else took the name after the plan was shown.
    Elsewhere(Machine),
}

/// What became of a machine that the journal knows and a listing lacked.
#[allow(clippy::large_enum_variant, reason = "it is never stored")]
pub(crate) enum Recalled {
    Found(Machine),
    Gone,
    /// It may yet appear.
    Unsure,
    /// Its id is taken, by something that cannot be looked at.
    Hidden,
}

/// Link-local addresses, and EC2's own IPv6 range, are where metadata services answer.
pub(crate) fn may_be_called(address: IpAddr) -> bool {
    match address.to_canonical() {
        address if address.is_unspecified() || address.is_multicast() => false,
        IpAddr::V4(v4) => !v4.is_link_local(),
        IpAddr::V6(v6) => !v6.is_unicast_link_local() && v6.segments()[..2] != [0xfd00, 0xec2],
    }
}

/// The part of a console's output in which cloud-init last listed the keys.
pub fn printed_host_keys(console: &[u8]) -> Option<String> {
    let console = String::from_utf8_lossy(console);
    let (_, rest) = console.rsplit_once("-----BEGIN SSH HOST KEY KEYS-----")?;
    Some(rest.split_once("-----END SSH HOST KEY KEYS-----")?.0.to_owned())
}

#[cfg(test)]
mod tests {
    use super::may_be_called;

    #[test]
    fn metadata_addresses_are_never_called() {
        for address in ["169.254.0.9", "::ffff:169.254.0.9", "fe80::1", "fd00:ec2::9", "0.0.0.0"] {
            assert!(!may_be_called(address.parse().unwrap()), "{address}");
        }
        for address in ["192.0.2.7", "2001:db8::7", "fd00:1::7"] {
            assert!(may_be_called(address.parse().unwrap()), "{address}");
        }
    }
}
