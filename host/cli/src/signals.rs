//! The first Ctrl-C starts no more steps. The second kills those that are running.

use plan_core::{Diagnostic, Result};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use crate::terminal;

pub struct Signals {
    pub stop: watch::Receiver<bool>,
    pub abort: watch::Receiver<bool>,
}

impl Signals {
    pub fn listen() -> Result<Signals> {
        let listen = |kind| {
            signal(kind)
                .map_err(|error| Diagnostic::new(format!("cannot listen for signals: {error}")))
        };
        let (mut interrupt, mut terminate) =
            (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
        let ((stopping, stop), (aborting, abort)) = (watch::channel(false), watch::channel(false));
        tokio::spawn(async move {
            for sender in [&stopping, &aborting] {
                tokio::select! {
                    _ = interrupt.recv() => {},
                    _ = terminate.recv() => {},
                }
                sender.send_replace(true);
            }
            std::future::pending::<()>().await;
        });
        Ok(Signals { stop, abort })
    }

    /// Does `work`, unless a signal comes first.
    pub async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        plan_engine::unless_stopped(&self.stop, work).await
    }

    /// Asks whether to go on, and says so if not. `hint` is for where nobody can be asked.
    pub async fn confirm(&self, question: &str, hint: &str) -> Result<bool> {
        if !terminal::can_ask() {
            return Err(Diagnostic::new("there is no terminal to ask on, so nothing was changed")
                .hint(hint));
        }
        let agreed = self.unless_stopped(terminal::confirm(question)).await == Some(true);
        terminal::stderr(if agreed { "" } else { "Nothing was changed.\n" });
        Ok(agreed)
    }
}
