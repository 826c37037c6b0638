//! One round trip: sends a request, feeds its uploads, and collects its replies.

use std::io::Read;
use std::time::Duration;

use plan_core::{Diagnostic, Dialect, text};
use tokio::io::AsyncWriteExt;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use crate::shell::Channel;
use crate::stream::{Piece, Tail};
use crate::{Broken, Reply, Script, Sink, Status, Upload, posix, protocol};

/// How long a relay may outlive its command before it counts as held by a daemon.
const LINGER: Duration = Duration::from_millis(50);
/// How long a killed command may take to go.
const DYING: Duration = Duration::from_secs(10);

/// What is known of stdout or of stderr.
#[derive(Default)]
struct Side {
    in_script: bool,
    current: Tail,
    finished: Vec<Vec<u8>>,
    done: bool,
    relay: Option<u32>,
}

enum Alarm {
    Timeout(Duration),
    Undead,
    Linger,
}

#[derive(Default)]
pub struct Exchange {
    dialect: Dialect,
    scripts: Vec<Script>,
    outgoing: Vec<u8>,
    sent: usize,
    upload: Option<Upload>,
    stdout: Side,
    stderr: Side,
    statuses: Vec<Status>,
    /// Of the running script.
    kept: Vec<u8>,
    pid: Option<u32>,
    stopped: Option<Status>,
    alarm: Option<(Instant, Alarm)>,
    /// What was printed outside any script: ssh's own last words, for one.
    stray: Tail,
}

impl Exchange {
    pub fn new(dialect: Dialect, request: String, scripts: Vec<Script>) -> Exchange {
        Exchange { dialect, scripts, outgoing: request.into_bytes(), ..Exchange::default() }
    }

    pub async fn run(
        mut self,
        channel: &mut Channel,
        abort: watch::Receiver<bool>,
    ) -> Result<Vec<Reply>, Broken> {
        let result = self.drive(channel, abort).await;
        let mut stderr = self.stderr.finished.into_iter();
        let reply =
            |(status, stdout)| Reply { status, stdout, stderr: stderr.next().unwrap_or_default() };
        let finished = self.statuses.into_iter().zip(self.stdout.finished).map(reply).collect();
        match result {
            Ok(()) => Ok(finished),
            Err(error) => Err(Broken { finished, error: Box::new(error) }),
        }
    }

    async fn drive(
        &mut self,
        channel: &mut Channel,
        mut abort: watch::Receiver<bool>,
    ) -> Result<(), Diagnostic> {
        let (mut writable, mut aborted) = (true, false);
        while !(self.is_done()
            && self.relays().next().is_none()
            && self.sent == self.outgoing.len())
        {
            self.refill()?;
            let unsent = &self.outgoing[self.sent..];
            let alarm = self.alarm.as_ref().map(|(at, _)| *at);
            tokio::select! {
                written = channel.stdin.write(unsent), if writable && !unsent.is_empty() => match written {
                    Ok(length) => self.sent += length,
                    Err(_) => writable = false,
                },
                piece = channel.stdout.next() => match piece {
                    Some(piece) => self.on_stdout(piece)?,
                    None => return Err(self.lost(channel).await),
                },
                Some(piece) = channel.stderr.next() => self.on_stderr(piece),
                () = sleep_until(alarm.unwrap_or_else(Instant::now)), if alarm.is_some() => self.on_alarm()?,
                Ok(()) = async { abort.wait_for(|abort| *abort).await.map(drop) }, if !aborted => {
                    aborted = true;
                    self.stop(Status::Aborted, "stopped at your request".to_owned())?;
                },
            }
            // stdout and stderr arrive apart, so a script has ended only once both say so.
            let ended = self.statuses.len().min(self.stderr.finished.len());
            if let Some(script) = ended.checked_sub(1).and_then(|last| self.scripts.get_mut(last)) {
                script.watchers.clear();
            }
            if self.is_done() && self.alarm.is_none() && self.relays().next().is_some() {
                self.alarm = Some((Instant::now() + LINGER, Alarm::Linger));
            }
        }
        Ok(())
    }

    fn is_done(&self) -> bool {
        self.stdout.done && self.stderr.done
    }

    fn relays(&self) -> impl Iterator<Item = u32> + use<> {
        [self.stdout.relay, self.stderr.relay].into_iter().flatten()
    }

    fn running(&mut self) -> Result<&mut Script, Diagnostic> {
        self.scripts.get_mut(self.statuses.len()).ok_or_else(garbled)
    }

    fn refill(&mut self) -> Result<(), Diagnostic> {
        let Some(upload) = self.upload.as_mut().filter(|_| self.sent == self.outgoing.len()) else {
            return Ok(());
        };
        let length = upload.length.min(256 << 10);
        self.outgoing.resize(length as usize, 0);
        self.sent = 0;
        upload.reader.read_exact(&mut self.outgoing).map_err(|error| {
            Diagnostic::new(format!("cannot read the file that was being uploaded: {error}"))
        })?;
        upload.length -= length;
        self.upload.take_if(|upload| upload.length == 0);
        Ok(())
    }

    fn on_stdout(&mut self, piece: Piece) -> Result<(), Diagnostic> {
        let message = match piece {
            Piece::Output(bytes) if self.stdout.in_script => return self.on_output(&bytes),
            Piece::Output(_) => return Ok(()),
            Piece::Message(message) => message,
        };
        match message.split_once(' ').unwrap_or((&message, "")) {
            ("begin", _) => {
                let script = self.running()?;
                script.watchers.iter_mut().for_each(|watcher| watcher.began());
                let timeout = script.timeout;
                let alarm =
                    |after| Some((Instant::now().checked_add(after)?, Alarm::Timeout(after)));
                self.alarm = timeout.and_then(alarm);
            }
            ("ready", _) => self.upload = self.running()?.upload.take(),
            ("pid", pid) => {
                // 0 and 1 would mean every process, to `kill`.
                self.pid = Some(pid.parse().ok().filter(|&pid| pid > 1).ok_or_else(garbled)?);
                if self.stopped.is_some() {
                    self.kill();
                }
            }
            ("end", status) => {
                let status = Status::Exited(status.parse().map_err(|_| garbled())?);
                self.running()?.stdout = Sink::Tail;
                self.statuses.push(self.stopped.take().unwrap_or(status));
                if !self.kept.is_empty() {
                    self.stdout.current = Tail(std::mem::take(&mut self.kept));
                }
                (self.pid, self.alarm) = (None, None);
            }
            _ => {}
        }
        self.stdout.on_message(&message);
        Ok(())
    }

    fn on_output(&mut self, bytes: &[u8]) -> Result<(), Diagnostic> {
        let script = self.scripts.get_mut(self.statuses.len()).ok_or_else(garbled)?;
        script.watchers.iter_mut().for_each(|watcher| watcher.printed(false, bytes));
        match &mut script.stdout {
            Sink::Tail => self.stdout.current.push(bytes),
            Sink::Writer(writer) => writer.write_all(bytes).map_err(|error| {
                Diagnostic::new(format!("cannot write the file that was being downloaded: {error}"))
            })?,
            &mut Sink::Keep(limit) if self.kept.len() + bytes.len() > limit => {
                self.stop(
                    Status::Flooded,
                    format!("the host answered with more than {}", text::size(limit as u64)),
                )?;
            }
            Sink::Keep(_) => self.kept.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn on_stderr(&mut self, piece: Piece) {
        match piece {
            Piece::Output(bytes) if self.stderr.in_script => {
                let script = self.scripts.get_mut(self.stderr.finished.len());
                for watcher in script.into_iter().flat_map(|script| &mut script.watchers) {
                    watcher.printed(true, &bytes);
                }
                self.stderr.current.push(&bytes);
            }
            Piece::Output(bytes) => self.stray.push(&bytes),
            Piece::Message(message) => self.stderr.on_message(&message),
        }
    }

    fn on_alarm(&mut self) -> Result<(), Diagnostic> {
        match self.alarm.take().map(|(_, alarm)| alarm) {
            Some(Alarm::Timeout(after)) => {
                self.stop(Status::TimedOut, format!("the host gave no answer within {after:?}"))
            }
            Some(Alarm::Undead) => {
                Err(Diagnostic::new("a command could not be killed, and may still be running"))
            }
            Some(Alarm::Linger) | None => {
                for pid in self.relays() {
                    self.outgoing.extend_from_slice(posix::kill_relay(pid).as_bytes());
                }
                self.alarm = Some((Instant::now() + DYING, Alarm::Undead));
                Ok(())
            }
        }
    }

    /// Kills the running command. Any other script can be stopped only by giving up the shell.
    fn stop(&mut self, status: Status, otherwise: String) -> Result<(), Diagnostic> {
        if !(self.stdout.in_script && self.running()?.supervised) {
            return Err(Diagnostic::new(otherwise));
        }
        if self.stopped.is_none() {
            self.stopped = Some(status);
            self.alarm = Some((Instant::now() + DYING, Alarm::Undead));
            self.kill();
        }
        Ok(())
    }

    fn kill(&mut self) {
        if let Some(pid) = self.pid.take() {
            self.outgoing.extend(protocol::of(self.dialect).kill_command(pid).bytes());
        }
    }

    async fn lost(&mut self, channel: &mut Channel) -> Diagnostic {
        self.stray.push(&self.stderr.current.0);
        self.stray.push(&channel.last_words().await);
        match text::tail(&self.stray.0, 4) {
            said if said.is_empty() => Diagnostic::new("the connection was lost"),
            said => Diagnostic::new("the connection was lost").note(said),
        }
    }
}

impl Side {
    fn on_message(&mut self, message: &str) {
        match message.split_once(' ').unwrap_or((message, "")) {
            ("begin", _) => self.in_script = true,
            ("end", _) => {
                self.in_script = false;
                self.finished.push(self.current.take());
            }
            ("done", _) => self.done = true,
            ("relay", pid) => self.relay = pid.parse().ok().filter(|&pid| pid > 1),
            ("closed", _) => self.relay = None,
            _ => {}
        }
    }
}

fn garbled() -> Diagnostic {
    Diagnostic::new("the host's shell answered out of turn")
}
