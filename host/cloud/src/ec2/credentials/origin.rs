//! Where a provider's settings say that its credentials come from.

use std::sync::OnceLock;

use plan_core::{Diagnostic, Result};

use super::profiles::{INSTANCE_ROLE, Profiles};
use crate::settings::{Credential, Settings};
use crate::tls::Trust;

pub struct Origin {
    pub keys: Keys,
    pub aws_profile: Option<String>,
    pub role_arn: Option<String>,
    pub trust: Trust,
    /// Read only when something is wanted from them.
    profiles: OnceLock<Result<Profiles>>,
}

#[allow(clippy::large_enum_variant, reason = "there is one for each provider")]
pub enum Keys {
    Own {
        id: Credential,
        key: Credential,
        session_token: Option<Credential>,
    },
    InstanceRole,
    /// Those that AWS's own tools would find.
    Shared,
}

impl Origin {
    pub fn read(settings: &mut Settings) -> Origin {
        let (keys, profile) =
            (settings.strength(&["id", "key"]), settings.strength(&["aws_profile"]));
        if keys == profile {
            let error = Diagnostic::new("`aws_profile` cannot go with `id` and `key`");
            settings.refuse("aws_profile", error.hint("keep one or the other"));
        }
        let mut own = |key| if keys > profile { settings.credential(key) } else { None };
        let (id, key, session_token) =
            (own("id"), own("key"), settings.credential("session_token"));
        let asks = |value: &Credential| !value.is_secret && value.text == INSTANCE_ROLE;
        let keys = match (id, key) {
            (id, key) if id.iter().chain(&key).any(asks) => Keys::InstanceRole,
            (Some(id), Some(key)) => Keys::Own { id, key, session_token },
            (id, key) => {
                settings.missing.extend(id.map(|_| "key").or(key.map(|_| "id")));
                Keys::Shared
            }
        };
        Origin {
            aws_profile: settings.text("aws_profile").filter(|_| matches!(keys, Keys::Shared)),
            keys,
            role_arn: settings.text("role_arn"),
            trust: Trust::read(settings),
            profiles: OnceLock::new(),
        }
    }

    pub fn profiles(&self) -> Result<&Profiles> {
        let read = || Profiles::read(self.aws_profile.as_deref());
        self.profiles.get_or_init(read).as_ref().map_err(Clone::clone)
    }
}
