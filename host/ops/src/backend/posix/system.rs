//! What a POSIX host tells of itself. Linux's question goes with that for the kernel, which saves a round trip.

use std::net::Ipv4Addr;

use plan_core::Diagnostic;
use plan_core::shell::quote;

use super::Posix;
use crate::HostPath;
use crate::backend::interface::{Address, Ask, System, Wait, with_usual_scope};
use crate::filesystem::Checksum;
use crate::probe::{CONFIDENTIAL, Output, Stop};

impl System for Posix {
    /// One probe serves all three, since a deploy pays a round trip for each new one.
    fn uname(&self, host: &mut dyn Ask<'_>) -> Result<[String; 3], Stop> {
        let text =
            host.script("uname", "uname -s && uname -m && uname -r", false)?.succeeded("uname")?;
        Ok([0, 1, 2].map(|line| text.lines().nth(line).unwrap_or_default().to_owned()))
    }

    fn hostname(&self, host: &mut dyn Ask<'_>) -> Result<String, Stop> {
        Ok(host.script("hostname", "uname -n", true)?.succeeded("uname")?.trim().to_owned())
    }

    fn cpus(&self, host: &mut dyn Ask<'_>) -> Result<i64, Stop> {
        let Some(output) = on_linux(host, "cpus", "nproc || getconf _NPROCESSORS_ONLN")? else {
            return sysctl(host, "hw.ncpuonline hw.logicalcpu hw.ncpu");
        };
        let text = output.succeeded("nproc")?;
        text.trim().parse().map_err(|_| Stop::error("`nproc` did not print a number"))
    }

    fn memory(&self, host: &mut dyn Ask<'_>) -> Result<i64, Stop> {
        let Some(output) = on_linux(host, "memory", "cat /proc/meminfo")? else {
            return Ok(sysctl(host, "hw.memsize hw.physmem64 hw.physmem")? >> 20);
        };
        let text = output.succeeded("reading /proc/meminfo")?;
        let total = text.lines().find_map(|line| line.strip_prefix("MemTotal:"));
        let kib = total.and_then(|total| total.split_whitespace().next()?.parse::<i64>().ok());
        kib.map(|kib| kib / 1024).ok_or_else(|| Stop::error("/proc/meminfo has no `MemTotal`"))
    }

    fn addresses(&self, host: &mut dyn Ask<'_>) -> Result<Vec<Address>, Stop> {
        let Some(output) =
            on_linux(host, "addresses", "PATH=$PATH:/usr/sbin:/sbin ip -o address show")?
        else {
            let output =
                host.script("bsd.addresses", "PATH=$PATH:/usr/sbin:/sbin ifconfig -a", false)?;
            return Ok(bsd_addresses(&output.succeeded("ifconfig")?));
        };
        if output.status == 127 {
            let error = Diagnostic::new("`ip` is not installed");
            return Err(error.hint("it is in the package `iproute2`, or `iproute`").into());
        }
        Ok(output.succeeded("ip")?.lines().filter_map(address).collect())
    }

    /// `su` and `doas` may leave the `sbin` folders out of `PATH`.
    fn program(&self, host: &mut dyn Ask<'_>, name: &str) -> Result<String, Stop> {
        let script = format!(
            "(IFS=:; set -f; for d in $PATH /usr/local/sbin /usr/sbin /sbin; do p=$d/{}; if [ -f \"$p\" ] && [ -x \"$p\" ]; then printf %s \"$p\"; break; fi; done)",
            quote(name)
        );
        Ok(host.script(&format!("program {name}"), &script, true)?.succeeded("searching PATH")?)
    }

    fn can_fetch(&self, host: &mut dyn Ask<'_>) -> Result<bool, Stop> {
        Ok(host.script("download.tools", "command -v curl || command -v wget", true)?.status == 0)
    }

    fn has_checksum(
        &self,
        host: &mut dyn Ask<'_>,
        path: &HostPath,
        sum: &Checksum,
    ) -> Result<bool, Stop> {
        let (algorithm, word) = (sum.tool.trim_end_matches("sum"), path.quoted());
        let script = format!("{CONFIDENTIAL}tool_sum {algorithm} < {word}");
        match host.script(&format!("checksum {algorithm} {word}"), &script, false)? {
            output if output.status == 0 => Ok(output.stdout.starts_with(sum.hex.as_bytes())),
            output => Err(Stop::error(format!("cannot read {path}: {}", output.complaint()))),
        }
    }

    fn wait_for_port(
        &self,
        host: &mut dyn Ask<'_>,
        wait: &Wait<'_>,
    ) -> Result<Option<String>, Stop> {
        let Wait { port, seconds, failure, .. } = wait;
        // State 0A is LISTEN. A kernel without IPv6 has no `tcp6`.
        let mut listens =
            format!("grep -Eq '^ *[0-9]+: [0-9A-F]+:{port:04X} [0-9A-F:]+ 0A ' /proc/net/tcp*");
        let output = match on_linux(host, &format!("listening {port}"), &listens)? {
            Some(output) => output,
            None => {
                // Such as `tcp4 0 0 *.22 *.* LISTEN`.
                listens = format!(
                    r#"(s=$(PATH=$PATH:/usr/sbin:/sbin netstat -an) || exit 2; printf '%s\n' "$s" | grep -Eq '^tcp.*\.{port} +[^ ]+ +LISTEN')"#
                );
                host.script(&format!("bsd.listening {port}"), &listens, false)?
            }
        };
        if output.status != 1 {
            output.succeeded("reading the table of sockets")?;
        }
        let not = if wait.listening { "" } else { "! " };
        Ok(((output.status == 0) != wait.listening).then(|| {
            format!(
                "n=0; while [ $n -le {seconds} ]; do [ $n = 0 ] || sleep 1; n=$((n + 1))
if {not}{listens}; then exit 0; fi; done
echo '{failure}' >&2
{}
exit 1",
                (wait.evidence)()
            )
        }))
    }
}

/// `None` on any other system.
fn on_linux<'a>(
    host: &mut dyn Ask<'a>,
    name: &str,
    text: &str,
) -> Result<Option<&'a Output>, Stop> {
    let output = host.script(name, text, false);
    host.is_linux()?.then_some(output).transpose()
}

/// A number that macOS or a BSD has under one of `names`, of which the first that it knows counts.
fn sysctl(host: &mut dyn Ask<'_>, names: &str) -> Result<i64, Stop> {
    // For a name that it does not know, OpenBSD's `sysctl` prints no value and succeeds.
    let script =
        format!("for name in {names}; do PATH=$PATH:/usr/sbin:/sbin sysctl -n $name; done");
    let output = host.script(&format!("bsd.sysctl {names}"), &script, false)?;
    let number = output.text().lines().find_map(|line| line.trim().parse().ok());
    number.ok_or_else(|| Stop::error(format!("`sysctl` gave no number: {}", output.complaint())))
}

/// Of paragraphs that start like `em0: flags=…`.
fn bsd_addresses(text: &str) -> Vec<Address> {
    let mut interface = "";
    let read = |line| {
        if let Some((name, _)) =
            str::split_once(line, ": ").filter(|_| !line.starts_with([' ', '\t']))
        {
            interface = name;
        }
        bsd_address(interface, line)
    };
    text.lines().filter_map(read).collect()
}

/// Of a line like `inet 10.0.0.2 netmask 0xffffff00` or `inet6 fe80::1%lo0 prefixlen 64`, or NetBSD's `inet 10.0.0.2/24`.
fn bsd_address(interface: &str, line: &str) -> Option<Address> {
    let words: Vec<&str> = line.split_whitespace().filter(|word| *word != "alias").collect();
    let ["inet" | "inet6", local, ref rest @ ..] = words[..] else { return None };
    let after = |key: &str| rest.windows(2).find(|pair| pair[0] == key).map(|pair| pair[1]);
    let mask = after("netmask").and_then(|mask| match mask.strip_prefix("0x") {
        Some(hex) => u32::from_str_radix(hex, 16).ok(),
        None => mask.parse::<Ipv4Addr>().ok().map(u32::from),
    });
    let length = words.iter().find_map(|word| word.split_once('/')).map(|(_, length)| length);
    let prefix = match mask {
        Some(mask) => mask.count_ones().into(),
        None => after("prefixlen").or(length)?.parse().ok()?,
    };
    Some(with_usual_scope(interface, local.split(['%', '/']).next()?.parse().ok()?, prefix))
}

/// Of a line like `2: eth0    inet 10.0.0.2/24 brd 10.0.0.255 scope global eth0`.
fn address(line: &str) -> Option<Address> {
    let words: Vec<&str> = line.split_whitespace().collect();
    let [_, interface, family @ ("inet" | "inet6"), local, ref rest @ ..] = words[..] else {
        return None;
    };
    let after = |key: &str| rest.windows(2).find(|pair| pair[0] == key).map(|pair| pair[1]);
    // On a point-to-point link, the prefix stands with the peer's address.
    let (_, prefix) = after("peer").unwrap_or(local).split_once('/')?;
    Some(Address {
        interface: interface.to_owned(),
        version: if family == "inet" { 4 } else { 6 },
        address: local.split('/').next()?.to_owned(),
        prefix: prefix.parse().ok()?,
        scope: after("scope")?.trim_end_matches('\\').to_owned(),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_bsd_s_ifconfig_is_read() {
        let text = "lo0: flags=8049<UP> mtu 16384\n\tinet 127.0.0.1 netmask 0xff000000\n\
                    \tinet6 fe80::1%lo0 prefixlen 64 scopeid 0x1\n\
                    tun0: flags=1\n\tstatus: active\n\ttunnel inet 192.0.2.8 --> 192.0.2.9\n\
                    \tinet 10.0.0.2 --> 10.0.0.1 netmask 0xffffffff\n\
                    wm0: flags=1\n\tinet alias 192.0.2.2/24 broadcast 192.0.2.255\n\tinet6 fe80::2%wm0/64 flags 0\n";
        let found: Vec<String> = super::bsd_addresses(text)
            .iter()
            .map(|it| format!("{} {}/{} {}", it.interface, it.address, it.prefix, it.scope))
            .collect();
        let expected = [
            "lo0 127.0.0.1/8 host",
            "lo0 fe80::1/64 link",
            "tun0 10.0.0.2/32 global",
            "wm0 192.0.2.2/24 global",
            "wm0 fe80::2/64 link",
        ];
        assert_eq!(found, expected);
    }
}
