//! Hosts that are light enough to start by the hundred, and that can be broken and repaired.

use std::ffi::OsStr;
use std::fs;
use std::net::Ipv4Addr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::full::network::Network;
use crate::quick::generate_key;
use crate::supervisor::Supervisor;
use crate::tool;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Nothing listens on its port.
    Refuses,
    /// It takes the connection, and sends nothing.
    Freezes,
    /// The login succeeds, and no shell starts.
    Hangs,
    FullDisk,
    /// Random bytes, in place of a shell.
    Garbage,
    /// Random bytes, and then a shell that works.
    Noisy,
    /// It closes the connection in the middle of a large upload.
    Drops,
    /// Its network goes down in the middle of a large upload.
    Vanishes,
}

/// A closed network of light hosts. It needs root.
pub struct Fleet {
    network: Network,
}

/// An sshd with a network, processes and a small disk of its own. Its other files are the machine's.
///
/// It ends, with all that it started, when it is dropped or the test process dies.
pub struct LightHost {
    folder: PathBuf,
    address: Ipv4Addr,
    supervisor: Supervisor,
}

impl Fleet {
    pub fn start() -> Fleet {
        assert!(rustix::process::geteuid().is_root(), "light test hosts need root");
        fs::create_dir_all("/run/sshd").expect("create /run/sshd");
        let fleet = Fleet { network: Network::start() };
        let scratch = fleet.network.scratch();
        generate_key(&scratch.join("key"));
        let host_key = generate_key(&scratch.join("host_key"));
        let config = include_str!("ssh_config").replace("SCRATCH", &scratch.to_string_lossy());
        write(&fleet.ssh_config(), &config);
        write(&scratch.join("known_hosts"), &format!("* {host_key}"));
        write(&scratch.join("login"), include_str!("login.sh"));
        write(&scratch.join("boot"), include_str!("boot.sh"));
        fs::create_dir(scratch.join("cutting")).expect("create a scratch folder");
        let head = scratch.join("cutting/head");
        write(&head, include_str!("cutting-head.sh"));
        fs::set_permissions(head, fs::Permissions::from_mode(0o755)).expect("make it executable");
        fleet
    }

    #[must_use = "the host ends when it is dropped"]
    pub fn host(&self, fault: Option<Fault>) -> LightHost {
        let (address, scratch) = (self.network.next_address(), self.network.scratch());
        let folder = scratch.join(address.to_string());
        fs::create_dir_all(folder.join("lock")).expect("create the host's folder");
        if let Some(fault) = fault {
            write(&folder.join(format!("fault-{fault:?}")), "");
        }
        let config = include_str!("sshd_config").replace("SCRATCH", &scratch.to_string_lossy());
        write(&folder.join("sshd_config"), &config.replace("FOLDER", &folder.to_string_lossy()));
        let supervisor = Supervisor::spawn(
            self.command(tool::find("unshare"))
                .args(["--mount", "sh", "-c", include_str!("supervise.sh"), "supervise-light-host"])
                .env_clear()
                .env("PATH", tool::SYSTEM_PATH)
                .env("FOLDER", &folder)
                .env("ADDRESS", address.to_string()),
            &folder.join("log"),
        );
        let host = LightHost { folder, address, supervisor };
        host.wait_for_word("host has started");
        host
    }

    /// A command that sees the fleet's network, and the machine's files.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        self.network.command(program)
    }

    /// A configuration for `ssh -F` that logs in to any of the hosts' addresses.
    pub fn ssh_config(&self) -> PathBuf {
        self.network.scratch().join("ssh_config")
    }
}

impl LightHost {
    pub fn address(&self) -> Ipv4Addr {
        self.address
    }

    /// Where this process can see the host's disk, which is its home and first working folder.
    pub fn home(&self) -> PathBuf {
        format!("/proc/{}/root{}/disk", self.supervisor.pid(), self.folder.display()).into()
    }

    /// A folder for `plan_lock_dir`, which is not on the disk that can fill.
    pub fn lock_folder(&self) -> PathBuf {
        self.folder.join("lock")
    }

    /// A folder for `plan_state_dir`, on the host's own disk.
    pub fn state_folder(&self) -> PathBuf {
        self.folder.join("disk/.local/state/plan")
    }

    pub fn repair(&self) {
        write(&self.folder.join("repaired"), "");
        self.wait_for_word("host is healthy");
    }

    fn wait_for_word(&self, word: &str) {
        self.supervisor.wait_for(word, || self.supervisor.log().contains(word).then_some(()));
    }
}

fn write(path: &Path, text: &str) {
    fs::write(path, text).expect("write to the scratch folder");
}
