//! How many connections this machine can hold, and what runs out first.

use rustix::process::{Resource, getrlimit, getuid};
use sysinfo::{MemoryRefreshKind, System};

/// For `plan` itself.
const SPARE_FILES: u64 = 64;
/// Three pipes, and a handle on the process.
const FILES_PER_SHELL: u64 = 4;
/// What a host needs beyond that while it logs in or uploads.
const FILES_AT_WORK: u64 = 8;
/// An `ssh`, another for a jump host, and their buffers here.
const MEMORY_PER_SHELL: u64 = 3 << 20;
const PROCESSES_PER_SHELL: u64 = 2;

#[derive(Clone, Debug)]
pub struct Capacity {
    /// How many hosts to work on at once.
    pub parallel: usize,
    /// How many shells can be open at once. It is at least `parallel`.
    pub shells: usize,
    /// What sets `shells`, as in "the limit of 1024 open files".
    pub limit: String,
}

impl Capacity {
    pub fn of_this_machine(parallel: usize) -> Capacity {
        let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let usable = files.saturating_sub(SPARE_FILES);
        let parallel = (parallel as u64).min(usable / 2 / (FILES_PER_SHELL + FILES_AT_WORK)).max(1);
        let of_files = (
            usable.saturating_sub(parallel * FILES_AT_WORK) / FILES_PER_SHELL,
            format!("the limit of {files} open files (`ulimit -Hn`)"),
        );
        // The kernel does not hold root to it.
        let processes = getrlimit(Resource::Nproc).current.filter(|_| !getuid().is_root());
        let processes = processes.map(|most| {
            (most / PROCESSES_PER_SHELL, format!("the limit of {most} processes (`ulimit -u`)"))
        });
        let memory = available_memory().map(|bytes| {
            (bytes / MEMORY_PER_SHELL, format!("the {} MiB of free memory", bytes >> 20))
        });
        let (shells, limit) = [processes, memory].into_iter().flatten().fold(of_files, Ord::min);
        let shells = usize::try_from(shells.max(1)).unwrap_or(usize::MAX);
        Capacity { parallel: shells.min(parallel as usize), shells, limit }
    }

    /// How many shells can stay open beside those that are being worked on.
    pub fn idle_shells(&self) -> usize {
        self.shells - self.parallel
    }
}

/// `None` on a system that does not tell.
fn available_memory() -> Option<u64> {
    let mut system = System::new();
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    Some(system.available_memory()).filter(|&bytes| bytes > 0)
}
