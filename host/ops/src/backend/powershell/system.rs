//! What a Windows host tells of itself, in the words that other hosts use.

use std::net::IpAddr;

use plan_core::powershell::Call;

use super::PowerShell;
use crate::HostPath;
use crate::backend::interface::{Address, Ask, System, Wait, with_usual_scope};
use crate::filesystem::Checksum;
use crate::probe::Stop;

impl System for PowerShell {
    fn uname(&self, host: &mut dyn Ask<'_>) -> Result<[String; 3], Stop> {
        let [arch, version, ..] = system(host)?;
        let arch = match arch.as_str() {
            "AMD64" => "x86_64",
            "ARM64" => "aarch64",
            "x86" => "i686",
            other => other,
        };
        Ok(["Windows".to_owned(), arch.to_lowercase(), version])
    }

    fn hostname(&self, host: &mut dyn Ask<'_>) -> Result<String, Stop> {
        system(host).map(|[_, _, name, _]| name)
    }

    fn cpus(&self, host: &mut dyn Ask<'_>) -> Result<i64, Stop> {
        number(&system(host)?[3])
    }

    fn memory(&self, host: &mut dyn Ask<'_>) -> Result<i64, Stop> {
        Ok(number(&call(host, "memory", Call::new("Send-Memory"), "measuring the memory")?)? >> 20)
    }

    fn addresses(&self, host: &mut dyn Ask<'_>) -> Result<Vec<Address>, Stop> {
        let text = call(host, "addresses", Call::new("Send-Addresses"), "listing the addresses")?;
        Ok(text.lines().filter_map(address).collect())
    }

    fn program(&self, host: &mut dyn Ask<'_>, name: &str) -> Result<String, Stop> {
        let question = Call::new("Send-Program").text(name);
        call(host, &format!("program {name}"), question, "searching PATH")
    }

    fn has_checksum(
        &self,
        host: &mut dyn Ask<'_>,
        path: &HostPath,
        sum: &Checksum,
    ) -> Result<bool, Stop> {
        let hash = Call::new("Send-Hash").text(path.for_powershell()).text(sum.algorithm());
        Ok(call(host, &format!("checksum {} {path}", sum.tool), hash, &format!("reading {path}"))?
            == sum.hex)
    }

    fn wait_for_port(
        &self,
        host: &mut dyn Ask<'_>,
        wait: &Wait<'_>,
    ) -> Result<Option<String>, Stop> {
        let Wait { port, listening, seconds, failure, .. } = wait;
        let question = Call::new("Send-Listening").text(port.to_string());
        let said =
            call(host, &format!("listening {port}"), question, "reading the table of sockets")?;
        Ok(((said == "True") != *listening).then(|| format!("for ($n = 0; ([Net.NetworkInformation.IPGlobalProperties]::GetIPGlobalProperties().GetActiveTcpListeners().Port -contains {port}) -ne ${listening}; $n++) {{\nif ($n -ge {seconds}) {{ throw '{failure}' }}; Start-Sleep 1 }}")))
    }
}

/// What a function of the library prints. `doing` is like "reading the addresses".
fn call(host: &mut dyn Ask<'_>, name: &str, call: Call, doing: &str) -> Result<String, Stop> {
    Ok(host.script(name, &call.line(), false)?.succeeded(doing)?)
}

/// The architecture, version, name and processors. A deploy pays a round trip for each new probe.
fn system(host: &mut dyn Ask<'_>) -> Result<[String; 4], Stop> {
    let text = call(host, "system", Call::new("Send-System"), "describing the system")?;
    Ok([0, 1, 2, 3].map(|line| text.lines().nth(line).unwrap_or_default().to_owned()))
}

fn number(text: &str) -> Result<i64, Stop> {
    text.trim().parse().map_err(|_| Stop::error("PowerShell did not print a number"))
}

/// Of a line like `10.0.0.2 24 Ethernet 2`.
fn address(line: &str) -> Option<Address> {
    let mut words = line.splitn(3, ' ');
    let (address, prefix): (IpAddr, i64) =
        (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
    Some(with_usual_scope(words.next()?, address, prefix))
}
