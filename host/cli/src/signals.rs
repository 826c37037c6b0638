//! The first Ctrl-C starts no more steps. The second kills those that are running.

use plan_core::{Diagnostic, Result};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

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

    pub async fn stopped(&self) {
        let _ = self.stop.clone().wait_for(|stop| *stop).await;
    }

    /// Does `work`, unless a signal comes first.
    pub async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            () = self.stopped() => None,
            result = work => Some(result),
        }
    }
}
