//! The command line for the system's `ssh`. It adds nothing that the user's ssh_config decides.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tokio::process::Command;

use crate::askpass::Askpass;
use crate::{Settings, powershell};

#[derive(Clone, Debug, Default)]
pub struct Ssh {
    pub hostname: String,
    pub port: Option<u16>,
    pub user: Option<String>,
    pub key: Option<PathBuf>,
    pub config_file: Option<PathBuf>,
    pub known_hosts_file: Option<PathBuf>,
    pub strict_host_key_checking: Option<String>,
    pub extra_args: Vec<String>,
    /// `sh`, `powershell` or `pwsh`. Without one, `sh` is tried first.
    pub shell: Option<&'static str>,
}

impl Ssh {
    pub(crate) fn powershell(&self) -> Option<&'static str> {
        self.shell.filter(|shell| *shell != "sh")
    }

    pub(crate) async fn configure(
        &self,
        command: &mut Command,
        settings: &Settings,
    ) -> io::Result<Askpass> {
        let mut arguments = self.route();
        let config = self.resolve(&arguments, None).await?;
        let is = |setting: &str| config.lines().any(|line| line == setting);
        // ssh takes the first value that it is given, so these yield to the inventory's arguments.
        let batch_mode =
            if settings.prompts.can_answer_ssh() { "BatchMode=no" } else { "BatchMode=yes" };
        let mut options = [batch_mode, "RemoteCommand=none"].map(str::to_owned).to_vec();
        if is("connecttimeout none") {
            options.push(format!("ConnectTimeout={}", settings.connect_timeout.as_secs().max(1)));
        }
        if is("serveraliveinterval 0") {
            options.push("ServerAliveInterval=15".to_owned());
        }
        if is("stricthostkeychecking ask") && !self.asks_on_purpose(&arguments).await? {
            options.push("StrictHostKeyChecking=accept-new".to_owned());
        }
        arguments.extend(options.into_iter().flat_map(|option| ["-o".into(), option.into()]));
        let start = self.powershell().map_or("exec sh".to_owned(), powershell::command_line);
        arguments.extend(["-T", "--", &self.hostname, &start].map(OsString::from));
        let value =
            |key: &str| config.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(' '));
        let own_name = value("proxyjump")
            .or(value("proxycommand"))
            .and(value("hostkeyalias").or(value("hostname")));
        Askpass::attach(command.args(arguments), own_name.map(str::to_owned))
    }

    fn route(&self) -> Vec<OsString> {
        let known_hosts = self.known_hosts_file.as_deref().map(config_word);
        let options = [
            ("-F", self.config_file.clone().map(OsString::from)),
            ("-p", self.port.map(|port| port.to_string().into())),
            ("-l", self.user.clone().map(OsString::from)),
            ("-i", self.key.clone().map(OsString::from)),
            (
                "-o",
                known_hosts
                    .map(|file| format!("UserKnownHostsFile={}", file.replace('%', "%%")).into()),
            ),
            (
                "-o",
                self.strict_host_key_checking
                    .as_ref()
                    .map(|how| format!("StrictHostKeyChecking={how}").into()),
            ),
        ];
        let given = options.into_iter().filter_map(|(flag, value)| Some([flag.into(), value?]));
        given.flatten().chain(self.extra_args.iter().map(OsString::from)).collect()
    }

    /// The settings that ssh would use. An error in them is left for the real connection to report.
    async fn resolve(&self, route: &[OsString], config: Option<&Path>) -> io::Result<String> {
        let mut command = Command::new("ssh");
        command.args(route).args(config.iter().flat_map(|config| [Path::new("-F"), config]));
        command.args(["-G", "--", &self.hostname]).stdin(Stdio::null()).kill_on_drop(true);
        Ok(String::from_utf8_lossy(&command.output().await?.stdout).into_owned())
    }

    /// `ask` is also ssh's default. Reading the same files before another default tells which it is.
    async fn asks_on_purpose(&self, route: &[OsString]) -> io::Result<bool> {
        let named = self
            .extra_args
            .windows(2)
            .rfind(|pair| pair[0] == "-F")
            .map(|pair| Path::new(&pair[1]));
        let files = match named.or(self.config_file.as_deref()) {
            Some(file) => config_word(&std::path::absolute(file)?),
            None => "config /etc/ssh/ssh_config".to_owned(),
        };
        let mut config = tempfile::NamedTempFile::new()?;
        writeln!(config, "Include {files}\nHost *\nStrictHostKeyChecking accept-new")?;
        let resolved = self.resolve(route, Some(config.path())).await?;
        Ok(resolved.lines().any(|line| line == "stricthostkeychecking ask"))
    }
}

/// A path as one word of ssh_config's syntax.
fn config_word(path: &Path) -> String {
    format!("\"{}\"", path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\""))
}
