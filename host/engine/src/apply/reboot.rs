//! Waits for a host to come back from a reboot, and takes its lock again.

use std::time::Duration;

use plan_core::Diagnostic;
use plan_ops::action::Reboot;
use tokio::time::{Instant, sleep, timeout_at};

use super::shared::Shared;
use crate::{HostPlan, Session};

/// Since OpenSSH 9.8, an address that keeps knocking can be locked out for minutes.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

pub async fn boot_id(session: &mut Session) -> Result<String, Diagnostic> {
    session.run("cat /proc/sys/kernel/random/boot_id".to_owned(), "read the boot id").await
}

/// A host may still answer while it goes down, so only another boot id counts.
pub async fn wait(
    shared: &Shared<'_>,
    host: &HostPlan,
    session: &mut Session,
    before: &str,
    reboot: Reboot,
) -> Result<(), Diagnostic> {
    let (deadline, mut pause) = (Instant::now() + reboot.timeout, reboot.interval);
    let mut last = "it never answered".to_owned();
    let attempts = async {
        loop {
            session.close().await;
            sleep(pause).await;
            pause = pause.mul_f32(1.25).min(LONGEST_PAUSE.max(reboot.interval));
            last = match boot_id(session).await {
                Ok(now) if now != before => return,
                Ok(_) => "it answers, but its boot id has not changed".to_owned(),
                Err(error) => error.message,
            };
        }
    };
    match shared.unless_stopped(timeout_at(deadline, attempts)).await {
        Some(Ok(())) => shared.lock(host).take(session).await.map(drop),
        Some(Err(_)) => Err(Diagnostic::new(format!(
            "the host did not come back within {:?}: {last}",
            reboot.timeout
        ))),
        None => Err(Diagnostic::new("stopped waiting for the host to come back")),
    }
}
