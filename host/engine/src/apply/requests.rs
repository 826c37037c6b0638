//! Sends a run of tasks to a host, in as few round trips as their kinds allow.

use std::io::Cursor;
use std::path::PathBuf;

use plan_core::{Diagnostic, Privilege, Step};
use plan_ops::action::Reboot;
use plan_ops::backend::{self, Command, Payload};
use plan_ops::probe::Output;
use plan_transport::{Order, Script, Sink, Upload};
use tempfile::NamedTempFile;

use super::runner::{Stopped, Task, Work};
use super::shared::Shared;
use super::stream::Stream;
use crate::connections::session::{self, Session};
use crate::{Store, journal};

/// Bounds what a shell parses at once.
const MOST_SCRIPTS: usize = 200;
/// Bounds the files that are open for one host, and the content that is in memory.
const MOST_TRANSFERS: usize = 6;

pub struct Sender<'a> {
    pub shared: &'a Shared<'a>,
    /// The host whose steps they are.
    pub host: &'a str,
    pub steps: &'a [Step],
    /// The host that they run on, and how the run becomes root there.
    pub name: &'a str,
    pub root: Option<Privilege>,
    pub session: &'a mut Session,
    /// Of the user's own commands so far, without secrets.
    pub outputs: &'a mut Vec<Output>,
}

impl Sender<'_> {
    /// An error comes with the index of its task. All before it succeeded, and none after it started.
    pub async fn run(&mut self, tasks: &[Task]) -> Result<(), (usize, Stopped)> {
        let mut done = 0;
        while done < tasks.len() {
            if done > 0
                && tasks[done - 1].position != tasks[done].position
                && (self.shared.is_stopping() || self.shared.is_halting())
            {
                return Err((done, Stopped::Interrupted));
            }
            let request = &tasks[done..done + request_length(&tasks[done..])];
            let sent = match request[0].reboot() {
                Some(wait) => self.send_reboot(request, wait).await.map_err(|why| (0, why)),
                None => self.send(request).await,
            };
            done += sent.map_err(|(index, why)| (done + index, why))?;
        }
        Ok(())
    }

    /// The command may be killed, or lose its connection, by the very thing that it asked for.
    async fn send_reboot(&mut self, request: &[Task], wait: Reboot) -> Result<usize, Stopped> {
        let before = self.boot_id().await.map_err(Stopped::Lost)?;
        match self.send(request).await {
            Err((_, refusal @ Stopped::Failed(_))) => Err(refusal),
            _ => self.await_reboot(&before, wait).await.map(|()| 1).map_err(Stopped::Lost),
        }
    }

    /// Gives the number of tasks that succeeded.
    async fn send(&mut self, tasks: &[Task]) -> Result<usize, (usize, Stopped)> {
        let Sender { shared, host, steps, session, outputs, .. } = self;
        let failed = |error: Diagnostic| Stopped::Failed(backend::Failure::Error(error));
        let (mut scripts, mut downloads) = (Vec::new(), Vec::new());
        for task in tasks {
            match script(session, &shared.plan.store, task) {
                Ok((mut script, download)) => {
                    let is_concealed = || steps[task.position].record.is_set("conceal");
                    if shared.settings.streams
                        && !is_concealed()
                        && task.command().is_some_and(Command::is_a_run)
                    {
                        let observer = shared.settings.observer.clone();
                        let stream = Stream::new(observer, host, &session.mask);
                        script.watchers.push(Box::new(stream));
                    }
                    session.announce(&mut script, steps[task.position].record.label());
                    scripts.push(script);
                    downloads.push(download);
                }
                Err(error) if scripts.is_empty() => return Err((0, failed(error))),
                Err(_) => break,
            }
        }
        let shell = session.shell().await.map_err(|error| (0, Stopped::Lost(error)))?;
        let (replies, error) = match shell.run(&tasks[0].privilege, scripts, Order::Chained).await {
            Ok(replies) => (replies, None),
            Err(broken) if shell.state().is_broken => {
                (broken.finished, Some(Stopped::Lost(*broken.error)))
            }
            Err(refusal) => (Vec::new(), Some(failed(*refusal.error))),
        };
        let count = replies.len();
        for (index, ((task, mut reply), download)) in
            tasks.iter().zip(replies).zip(downloads).enumerate()
        {
            session.mask.secrets_only(&mut reply.stdout);
            session.mask.secrets_only(&mut reply.stderr);
            let (mut output, stopped) =
                session::output(reply, task.command().and_then(|command| command.timeout));
            outputs.extend(task.command().is_some_and(Command::is_users).then(|| output.clone()));
            // Before it is cut to its last lines, which could leave part of a value.
            session.mask.bytes(&mut output.stdout);
            session.mask.bytes(&mut output.stderr);
            let judged = judge(task, &output, stopped, download);
            judged.map_err(|failure| (index, Stopped::Failed(failure)))?;
        }
        match error {
            // Lost after the last reply: the next request will find out.
            Some(_) if count == tasks.len() => Ok(count),
            Some(error) => Err((count, error)),
            None if count == 0 => {
                Err((0, Stopped::Lost(Diagnostic::new("the host's shell ran nothing"))))
            }
            None => Ok(count),
        }
    }
}

/// How many tasks can share one request.
fn request_length(tasks: &[Task]) -> usize {
    let (mut supervised, mut transfers) = (false, 0);
    for (index, task) in tasks.iter().enumerate() {
        let (command, previous) = (task.command(), index.checked_sub(1).map(|index| &tasks[index]));
        let must_be_judged = previous
            .and_then(Task::command)
            .is_some_and(|command| !command.has_usual_statuses() || command.download.is_some());
        // A `validate` goes with the write before it, so that no cut can leave the new file lying.
        let is_full = (index >= MOST_SCRIPTS || transfers >= MOST_TRANSFERS)
            && !command.is_some_and(Command::validates);
        let upload_in_job = supervised && command.is_some_and(|command| command.payload.is_some());
        let reboots =
            previous.is_some_and(|previous| previous.reboot().or(task.reboot()).is_some());
        if task.privilege != tasks[0].privilege
            || reboots
            || must_be_judged
            || is_full
            || upload_in_job
        {
            return index;
        }
        transfers += usize::from(command.is_some_and(|command| command.payload.is_some()));
        supervised |= command.is_some_and(|command| command.supervised);
    }
    tasks.len()
}

type Download = Option<(NamedTempFile, PathBuf)>;

fn script(session: &Session, store: &Store, task: &Task) -> Result<(Script, Download), Diagnostic> {
    let command = match &task.work {
        Work::Action(_, command) | Work::Bulk(command) => command,
        Work::AddNote(_, script) | Work::NoteForLater(_, script) | Work::RemoveNotes(script) => {
            return Ok((Script::new(script), None));
        }
        Work::Journal(script) => return Ok((journal::as_script(script), None)),
    };
    let upload = match &command.payload {
        Some(Payload::Bytes(bytes)) => {
            Some(Upload { length: bytes.len() as u64, reader: Box::new(Cursor::new(bytes.read())) })
        }
        Some(Payload::Files(files)) => {
            let script = files.script(store)?;
            Some(Upload { length: script.len() as u64, reader: Box::new(Cursor::new(script)) })
        }
        Some(Payload::Blob(digest)) => {
            Some(store.open(*digest).map(|(reader, length)| Upload { reader, length })?)
        }
        None => None,
    };
    let download = command.download.as_ref().map(|name| session.downloads.begin(name));
    let download = download.transpose().map_err(unwritable)?;
    let stdout = match &download {
        Some((file, _)) => Sink::Writer(Box::new(file.as_file().try_clone().map_err(unwritable)?)),
        None => Sink::Tail,
    };
    let Command { ref script, supervised, timeout, .. } = *command;
    Ok((Script { upload, supervised, timeout, stdout, ..Script::new(script) }, download))
}

fn judge(
    task: &Task,
    output: &Output,
    stopped: Option<String>,
    download: Download,
) -> Result<(), backend::Failure> {
    match task.command() {
        Some(command) => command.judge(output, stopped)?,
        None if output.status != 0 && matches!(task.work, Work::Journal(_)) => {
            return Err(backend::Failure::Error(journal::not_written(output)));
        }
        None if output.status != 0 => {
            let error = format!("cannot keep the note of an owed step: {}", output.complaint());
            let hint = "the host's `plan_state_dir` can name another folder for it";
            return Err(backend::Failure::Error(Diagnostic::new(error).hint(hint)));
        }
        None => {}
    }
    let Some((file, path)) = download else { return Ok(()) };
    file.persist(path).map(drop).map_err(|error| backend::Failure::Error(unwritable(error.error)))
}

fn unwritable(error: std::io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot write in the downloads folder: {error}"))
}
