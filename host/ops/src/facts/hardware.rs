//! Processors and memory.

use plan_core::powershell::Call;

use crate::catalogue::Fact;
use crate::model::{Host, LINUX, Stop};
use crate::windows::facts::{number, system};

fields! {
    /// How many processors a program on the host may use, as `nproc` counts them, or on macOS and the BSDs `sysctl`.
    pub struct Cpus {}
}

impl Fact for Cpus {
    type Output = i64;

    fn read(&self, host: &mut Host<'_>) -> Result<i64, Stop> {
        if host.is_windows() {
            return number(&system(host)?.cpus);
        }
        let output = host.output("cpus", "nproc || getconf _NPROCESSORS_ONLN");
        if host.kernel()? != LINUX {
            return sysctl(host, "hw.ncpuonline hw.logicalcpu hw.ncpu");
        }
        let text = output?.succeeded("nproc")?;
        text.trim().parse().map_err(|_| Stop::error("`nproc` did not print a number"))
    }
}

fields! {
    /// The total of usable memory in MiB, from `/proc/meminfo`, or on macOS and the BSDs from `sysctl`.
    pub struct Memory {}
}

impl Fact for Memory {
    type Output = i64;

    fn read(&self, host: &mut Host<'_>) -> Result<i64, Stop> {
        if host.is_windows() {
            return Ok(number(&host.call(Call::new("Send-Memory"), "measuring the memory")?)? >> 20);
        }
        let output = host.output("memory", "cat /proc/meminfo");
        if host.kernel()? != LINUX {
            return Ok(sysctl(host, "hw.memsize hw.physmem64 hw.physmem")? >> 20);
        }
        let text = output?.succeeded("reading /proc/meminfo")?;
        let total = text.lines().find_map(|line| line.strip_prefix("MemTotal:"));
        let kib = total.and_then(|total| total.split_whitespace().next()?.parse::<i64>().ok());
        kib.map(|kib| kib / 1024).ok_or_else(|| Stop::error("/proc/meminfo has no `MemTotal`"))
    }
}

/// A number that macOS or a BSD has under one of `names`, of which the first that it knows counts.
fn sysctl(host: &mut Host<'_>, names: &str) -> Result<i64, Stop> {
    // For a name that it does not know, OpenBSD's `sysctl` prints no value and succeeds.
    let output = host.output(
        format!("bsd.sysctl {names}"),
        format!("for name in {names}; do PATH=$PATH:/usr/sbin:/sbin sysctl -n $name; done"),
    )?;
    let number = output.text().lines().find_map(|line| line.trim().parse().ok());
    number.ok_or_else(|| Stop::error(format!("`sysctl` gave no number: {}", output.complaint())))
}
