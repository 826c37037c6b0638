//! What the user's ssh_config decides for one host, as `ssh -G` tells it.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Output, Stdio};

use tokio::process::Command;

use crate::Ssh;
use crate::ssh::config_word;

pub struct SshConfig {
    /// The address and the port.
    pub endpoint: String,
    pub name_in_prompts: String,
    pub proxy: Option<Proxy>,
    pub has_connect_timeout: bool,
    pub has_keepalives: bool,
    pub has_host_key_policy: bool,
}

pub enum Proxy {
    /// The first jump host.
    Jump(Box<Ssh>),
    /// With `%h` and `%p` left in it, so it is the same for all hosts behind one bastion.
    Command(String),
}

impl SshConfig {
    /// An error in the configuration is left for the real connection to report.
    pub async fn read(ssh: &Ssh) -> io::Result<SshConfig> {
        let output = resolve(ssh, None).await?;
        let config = String::from_utf8_lossy(&output.stdout);
        let value =
            |key: &str| config.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(' '));
        let hostname = value("hostname").unwrap_or(&ssh.hostname);
        let jump = value("proxyjump").map(|hops| {
            let first = hops.split(',').next().unwrap_or(hops);
            let config_file = config_file(ssh).map(Path::to_owned);
            Box::new(Ssh { hostname: format!("ssh://{first}"), config_file, ..Ssh::default() })
        });
        let command = value("proxycommand").map(|command| Proxy::Command(command.to_owned()));
        Ok(SshConfig {
            endpoint: format!("{hostname} {}", value("port").unwrap_or_default()),
            name_in_prompts: value("hostkeyalias").unwrap_or(hostname).to_owned(),
            proxy: jump.map(Proxy::Jump).or(command),
            has_connect_timeout: value("connecttimeout") != Some("none"),
            has_keepalives: value("serveraliveinterval") != Some("0"),
            has_host_key_policy: value("stricthostkeychecking") != Some("ask")
                || may_set_ask(ssh, &output.stderr) && asks_on_purpose(ssh).await?,
        })
    }
}

async fn resolve(ssh: &Ssh, config: Option<&Path>) -> io::Result<Output> {
    let mut command = Command::new("ssh");
    command.args(ssh.route()).args(config.iter().flat_map(|config| [Path::new("-F"), config]));
    command.args(["-v", "-G", "--", &ssh.hostname]).stdin(Stdio::null()).kill_on_drop(true);
    command.output().await
}

fn config_file(ssh: &Ssh) -> Option<&Path> {
    let named = ssh.extra_args.windows(2).rfind(|pair| pair[0] == "-F");
    named.map(|pair| Path::new(&pair[1])).or(ssh.config_file.as_deref())
}

/// False only if nothing that ssh read holds such a setting, which saves running it a second time.
fn may_set_ask(ssh: &Ssh, log: &[u8]) -> bool {
    let sets_ask = |line: &str| {
        let line = line.trim_start().to_ascii_lowercase();
        !line.starts_with('#') && line.contains("stricthostkeychecking") && line.contains("ask")
    };
    let log = String::from_utf8_lossy(log);
    let read =
        log.lines().filter_map(|line| line.strip_prefix("debug1: Reading configuration data "));
    let files: Vec<&str> = read.collect();
    let may_set =
        |file: &&str| std::fs::read_to_string(file).map_or(true, |text| text.lines().any(sets_ask));
    files.is_empty()
        || files.iter().any(may_set)
        || ssh.route().iter().any(|argument| sets_ask(&argument.to_string_lossy()))
}

/// `ask` is also ssh's default. Reading the same files before another default tells which it is.
async fn asks_on_purpose(ssh: &Ssh) -> io::Result<bool> {
    let files = match config_file(ssh) {
        Some(file) => config_word(&std::path::absolute(file)?),
        None => "config /etc/ssh/ssh_config".to_owned(),
    };
    let mut config = tempfile::NamedTempFile::new()?;
    writeln!(config, "Include {files}\nHost *\nStrictHostKeyChecking accept-new")?;
    let resolved = resolve(ssh, Some(config.path())).await?.stdout;
    Ok(String::from_utf8_lossy(&resolved).lines().any(|line| line == "stricthostkeychecking ask"))
}
