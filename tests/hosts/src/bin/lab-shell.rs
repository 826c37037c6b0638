//! `lab-shell NAME[=SYSTEM]…` boots full hosts, and runs a shell in which `ssh NAME` reaches each as `admin`.

use std::os::unix::fs::PermissionsExt;
use std::process::ExitCode;
use std::{env, fs, io};

use plan_test_hosts::{Lab, System};

fn main() -> io::Result<ExitCode> {
    let (lab, tools) = (Lab::start(), tempfile::tempdir()?);
    let boot = |argument: String| match argument.split_once('=') {
        Some((name, system)) => lab.host_of(System::named(system), name),
        None => lab.host(&argument),
    };
    let _hosts: Vec<_> = env::args().skip(1).map(boot).collect();
    let ssh = tools.path().join("ssh");
    fs::write(&ssh, "#!/bin/sh\nexec /usr/bin/ssh -F \"$LAB_SSH_CONFIG\" \"$@\"\n")?;
    fs::set_permissions(ssh, fs::Permissions::from_mode(0o755))?;
    let config = tools.path().join("ssh_config");
    fs::write(&config, format!("User admin\nInclude \"{}\"\n", lab.ssh_config().display()))?;
    let path = format!("{}:{}", tools.path().display(), env::var("PATH").unwrap_or_default());
    let status = lab.command("bash").env("PATH", path).env("LAB_SSH_CONFIG", config).status()?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
