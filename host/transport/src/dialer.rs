//! Paces logins. By default sshd starts to drop connections when 10 have yet to log in, and a
//! bastion sees those of every host behind it.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use plan_core::Diagnostic;
use plan_core::sync::lock;
use tokio::sync::{OnceCell, watch};
use tokio::time::{sleep, timeout};

use crate::ssh_config::{Proxy, SshConfig};
use crate::{Ssh, Target, hang_up};

const WIDEST: usize = 8;
/// After this many logins with none dropped, a gate that was narrowed admits one more.
const LOGINS_TO_WIDEN: usize = 16;
/// A login that takes longer is past its bastion, and waits for a slow or dead host behind it.
const BASTION_TIME: Duration = Duration::from_secs(5);
const RETRIES: u32 = 6;
/// Jump hosts that lead in a circle are ssh's to report.
const MOST_JUMPS: usize = 8;

/// What the connections of one run share.
#[derive(Default)]
pub struct Dialer {
    configs: Mutex<HashMap<Ssh, Arc<OnceCell<Arc<SshConfig>>>>>,
    gates: Mutex<HashMap<String, Gate>>,
}

impl Dialer {
    /// ssh is asked once for each host, and once for each bastion.
    pub(crate) async fn config(&self, ssh: &Ssh) -> io::Result<Arc<SshConfig>> {
        let cell = lock(&self.configs).entry(ssh.clone()).or_default().clone();
        cell.get_or_try_init(async || SshConfig::read(ssh).await.map(Arc::new)).await.cloned()
    }

    /// Waits until `target` and its bastions have room for another login.
    pub(crate) async fn turn(&self, target: &Target, limit: Duration) -> Result<Turn, Diagnostic> {
        let mut turn = Turn { passes: Vec::new(), was_asked: false, is_all_ssh: true };
        let Target::Ssh(ssh) = target else { return Ok(turn) };
        let (hops, is_all_ssh) = timeout(limit, self.hops(ssh))
            .await
            .map_err(|_| target.cannot_connect("reading ssh_config took too long"))?
            .map_err(|error| target.cannot_start(&error))?;
        turn.is_all_ssh = is_all_ssh;
        // A name holds the hops outside it, so every login takes its gates in the same order.
        for inner in 0..hops.len() {
            let name = hops[inner..].join("\n");
            let gate = lock(&self.gates).entry(name).or_default().clone();
            turn.passes.push(gate.enter().await);
        }
        Ok(turn)
    }

    /// The host, and then each bastion on the way back to this machine. Also whether ssh is the only
    /// program on that way.
    async fn hops(&self, ssh: &Ssh) -> io::Result<(Vec<String>, bool)> {
        let mut config = self.config(ssh).await?;
        let mut hops = vec![config.endpoint.clone()];
        while let Some(proxy) = config.proxy.as_ref().filter(|_| hops.len() <= MOST_JUMPS) {
            match proxy {
                Proxy::Jump(jump) => config = self.config(jump).await?,
                Proxy::Command(command) => {
                    hops.push(command.clone());
                    let program = command.split_whitespace().find(|word| *word != "exec");
                    let is_ssh = program.is_some_and(|path| Path::new(path).ends_with("ssh"));
                    return Ok((hops, is_ssh));
                }
            }
            hops.push(config.endpoint.clone());
        }
        Ok((hops, true))
    }
}

/// The waits before each new try. They vary, so that those dropped together do not return together.
pub(crate) fn pauses() -> impl Iterator<Item = Duration> {
    (0..RETRIES).map(|retry| {
        let longest = 100 << retry;
        Duration::from_millis((longest / 2 + getrandom::u32().unwrap_or(0) % (longest / 2)).into())
    })
}

#[derive(Default)]
struct Traffic {
    inside: usize,
    narrowed_by: usize,
    logins: usize,
}

#[derive(Clone, Default)]
struct Gate(watch::Sender<Traffic>);

impl Gate {
    async fn enter(self) -> Pass {
        let mut changes = self.0.subscribe();
        let admit = |traffic: &mut Traffic| {
            let has_room = traffic.inside < WIDEST - traffic.narrowed_by;
            traffic.inside += usize::from(has_room);
            has_room
        };
        while !self.0.send_if_modified(admit) {
            let _ = changes.changed().await;
        }
        Pass(self)
    }
}

struct Pass(Gate);

impl Drop for Pass {
    fn drop(&mut self) {
        self.0.0.send_modify(|traffic| traffic.inside -= 1);
    }
}

/// The right to log in to one host.
pub(crate) struct Turn {
    /// The host's own is first.
    passes: Vec<Pass>,
    was_asked: bool,
    is_all_ssh: bool,
}

impl Turn {
    /// Gives up the bastions after a while, so that dead hosts do not hold back the others.
    pub async fn make_way_when_slow(&mut self) -> Infallible {
        if !self.was_asked {
            sleep(BASTION_TIME).await;
            self.passes.truncate(1);
        }
        std::future::pending().await
    }

    /// ssh has asked for a password or the like, which must not be tried twice.
    pub fn note_question(&mut self) {
        self.was_asked = true;
    }

    /// Tells whether the connection was dropped before any login, and is worth another try.
    pub fn end(self, error: Option<&Diagnostic>) -> bool {
        let was_dropped = !self.was_asked
            && !self.passes.is_empty()
            && error.is_some_and(|error| hang_up::is_unexplained(error, self.is_all_ssh));
        for Pass(gate) in &self.passes {
            gate.0.send_modify(|traffic| {
                traffic.logins += usize::from(error.is_none());
                if was_dropped {
                    (traffic.narrowed_by, traffic.logins) =
                        ((traffic.narrowed_by + 1).min(WIDEST - 1), 0);
                } else if traffic.logins == LOGINS_TO_WIDEN {
                    (traffic.narrowed_by, traffic.logins) =
                        (traffic.narrowed_by.saturating_sub(1), 0);
                }
            });
        }
        was_dropped
    }
}
