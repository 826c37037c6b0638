//! `ssh_gateway`: the host that a machine is reached through.

use std::path::{Path, PathBuf};

use plan_core::{Diagnostic, Result, text};
use plan_transport::Ssh;
use tokio::sync::OnceCell;

use crate::machine::may_be_called;
use crate::settings::{Credential, Settings};

pub struct Gateway {
    ssh: Ssh,
    /// Run on the gateway, in place of forwarding a port.
    relay: Option<String>,
    pub password: Option<Credential>,
    arguments: OnceCell<String>,
}

impl Gateway {
    /// `config_file` is the ssh_config of the machine's own login.
    pub fn read(settings: &mut Settings, config_file: Option<PathBuf>) -> Option<Gateway> {
        let hostname = settings.parse("ssh_gateway", "a host's name or address", |text| {
            let text = text.trim_matches(['[', ']']);
            let host = text.rsplit('@').next()?;
            let is_usable = host.parse().map_or(!host.contains(':'), may_be_called);
            (is_usable && is_argument(text)).then(|| text.to_owned())
        });
        let user = settings.strongest(&["ssh_gateway_username", "ssh_gateway_user"]);
        let key = settings.strongest(&["ssh_gateway_private_key", "ssh_gateway_key"]);
        let port = settings.number("ssh_gateway_port", 1, 65_535);
        let ssh = Ssh {
            port: port.and_then(|port| port.try_into().ok()),
            user: settings.parse(user, "a user's name", |it| is_argument(it).then(|| it.into())),
            key: settings.path(key),
            config_file,
            ..Ssh::default()
        };
        let (relay, password) =
            (settings.text("ssh_gateway_command"), settings.credential("ssh_gateway_password"));
        let ssh = Ssh { hostname: hostname?, ..ssh };
        Some(Gateway { ssh, relay, password, arguments: OnceCell::new() })
    }

    pub fn key(&self) -> Option<&Path> {
        self.ssh.key.as_deref()
    }

    /// For the `ssh` that logs in to the machine, as an inventory has them.
    pub async fn arguments(&self) -> Result<&String> {
        let arguments = async || {
            let command = self.ssh.proxy_command(self.relay.as_deref()).await;
            let command =
                command.map_err(|error| Diagnostic::new(format!("cannot run ssh: {error}")))?;
            let option = format!("ProxyCommand={command}");
            Ok(format!("-o \"{}\"", option.replace('\\', "\\\\").replace('"', "\\\"")))
        };
        self.arguments.get_or_try_init(arguments).await
    }
}

fn is_argument(text: &str) -> bool {
    let is_odd = |c: char| c.is_whitespace() || text::is_unsafe(c);
    !text.is_empty() && !text.starts_with('-') && !text.contains(is_odd)
}
