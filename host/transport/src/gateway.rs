//! A jump host with a key of its own, which `ProxyJump` cannot give it.

use std::io;

use plan_core::shell;

use crate::Ssh;
use crate::ssh_config::SshConfig;

impl Ssh {
    /// A `ProxyCommand` that leads through this host. `relay` runs there, in place of a forwarded
    /// port, and may hold `%h` and `%p`.
    pub async fn proxy_command(&self, relay: Option<&str>) -> io::Result<String> {
        let mut words = self.route();
        if !SshConfig::read(self).await?.has_host_key_policy {
            words.extend(["-o", "StrictHostKeyChecking=accept-new"].map(Into::into));
        }
        let plain = |word: &[u8]| shell::quote(word).replace('%', "%%");
        let options: Vec<String> =
            words.iter().map(|word| plain(word.as_encoded_bytes())).collect();
        let (options, host) = (options.join(" "), plain(self.hostname.as_bytes()));
        Ok(match relay {
            Some(relay) => {
                format!("ssh {options} -o RemoteCommand=none -T -- {host} {}", shell::quote(relay))
            }
            None => format!("ssh {options} -W '[%h]:%p' -- {host}"),
        })
    }
}
