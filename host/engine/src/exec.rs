//! Runs one command on many hosts, with no deploy.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::StreamExt;
use plan_core::Diagnostic;
use plan_core::sync::lock;
use plan_inventory::{HostId, Inventory};

use plan_transport::{Order, Script, Sink};
use tokio::sync::watch;

use crate::connections::session::{self, Session};
use crate::{Access, Connector, Event, Observer, Rollout, Strategy, unless_stopped};

/// The rest is counted and dropped: a command is not killed for what it prints.
const MOST_STDOUT: usize = 4 << 20;
const MOST_STDERR: usize = 256 << 10;

pub struct ExecRequest<'a> {
    pub inventory: &'a Inventory,
    /// One word is shell text. Several are a program and its arguments.
    pub command: &'a [String],
    pub timeout: Option<Duration>,
    pub sudo: bool,
    pub strategy: Strategy,
    pub connector: Arc<Connector>,
    /// Becomes true when the command is to start on no further host.
    pub stop: watch::Receiver<bool>,
    pub observer: &'a dyn Observer,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Executed {
    Ran(Transcript),
    /// The host or the user could not be reached, or the connection was lost.
    Failed(Diagnostic),
    NotRun,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Transcript {
    /// The exit status, or why there is none, as in "was killed after its timeout of 2s".
    pub status: Result<i32, String>,
    /// Its first part.
    pub stdout: Vec<u8>,
    /// How many more bytes there were.
    pub stdout_dropped: u64,
    /// Its last part.
    pub stderr: Vec<u8>,
}

impl Executed {
    pub fn succeeded(&self) -> bool {
        matches!(self, Executed::Ran(Transcript { status: Ok(0), .. }))
    }
}

impl ExecRequest<'_> {
    /// One result for each host. Equal ones are kept once, so memory follows what is distinct.
    pub async fn run(&self, selection: &[HostId]) -> Vec<Arc<Executed>> {
        let rollout = self.strategy.rollout(selection.len(), selection.len());
        let not_run = Arc::new(Executed::NotRun);
        let mut results = vec![not_run; selection.len()];
        let (mut distinct, failures) = (HashSet::<Arc<Executed>>::new(), AtomicUsize::new(0));
        for batch in rollout.split(selection.iter().copied().enumerate()) {
            let mut running = futures::stream::iter(batch)
                .map(async |(index, id)| (index, self.take_turn(id, &rollout, &failures).await))
                .buffer_unordered(self.connector.capacity.parallel);
            while let Some((index, result)) = running.next().await {
                results[index] = distinct.get(&result).cloned().unwrap_or_else(|| Arc::new(result));
                distinct.insert(results[index].clone());
            }
            if !rollout.allows_next_batch(failures.load(Ordering::Relaxed)) {
                break;
            }
        }
        results
    }

    async fn take_turn(&self, id: HostId, rollout: &Rollout, failures: &AtomicUsize) -> Executed {
        let may_start =
            || !*self.stop.borrow() && !rollout.is_exceeded(failures.load(Ordering::Relaxed));
        if !may_start() {
            return Executed::NotRun;
        }
        let result = match Access::of(self.inventory, id, self.sudo) {
            Ok(access) => {
                let (connector, name) = (self.connector.clone(), self.inventory.name(id));
                let mut session = Session::new(connector, name, Arc::new(access), Path::new(""));
                let result = self.execute(&mut session, may_start).await;
                session.close().await;
                result.unwrap_or_else(Executed::Failed)
            }
            Err(error) => Executed::Failed(error),
        };
        let failed = !result.succeeded() && result != Executed::NotRun;
        failures.fetch_add(failed.into(), Ordering::Relaxed);
        self.observer.event(Event::HostFinished { host: self.inventory.name(id), failed });
        result
    }

    async fn execute(
        &self,
        session: &mut Session,
        may_start: impl Fn() -> bool,
    ) -> Result<Executed, Diagnostic> {
        let privilege = session.access.privilege();
        let opened = unless_stopped(&self.stop, session.shell()).await.transpose()?;
        let Some(dialect) = opened.filter(|_| may_start()).map(|shell| shell.state().dialect)
        else {
            return Ok(Executed::NotRun);
        };
        let head = Head::default();
        let mut script = Script {
            supervised: true,
            timeout: self.timeout,
            stdout: Sink::Writer(Box::new(head.clone())),
            ..Script::new(plan_ops::backend::of(dialect).ad_hoc(self.command, self.timeout))
        };
        session.announce(&mut script, &self.command.join(" "));
        let shell = session.shell().await?;
        let reply = match shell.run(&privilege, vec![script], Order::Independent).await {
            Ok(mut replies) => replies.pop(),
            Err(broken) if shell.state().is_broken => {
                let hint = "the command may have run, and may still be running";
                return Err(broken.error.hint(hint));
            }
            Err(refusal) => return Err(refusal.into()),
        };
        let reply = reply.ok_or_else(|| Diagnostic::new("the host's shell ran nothing"))?;
        let (mut output, stopped) = session::output(reply, self.timeout);
        let (stdout, stdout_dropped) = std::mem::take(&mut *lock(&head.0));
        Ok(Executed::Ran(Transcript {
            status: stopped.map_or(Ok(output.status), Err),
            stdout,
            stdout_dropped,
            stderr: output.stderr.split_off(output.stderr.len().saturating_sub(MOST_STDERR)),
        }))
    }
}

/// Keeps the first part of an output, and counts the rest.
#[derive(Clone, Default)]
struct Head(Arc<Mutex<(Vec<u8>, u64)>>);

impl Write for Head {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (kept, dropped) = &mut *lock(&self.0);
        let fitting = bytes.len().min(MOST_STDOUT - kept.len());
        kept.extend_from_slice(&bytes[..fitting]);
        *dropped += (bytes.len() - fitting) as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
