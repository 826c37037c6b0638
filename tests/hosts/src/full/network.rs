//! A lab's controller namespace, and the scratch folder that goes with it.

use std::ffi::OsStr;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::supervisor::Supervisor;
use crate::tool;

/// From a range that is reserved for documentation. Every lab has its own copy of it.
pub(super) const CONTROLLER_ADDRESS: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 1);

pub(crate) struct Network {
    scratch: PathBuf,
    addresses_given: AtomicU32,
    supervisor: Supervisor,
}

impl Network {
    pub(crate) fn start() -> Network {
        let folder = tempfile::Builder::new().prefix("plan-lab-").tempdir();
        let folder = folder.expect("create a scratch folder");
        let scratch = folder.path().canonicalize().expect("resolve the scratch folder");
        let supervisor = Supervisor::spawn(
            tool::command("unshare")
                .args(["--net", "sh", "-c", include_str!("supervise-network.sh")])
                .arg("supervise-network")
                .arg(&scratch)
                .arg(CONTROLLER_ADDRESS.to_string()),
            &scratch.join("log"),
        );
        supervisor.wait_for("the lab's network", || {
            supervisor.log().contains("network is up").then_some(())
        });
        let _removed_by_the_supervisor = folder.keep();
        Network { scratch, addresses_given: AtomicU32::new(0), supervisor }
    }

    pub(crate) fn scratch(&self) -> &Path {
        &self.scratch
    }

    pub(crate) fn next_address(&self) -> Ipv4Addr {
        let index = self.addresses_given.fetch_add(1, Ordering::Relaxed);
        assert!(index < 253, "a lab has addresses for 253 hosts");
        Ipv4Addr::from_bits(CONTROLLER_ADDRESS.to_bits() + 1 + index)
    }

    /// nsenter's flag for it.
    pub(crate) fn flag(&self) -> String {
        format!("--net=/proc/{}/ns/net", self.supervisor.pid())
    }

    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(tool::find("nsenter"));
        command.arg(self.flag()).arg("--").arg(program);
        command
    }
}
