//! The stand-in for Windows on a full host, which has passwords and users who are not root.

use super::FullHost;
use crate::quick::windows::{LOGIN, powershell_folder};
use crate::tool;

impl FullHost {
    /// From now on `user` logs in as on [`crate::Sshd::windows`]. Drive C is `/home/USER/C:`.
    pub fn pose_as_windows(&self, user: &str) {
        let mut tar = tool::command("tar");
        let archive = tar.arg("-C").arg(powershell_folder()).args(["-c", "powershell"]).output();
        self.write("/opt/powershell.tar", archive.expect("run tar").stdout);
        // The image has no ICU.
        let settings = "export DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1; default_shell=Cmd";
        self.write("/opt/login", format!("{settings}\n{LOGIN}"));
        let config = format!("Match User {user}\nForceCommand exec sh /opt/login\n");
        self.write("/etc/ssh/sshd_config.d/windows.conf", config);
        let done = self.run(&format!(
            "set -e; cd /opt; tar -xf powershell.tar; rm powershell.tar; cd /home/{user}
            install -d -o {user} bin C: C:/Users C:/Users/tester C:/ProgramData
            ln -s /opt/powershell/pwsh bin/powershell; systemctl restart ssh"
        ));
        assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
    }
}
