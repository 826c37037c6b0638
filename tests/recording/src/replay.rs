//! Answers a run from its recording. A script that was not recorded fails the test, since only a
//! real host can say what it does.

use std::collections::{HashMap, VecDeque};
use std::future::ready;
use std::sync::{Arc, Mutex};

use plan_core::{Diagnostic, Dialect, Privilege};
use plan_transport::{
    Broken, Login, Order, Pending, Remote, Reply, Script, Settings, Sink, State, Target,
};

use super::{Event, Namer, Outcome, Question, Recording};

#[derive(Clone)]
pub struct Player {
    recording: Arc<Recording>,
    progress: Arc<Mutex<Progress>>,
}

#[derive(Default)]
struct Progress {
    namer: Namer,
    outcomes: HashMap<Question, VecDeque<Outcome>>,
    /// The first script that had no answer.
    missing: Option<String>,
}

/// An error, and whether the shell is lost over it.
type Failure = (Diagnostic, bool);

impl Player {
    pub fn new(recording: Arc<Recording>, events: &[Event]) -> Player {
        let mut progress = Progress::default();
        for Event(question, outcome) in events.iter().cloned() {
            progress.outcomes.entry(question).or_default().push_back(outcome);
        }
        Player { recording, progress: Arc::new(Mutex::new(progress)) }
    }

    pub fn assert_had_every_answer(&self) {
        if let Some(script) = self.progress.lock().unwrap().missing.take() {
            panic!(
                "the recording has no answer to this. If it is meant, run scripts/record:\n{script:.2000}"
            );
        }
    }

    /// To one script, if it was recorded.
    pub fn reply(&self, who: &Privilege, script: &str) -> Option<Reply> {
        self.answer(|namer| namer.script(who, &mut Script::new(script)), script).ok()?
    }

    /// A question that is asked more often than it was gets its last answer again.
    fn answer(
        &self,
        question: impl FnOnce(&Namer) -> Question,
        what: &str,
    ) -> Result<Option<Reply>, Failure> {
        let progress = &mut *self.progress.lock().unwrap();
        let Some(outcomes) = progress.outcomes.get_mut(&question(&progress.namer)) else {
            progress.missing.get_or_insert_with(|| what.to_owned());
            return Err((Diagnostic::new("it was not recorded"), true));
        };
        let outcome = outcomes[0].clone();
        outcomes.drain(..usize::from(outcomes.len() > 1));
        match outcome {
            Outcome::Done => Ok(None),
            Outcome::Replied(status, stdout, stderr) => {
                Ok(Some(self.recording.reply(&status, &stdout, &stderr)))
            }
            Outcome::Failed { message, notes, hint, is_broken } => {
                Err((Diagnostic { notes, hint, ..Diagnostic::new(message) }, is_broken))
            }
        }
    }
}

impl Login for Player {
    fn open(&self, _: Target, _: Settings) -> Pending<'_, Result<Box<dyn Remote>, Diagnostic>> {
        let shell =
            Replayed { player: self.clone(), privilege: Privilege::LOGIN, is_broken: false };
        let opened = self.answer(Namer::login, "a login").map_err(|(error, _)| error);
        Box::pin(ready(opened.map(|_| Box::new(shell) as Box<dyn Remote>)))
    }
}

struct Replayed {
    player: Player,
    privilege: Privilege,
    is_broken: bool,
}

impl Replayed {
    fn fail(&mut self, (error, is_broken): Failure) -> Diagnostic {
        self.is_broken = is_broken;
        error
    }

    fn enter(&mut self, who: &Privilege) -> Result<(), Diagnostic> {
        if self.is_broken {
            return Err(Diagnostic::new("the connection was lost"));
        }
        if std::mem::take(&mut self.privilege) != *who && !who.is_login() {
            let entered = self.player.answer(|namer| namer.becoming(who), &format!("{who:?}"));
            entered.map_err(|failure| self.fail(failure))?;
        }
        self.privilege = who.clone();
        Ok(())
    }

    fn replay(
        &mut self,
        who: &Privilege,
        scripts: Vec<Script>,
        order: Order,
    ) -> Result<Vec<Reply>, Broken> {
        self.enter(who)?;
        let mut finished = Vec::new();
        for mut script in scripts {
            let text = script.text.clone();
            let answer = self.player.answer(|namer| namer.script(who, &mut script), &text);
            self.player.progress.lock().unwrap().namer.changes +=
                usize::from(order == Order::Chained);
            let mut reply = match answer {
                Ok(reply) => reply.expect("a script has a reply"),
                Err(failure) => {
                    return Err(Broken { finished, error: Box::new(self.fail(failure)) });
                }
            };
            if let Sink::Writer(download) = &mut script.stdout {
                download.write_all(&std::mem::take(&mut reply.stdout)).unwrap();
            }
            let stops = order == Order::Chained && !reply.succeeded();
            finished.push(reply);
            if stops {
                break;
            }
        }
        Ok(finished)
    }
}

impl Remote for Replayed {
    fn run<'a>(
        &'a mut self,
        who: &'a Privilege,
        scripts: Vec<Script>,
        order: Order,
    ) -> Pending<'a, Result<Vec<Reply>, Broken>> {
        Box::pin(ready(self.replay(who, scripts, order)))
    }

    fn become_user<'a>(&'a mut self, who: &'a Privilege) -> Pending<'a, Result<(), Diagnostic>> {
        Box::pin(ready(self.enter(who)))
    }

    fn at_exit<'a>(&'a mut self, _: &'a str) -> Pending<'a, Result<(), Diagnostic>> {
        self.become_user(&Privilege::LOGIN)
    }

    fn close(self: Box<Self>) -> Pending<'static, ()> {
        Box::pin(ready(()))
    }

    fn state(&self) -> State<'_> {
        let (privilege, is_broken) = (&self.privilege, self.is_broken);
        State { dialect: Dialect::Posix, privilege, is_broken, round_trips: 0 }
    }
}
