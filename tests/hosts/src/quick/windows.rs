//! A stand-in for Windows: the quick host, with real PowerShell 7 behind it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::{Flavour, Sshd, SshdOptions};
use crate::Lab;

pub(crate) const LOGIN: &str = include_str!("windows-login.sh");

pub(crate) fn powershell_folder() -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/tools/powershell");
    folder.canonicalize().expect("PowerShell is missing: run `scripts/setup tests`")
}

/// What the server hands a command line to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefaultShell {
    /// A few lines of `sh` that refuse any line which cmd.exe would not pass on as it is.
    Cmd,
    /// Real PowerShell, which takes as long again to start.
    PowerShell,
}

impl Sshd {
    /// `powershell` and `pwsh` are both PowerShell 7. Drive C is the folder [`Sshd::drive`], and
    /// the user's profile is `C:\Users\tester`.
    pub fn windows(shell: DefaultShell) -> Sshd {
        Sshd::start_windows(None, shell)
    }

    /// On port 22 of [`Lab::address`].
    pub fn windows_in(lab: &Lab, shell: DefaultShell) -> Sshd {
        Sshd::start_windows(Some(lab), shell)
    }

    fn start_windows(lab: Option<&Lab>, shell: DefaultShell) -> Sshd {
        let pwsh = powershell_folder().join("powershell/pwsh");
        let noise = format!("default_shell={shell:?}\n{LOGIN}");
        let config =
            lab.map(|lab| format!("ListenAddress {}:22", lab.address())).unwrap_or_default();
        let sshd = Sshd::start_in(lab, Flavour::Dash, SshdOptions { noise: Some(noise), config });
        for folder in ["C:/Users/tester", "C:/ProgramData", "bin"] {
            fs::create_dir_all(sshd.home().join(folder)).expect("create a folder of the host");
        }
        for name in ["bin/powershell", "bin/pwsh"] {
            let program = sshd.home().join(name);
            fs::write(&program, format!("#!/bin/sh\nexec '{}' \"$@\"\n", pwsh.display()))
                .expect("write a program");
            fs::set_permissions(program, fs::Permissions::from_mode(0o755))
                .expect("make it executable");
        }
        sshd
    }

    /// What `C:\` is to `plan`. On Linux `C:/a` is a relative path, and this folder is named `C:`.
    pub fn drive(&self) -> PathBuf {
        self.home().join("C:")
    }
}
