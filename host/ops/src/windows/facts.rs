//! The basic facts, in the words that other hosts use for them.

use plan_core::powershell::Call;

use crate::model::{Host, Stop};

pub struct System {
    pub arch: String,
    pub version: String,
    pub hostname: String,
    pub cpus: String,
}

/// One probe serves them all, since a deploy pays a round trip for each new one.
pub fn system(host: &mut Host<'_>) -> Result<System, Stop> {
    let text = host.call(Call::new("Send-System"), "describing the system")?;
    let mut lines = text.lines().map(str::to_owned);
    let [arch, version, hostname, cpus] = [(); 4].map(|()| lines.next().unwrap_or_default());
    let arch = match arch.as_str() {
        "AMD64" => "x86_64".to_owned(),
        "ARM64" => "aarch64".to_owned(),
        "x86" => "i686".to_owned(),
        other => other.to_lowercase(),
    };
    Ok(System { arch, version, hostname, cpus })
}

pub fn number(text: &str) -> Result<i64, Stop> {
    text.trim().parse().map_err(|_| Stop::error("PowerShell did not print a number"))
}
