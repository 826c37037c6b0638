//! One apply at a time per machine. The lock lives exactly as long as the shell that took it.

use std::time::{Duration, SystemTime};

use plan_core::powershell::Call;
use plan_core::shell::{quote, quote_all};
use plan_core::{Diagnostic, Dialect};
use tokio::time::Instant;

use crate::Session;

/// Shared by all users of a machine. All are searched, and the first that has room is written.
const FOLDERS: [&str; 3] = ["/tmp", "/dev/shm", "/run/lock"];

pub struct RunIdentity {
    /// Hosts that share it share the lock.
    pub id: String,
    /// What others are told, such as "alice@laptop, since 2026-01-02T10:00:00Z".
    holder: String,
}

impl RunIdentity {
    pub fn new() -> Result<RunIdentity, Diagnostic> {
        let id = getrandom::u64().map_err(|error| {
            Diagnostic::new(format!("this machine gave no random numbers: {error}"))
        })?;
        let user = std::env::var("USER")
            .unwrap_or_else(|_| format!("uid {}", rustix::process::getuid().as_raw()));
        let (machine, now) =
            (rustix::system::uname(), humantime::format_rfc3339_seconds(SystemTime::now()));
        let holder = format!("{user}@{}, since {now}", machine.nodename().to_string_lossy());
        Ok(RunIdentity { id: format!("{id:016x}"), holder })
    }
}

/// Gives what identifies the machine. `waiting` is called once, if the lock is not free.
pub async fn acquire(
    session: &mut Session,
    run: &RunIdentity,
    patience: Duration,
    waiting: impl FnOnce(&str),
) -> Result<String, Diagnostic> {
    let script = match session.shell().await?.dialect() {
        Dialect::Posix => prepare_posix(session, run).await?,
        Dialect::PowerShell => {
            let folder = session.access.lock_dir.as_deref().unwrap_or_default();
            Call::new("Lock-Host").texts([folder, &run.id, &run.holder]).line()
        }
    };
    let (start, mut waiting) = (Instant::now(), Some(waiting));
    loop {
        let answer = session.run(script.clone(), "lock the host").await?;
        let (machine, holder) =
            answer.trim_end().split_once('\n').unwrap_or((answer.trim_end(), ""));
        if holder.is_empty() {
            return Ok(machine.to_owned());
        }
        if start.elapsed() >= patience {
            return Err(Diagnostic::new(format!(
                "another apply is running on this host: {holder}"
            ))
            .hint("try again when it has finished, or wait longer with `--lock-timeout`"));
        }
        if let Some(waiting) = waiting.take() {
            waiting(holder);
        }
        // Two that arrive together both step back, so they must not come again together.
        tokio::time::sleep(Duration::from_millis(
            100 + u64::from(getrandom::u32().unwrap_or(0) % 400),
        ))
        .await;
    }
}

/// Has the shell give the lock up when it ends, and gives the script that takes it.
async fn prepare_posix(session: &mut Session, run: &RunIdentity) -> Result<String, Diagnostic> {
    let folders = session.access.lock_dir.as_ref().map_or_else(|| quote_all(FOLDERS), quote);
    let release = format!(
        "for d in {folders}; do set -- \"$@\" \"$d\"/plan-apply.v1.{}.$$.*; done; rm -f \"$@\"",
        run.id
    );
    session.shell().await?.at_exit(&release).await?;
    Ok(format!(
        "run={} holder={}; set -- {folders}\n{}",
        run.id,
        quote(&run.holder),
        include_str!("lock.sh")
    ))
}
