//! A closed network of full hosts, and the way to run programs on it.

use std::ffi::OsStr;
use std::fs;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use super::network::{CONTROLLER_ADDRESS, Network};
use super::{FullHost, System};

/// A controller network namespace with no route out. Any number can run at once.
///
/// It ends when it and its hosts are dropped, or the test process dies.
pub struct Lab {
    network: Arc<Network>,
    key: PathBuf,
    known_hosts: PathBuf,
    ssh_config: PathBuf,
}

impl Lab {
    pub fn start() -> Lab {
        assert!(rustix::process::geteuid().is_root(), "full test hosts need root");
        let image = System::usual().image();
        let network = Arc::new(Network::start());
        let lab = Lab {
            key: image.join("key"),
            known_hosts: network.scratch().join("known_hosts"),
            ssh_config: network.scratch().join("ssh_config"),
            network,
        };
        let host_key = fs::read_to_string(image.join("root/etc/ssh/ssh_host_ed25519_key.pub"));
        let host_key = host_key.expect("read the image's host key");
        fs::write(&lab.known_hosts, format!("* {host_key}")).expect("write known_hosts");
        fs::write(&lab.ssh_config, lab.client_config()).expect("write ssh_config");
        lab
    }

    /// Boots a new host, and returns when it is up.
    #[must_use = "the host ends when it is dropped"]
    pub fn host(&self, name: &str) -> FullHost {
        self.host_of(System::usual(), name)
    }

    #[must_use = "the host ends when it is dropped"]
    pub fn host_of(&self, system: System, name: &str) -> FullHost {
        FullHost::boot(self.network.clone(), system, name)
    }

    /// A command that sees the lab's network, and the machine's files.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        self.network.command(program)
    }

    /// `sh` in the lab's network, with none of the test's environment.
    pub(crate) fn shell(&self) -> Command {
        let mut shell = self.command("sh");
        shell.env_clear().env("PATH", crate::tool::SYSTEM_PATH);
        shell
    }

    /// Where hosts can reach a server that was started with [`Lab::command`].
    pub fn address(&self) -> Ipv4Addr {
        CONTROLLER_ADDRESS
    }

    /// The private key that every user of every host accepts.
    pub fn key(&self) -> &Path {
        &self.key
    }

    /// For a program that runs outside the lab: an ssh_config whose connections are made inside it.
    pub fn ssh_config_from_outside(&self) -> PathBuf {
        let path = self.ssh_config().with_extension("outside");
        let proxy = format!("nsenter {} busybox nc %h %p", self.network.flag());
        let text = format!("ProxyCommand {proxy}\nInclude \"{}\"\n", self.ssh_config().display());
        fs::write(&path, text).expect("write to the scratch folder");
        path
    }

    pub fn known_hosts(&self) -> &Path {
        &self.known_hosts
    }

    /// A configuration for `ssh -F` that knows each host by name, and logs in as root.
    pub fn ssh_config(&self) -> &Path {
        &self.ssh_config
    }

    fn client_config(&self) -> String {
        let scratch = self.network.scratch().display();
        let (key, known_hosts) = (self.key.display(), self.known_hosts.display());
        format!(
            r#"Include "{scratch}/hosts/*/ssh_config"
Host *
    User root
    IdentityFile "{key}"
    IdentitiesOnly yes
    IdentityAgent none
    UserKnownHostsFile "{known_hosts}"
    GlobalKnownHostsFile /dev/null
    StrictHostKeyChecking yes
    UpdateHostKeys no
    KexAlgorithms curve25519-sha256
"#
        )
    }
}
