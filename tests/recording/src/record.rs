//! Passes a run on to a real host, and notes its answers.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use plan_core::{Diagnostic, Privilege};
use plan_transport::{
    Broken, Direct, Login, Order, Pending, Remote, Reply, Script, Settings, Sink, State, Target,
};

use super::{Event, Namer, Outcome, Question, Recording, failure};

#[derive(Clone, Default)]
pub struct Recorder(Arc<Mutex<Notes>>);

#[derive(Default)]
struct Notes {
    namer: Namer,
    events: Vec<Event>,
    texts: Recording,
}

impl Recorder {
    /// Gives the run's events, whose texts it adds to `recording`.
    pub fn finish(&self, recording: &mut Recording) -> Vec<Event> {
        let notes = std::mem::take(&mut *self.0.lock().unwrap());
        recording.texts.extend(notes.texts.texts);
        notes.events
    }

    fn note<T>(
        &self,
        question: impl Fn(&Namer) -> Question,
        result: &Result<T, Diagnostic>,
        is_broken: bool,
    ) {
        let outcome =
            result.as_ref().map_or_else(|error| failure(error, is_broken), |_| Outcome::Done);
        let mut notes = self.0.lock().unwrap();
        let event = Event(question(&notes.namer), outcome);
        notes.events.push(event);
    }
}

impl Login for Recorder {
    fn open(
        &self,
        target: Target,
        settings: Settings,
    ) -> Pending<'_, Result<Box<dyn Remote>, Diagnostic>> {
        Box::pin(async move {
            let opened = Direct.open(target, settings).await;
            self.note(Namer::login, &opened, true);
            Ok(Box::new(Recorded { shell: opened?, recorder: self.clone() }) as Box<dyn Remote>)
        })
    }
}

struct Recorded {
    shell: Box<dyn Remote>,
    recorder: Recorder,
}

/// Keeps a copy of a download.
struct Tee(Box<dyn Write + Send>, Arc<Mutex<Vec<u8>>>);

impl Write for Tee {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.lock().unwrap().extend(bytes);
        self.0.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Remote for Recorded {
    fn run<'a>(
        &'a mut self,
        who: &'a Privilege,
        mut scripts: Vec<Script>,
        order: Order,
    ) -> Pending<'a, Result<Vec<Reply>, Broken>> {
        Box::pin(async move {
            self.become_user(who).await?;
            let mut namer = Namer { changes: self.recorder.0.lock().unwrap().namer.changes };
            let mut asked = Vec::new();
            for script in &mut scripts {
                let download = Arc::new(Mutex::new(Vec::new()));
                script.stdout = match std::mem::replace(&mut script.stdout, Sink::Tail) {
                    Sink::Writer(writer) => Sink::Writer(Box::new(Tee(writer, download.clone()))),
                    other => other,
                };
                asked.push((namer.script(who, script), download));
                namer.changes += usize::from(order == Order::Chained);
            }
            let result = self.shell.run(who, scripts, order).await;
            let replies = result.as_ref().unwrap_or_else(|broken| &broken.finished);
            let notes = &mut *self.recorder.0.lock().unwrap();
            let mut outcomes = Vec::new();
            for (reply, (_, download)) in replies.iter().zip(&asked) {
                let stdout = [&reply.stdout[..], &download.lock().unwrap()].concat();
                outcomes.push(notes.texts.keep(&Reply { stdout, ..reply.clone() }));
            }
            outcomes.extend(result.as_ref().err().map(|broken| failure(&broken.error, true)));
            for ((question, _), outcome) in asked.into_iter().zip(outcomes) {
                notes.events.push(Event(question, outcome));
                notes.namer.changes += usize::from(order == Order::Chained);
            }
            result
        })
    }

    fn become_user<'a>(&'a mut self, who: &'a Privilege) -> Pending<'a, Result<(), Diagnostic>> {
        Box::pin(async move {
            let is_new = self.shell.state().privilege != who && !who.is_login();
            let result = self.shell.become_user(who).await;
            if is_new {
                self.recorder.note(
                    |namer| namer.becoming(who),
                    &result,
                    self.shell.state().is_broken,
                );
            }
            result
        })
    }

    fn at_exit<'a>(&'a mut self, command: &'a str) -> Pending<'a, Result<(), Diagnostic>> {
        self.shell.at_exit(command)
    }

    fn close(self: Box<Self>) -> Pending<'static, ()> {
        self.shell.close()
    }

    fn state(&self) -> State<'_> {
        self.shell.state()
    }
}
