//! Work that gives way when the user stops the run.

use tokio::sync::watch;

/// Does `work`, unless `stop` becomes true first.
pub async fn unless_stopped<T>(
    stop: &watch::Receiver<bool>,
    work: impl Future<Output = T>,
) -> Option<T> {
    let mut stop = stop.clone();
    tokio::select! {
        biased;
        Ok(()) = async { stop.wait_for(|stop| *stop).await.map(drop) } => None,
        result = work => Some(result),
    }
}
