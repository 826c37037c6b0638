//! The command line for the system's `ssh`. It adds nothing that the user's ssh_config decides.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use tokio::process::Command;

use crate::askpass::Askpass;
use crate::{Settings, powershell};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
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
        let config = settings.dialer.config(self).await?;
        // ssh takes the first value that it is given, so these yield to the inventory's arguments.
        let batch_mode =
            if settings.prompts.can_answer_ssh() { "BatchMode=no" } else { "BatchMode=yes" };
        let mut options = [batch_mode, "RemoteCommand=none"].map(str::to_owned).to_vec();
        if !config.has_connect_timeout {
            options.push(format!("ConnectTimeout={}", settings.connect_timeout.as_secs().max(1)));
        }
        if !config.has_keepalives {
            options.push("ServerAliveInterval=15".to_owned());
        }
        if !config.has_host_key_policy {
            options.push("StrictHostKeyChecking=accept-new".to_owned());
        }
        arguments.extend(options.into_iter().flat_map(|option| ["-o".into(), option.into()]));
        let start = self.powershell().map_or("exec sh".to_owned(), powershell::command_line);
        arguments.extend(["-T", "--", &self.hostname, &start].map(OsString::from));
        let own_name = config.proxy.as_ref().map(|_| config.name_in_prompts.clone());
        Askpass::attach(command.args(arguments), own_name)
    }

    pub(crate) fn route(&self) -> Vec<OsString> {
        let known_hosts =
            self.known_hosts_file.as_deref().map(|file| config_word(file).replace('%', "%%"));
        let option =
            |name: &str, value: &Option<String>| Some(format!("{name}={}", value.as_ref()?).into());
        let options = [
            ("-F", self.config_file.clone().map(OsString::from)),
            ("-p", self.port.map(|port| port.to_string().into())),
            ("-l", self.user.clone().map(OsString::from)),
            ("-i", self.key.clone().map(OsString::from)),
            ("-o", option("UserKnownHostsFile", &known_hosts)),
            ("-o", option("StrictHostKeyChecking", &self.strict_host_key_checking)),
        ];
        let given = options.into_iter().filter_map(|(flag, value)| Some([flag.into(), value?]));
        given.flatten().chain(self.extra_args.iter().map(OsString::from)).collect()
    }
}

/// A path as one word of ssh_config's syntax.
pub(crate) fn config_word(path: &Path) -> String {
    format!("\"{}\"", path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\""))
}
