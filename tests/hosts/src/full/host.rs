//! One full host, and the ways to reach it without SSH.

use std::fs;
use std::io::Write;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::Arc;

use super::System;
use super::network::Network;
use crate::supervisor::Supervisor;
use crate::tool;

/// What would let a host's root change the shared kernel by accident, in `setpriv`'s syntax.
const DROPPED_CAPABILITIES: &str = "-sys_module,-sys_time,-sys_rawio,-sys_pacct,-mknod,-syslog,\
    -wake_alarm,-audit_read,-mac_admin,-mac_override";
const ROOT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// A booted Debian. It ends, and its files are lost, when it is dropped or the test process dies.
pub struct FullHost {
    name: String,
    system: System,
    address: Ipv4Addr,
    folder: PathBuf,
    supervisor: Supervisor,
    // Last, so that it is dropped after the host has ended.
    _network: Arc<Network>,
}

impl FullHost {
    pub(super) fn boot(network: Arc<Network>, system: System, name: &str) -> FullHost {
        assert!(
            name.starts_with(|c: char| c.is_ascii_alphanumeric())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c)),
            "{name:?} is not a host name"
        );
        let hosts = network.scratch().join("hosts");
        let folder = hosts.join(name);
        fs::create_dir_all(&hosts).expect("create the lab's folder of hosts");
        fs::create_dir(&folder).unwrap_or_else(|error| panic!("cannot add host {name}: {error}"));
        let address = network.next_address();
        fs::write(folder.join("ssh_config"), format!("Host {name}\n    HostName {address}\n"))
            .expect("write the host's ssh_config");
        fs::write(folder.join("boot.sh"), include_str!("boot.sh")).expect("write the boot script");

        let supervisor = Supervisor::spawn(
            network
                .command("unshare")
                .args(["--mount", "sh", "-c", include_str!("supervise-host.sh"), "supervise-host"])
                .env_clear()
                .env("PATH", tool::SYSTEM_PATH)
                .env("NAME", name)
                .env("ADDRESS", address.to_string())
                .env("FOLDER", &folder)
                .env("IMAGE", system.image())
                .env("KEYS_IMAGE", System::usual().image())
                .env("DROPPED_CAPABILITIES", DROPPED_CAPABILITIES),
            &folder.join("log"),
        );
        let host =
            FullHost { name: name.into(), system, address, folder, supervisor, _network: network };
        host.wait_until_up();
        host
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn system(&self) -> System {
        self.system
    }

    pub fn address(&self) -> Ipv4Addr {
        self.address
    }

    /// Runs shell text as root, in `/`, without SSH. A reboot ends it, like any other process.
    pub fn run(&self, script: &str) -> Output {
        self.shell(script).output().expect("run nsenter")
    }

    /// Writes a file as root, and creates the folders above it.
    #[track_caller]
    pub fn write(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let path = path.as_ref();
        let mut child = self
            .shell(r#"mkdir -p -- "$(dirname -- "$1")" && cat >"$1""#)
            .arg(path)
            .stdin(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .expect("run nsenter");
        // If the shell stops reading, its own message says why.
        let _ = child.stdin.take().expect("stdin is piped").write_all(bytes.as_ref());
        let output = child.wait_with_output().expect("wait for nsenter");
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "cannot write {path:?} on {}: {stderr}", self.name);
    }

    /// Builds a package and adds it to this host's source, where the next `apt-get update` finds it.
    ///
    /// `fields` are extra control lines, such as `Depends: hello`. `files` are paths and their
    /// text, `DEBIAN/postinst` included; text that starts with `#!` is made executable.
    /// Returns the path of the .deb on the host.
    #[track_caller]
    pub fn offer_package(
        &self,
        name: &str,
        version: &str,
        fields: &[&str],
        files: &[(&str, &str)],
    ) -> String {
        let tree = format!("/run/offered/{name}_{}", version.replace(':', "_"));
        let fields: String = fields.iter().map(|field| format!("{field}\n")).collect();
        let control = format!(
            "Package: {name}\nVersion: {version}\nArchitecture: all\nMaintainer: plan tests\n\
             Description: a test package\n{fields}"
        );
        self.write(format!("{tree}/DEBIAN/control"), control);
        for (path, text) in files {
            let path = format!("{tree}/{path}");
            self.write(&path, text);
            if text.starts_with("#!") {
                tool::stdout_of(self.shell(r#"chmod +x "$1""#).arg(path));
            }
        }
        let script = r#"set -e
            dpkg-deb --build -Zgzip "$1" >&2
            rm -r "$1"
            offer-packages /srv/packages "$1.deb"
            echo "/srv/packages/${1##*/}.deb""#;
        tool::stdout_of(self.shell(script).arg(tree))
    }

    /// Waits until systemd has finished booting. After asking for a reboot, first see the boot id
    /// change: the old boot counts as up until it starts to stop.
    pub fn wait_until_up(&self) {
        self.supervisor.wait_for(&format!("{} to boot", self.name), || {
            let state = self.run("systemctl is-system-running").stdout;
            matches!(&state[..], b"running\n" | b"degraded\n").then_some(())
        });
    }

    fn shell(&self, script: &str) -> Command {
        let mut command = tool::command("nsenter");
        command
            .args(["--target", &self.init_pid(), "--all", "--no-fork", "--"])
            // A shell does the fork. nsenter would stop itself when a shutdown stops its child,
            // never reap it, and so keep the old boot from ending.
            .args(["sh", "-c", r#""$@"; exit"#, "sh"])
            .args(["setpriv", "--bounding-set", DROPPED_CAPABILITIES])
            .args(["sh", "-c", &format!("umask 022; {script}"), "sh"])
            .envs([("PATH", ROOT_PATH), ("HOME", "/root"), ("USER", "root")]);
        command
    }

    /// Waits through the moment between two boots, when there is none.
    fn init_pid(&self) -> String {
        self.supervisor.wait_for(&format!("{} to start", self.name), || {
            let log = self.supervisor.log();
            assert!(!log.contains("host has halted"), "{} is not running:\n{log}", self.name);
            let pid = fs::read_to_string(self.folder.join("pid")).ok()?;
            pid.strip_suffix('\n').map(str::to_owned)
        })
    }
}
