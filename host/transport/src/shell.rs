//! The life of a shell: starting it, changing its user, running requests, ending it.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use plan_core::{Diagnostic, Dialect, Privilege};
use rustix::process::{Pid, Signal};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStdin};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::askpass::Askpass;
use crate::dialer::{self, Turn};
use crate::exchange::Exchange;
use crate::protocol::{self, Library};
use crate::stream::{Piece, Stream, Tail};
use crate::{
    Broken, Dialer, NoPrompts, Order, Pending, Prompts, Remote, Reply, Script, State, Target,
    hang_up, posix, powershell, privilege,
};

#[derive(Clone)]
pub struct Settings {
    /// From starting to connect until the shell answers.
    pub connect_timeout: Duration,
    pub prompts: Arc<dyn Prompts>,
    /// Becomes true when running commands are to be killed.
    pub abort: watch::Receiver<bool>,
    pub library: Library,
    pub dialer: Arc<Dialer>,
    /// Variables of this process that a shell on this machine must not inherit.
    pub hidden_variables: Vec<String>,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            connect_timeout: Duration::from_secs(30),
            prompts: Arc::new(NoPrompts),
            abort: watch::channel(false).1,
            library: Library::default(),
            dialer: Arc::default(),
            hidden_variables: Vec::new(),
        }
    }
}

pub(crate) struct Channel {
    pub stdin: ChildStdin,
    pub stdout: Stream,
    pub stderr: Stream,
}

impl Channel {
    /// A failure shows as the end of stdout, which comes with its cause.
    pub async fn send(&mut self, text: &str) {
        let _ = self.stdin.write_all(text.as_bytes()).await;
    }

    /// What is still to come on stderr once stdout has ended.
    pub async fn last_words(&mut self) -> Vec<u8> {
        let mut said = Tail::default();
        let read = async {
            while let Some(piece) = self.stderr.next().await {
                if let Piece::Output(bytes) = piece {
                    said.push(&bytes);
                }
            }
        };
        let _ = timeout(Duration::from_millis(500), read).await;
        said.take()
    }
}

pub struct Shell {
    /// `None` once the shell is broken. Dropping it ends the shell's input, and so the shell.
    channel: Option<Channel>,
    child: Child,
    mark: String,
    dialect: Dialect,
    settings: Settings,
    privilege: Privilege,
    /// Sent ahead of the next request, so that it costs no round trip of its own.
    queued: String,
    /// What each shell is to run if it ends with the connection.
    at_exit: String,
    round_trips: u32,
}

impl Shell {
    /// A Windows host that is not known to be one costs a second login. No other host pays for that.
    pub async fn open(target: &Target, settings: Settings) -> Result<Shell, Diagnostic> {
        let mut is_windows = false;
        let opened = Shell::dial(target, settings.clone(), &mut is_windows).await;
        match target.as_windows().filter(|_| is_windows) {
            Some(windows) => Shell::dial(&windows, settings, &mut is_windows).await,
            None => opened,
        }
    }

    /// Tries again where the server hung up before any login, since nothing can have run by then.
    async fn dial(
        target: &Target,
        settings: Settings,
        is_windows: &mut bool,
    ) -> Result<Shell, Diagnostic> {
        let mut pauses = dialer::pauses();
        loop {
            let mut turn = settings.dialer.turn(target, settings.connect_timeout).await?;
            let opened = Shell::start(target, settings.clone(), is_windows, &mut turn).await;
            if !turn.end(opened.as_ref().err()) {
                return opened;
            }
            match pauses.next() {
                Some(pause) => sleep(pause).await,
                None => return opened.map_err(|error| error.hint(hang_up::HINT)),
            }
        }
    }

    /// `is_windows` is set if that is why it failed.
    async fn start(
        target: &Target,
        settings: Settings,
        is_windows: &mut bool,
        turn: &mut Turn,
    ) -> Result<Shell, Diagnostic> {
        let mark = posix::random_word()?;
        let limit = settings.connect_timeout;
        let prepared = timeout(limit, target.command(&settings)).await;
        let (mut command, askpass) =
            prepared.map_err(|_| target.cannot_connect("reading ssh_config took too long"))??;
        // In a process group of its own, so that Ctrl-C reaches only `plan`, which stops cleanly.
        command.process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|error| target.cannot_start(&error))?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((stdin, stdout), stderr) = pipes.expect("all three were piped");
        let (stdout, stderr) = (Stream::new(stdout, &mark), Stream::new(stderr, &mark));
        let dialect = target.dialect();
        let queued = protocol::of(dialect).prelude(&mark, &settings.library);
        let mut shell = Shell {
            channel: Some(Channel { stdin, stdout, stderr }),
            child,
            mark,
            dialect,
            settings,
            privilege: Privilege::LOGIN,
            queued,
            at_exit: String::new(),
            round_trips: 0,
        };
        match shell.greet(target, askpass, turn).await {
            Ok(()) => Ok(shell),
            Err(error) => {
                *is_windows = powershell::refused_exec(&error, &mut shell.child).await;
                // The whole group, so that a jump host's ssh goes too.
                if let Some(pid) = shell.pid() {
                    let _ = rustix::process::kill_process_group(pid, Signal::KILL);
                }
                let _ = shell.child.wait().await;
                Err(error)
            }
        }
    }

    /// Waits for the shell's first word. The clock starts anew after each question.
    async fn greet(
        &mut self,
        target: &Target,
        mut askpass: Option<Askpass>,
        turn: &mut Turn,
    ) -> Result<(), Diagnostic> {
        let Settings { connect_timeout: limit, prompts, .. } = self.settings.clone();
        let mut greeting = std::pin::pin!(self.exchange(Vec::new(), Order::Independent));
        loop {
            let asked = tokio::select! {
                greeted = &mut greeting => {
                    let greeted = greeted.map(drop).map_err(|broken| target.cannot_connect(&broken.error.notes.join("\n")));
                    askpass.into_iter().for_each(|askpass| askpass.finish(greeted.as_ref().err()));
                    return greeted;
                }
                // ssh gives up first where it can, since it knows the cause better.
                () = sleep(limit + Duration::from_secs(1)) => {
                    return Err(target.cannot_connect(&format!("no shell answered within {limit:?}")));
                }
                Some(asked) = async { askpass.as_ref()?.asked().await } => asked,
                never = turn.make_way_when_slow() => match never {},
            };
            turn.note_question();
            if let Some(askpass) = &mut askpass {
                askpass.answer(asked, &*prompts).await?;
            }
        }
    }

    fn pid(&self) -> Option<Pid> {
        Pid::from_raw(self.child.id()? as i32)
    }

    /// The channel is out of `self` meanwhile, so a request that fails or is dropped leaves none.
    async fn exchange(&mut self, scripts: Vec<Script>, order: Order) -> Result<Vec<Reply>, Broken> {
        let mut channel = self.channel.take().ok_or_else(gone)?;
        self.round_trips +=
            1 + scripts.iter().filter(|script| script.upload.is_some()).count() as u32;
        let request =
            std::mem::take(&mut self.queued) + &protocol::of(self.dialect).request(&scripts, order);
        let has_job = scripts.iter().any(|script| script.supervised);
        let replies = Exchange::new(self.dialect, request, scripts)
            .run(&mut channel, self.settings.abort.clone())
            .await?;
        if has_job {
            channel.send(protocol::of(self.dialect).after_job()).await;
        }
        self.channel = Some(channel);
        Ok(replies)
    }

    async fn leave(&mut self) -> Result<(), Diagnostic> {
        let mut channel = self.channel.take().ok_or_else(gone)?;
        self.round_trips += 1;
        let request = std::mem::take(&mut self.queued) + &posix::at_exit("") + privilege::LEAVE;
        let left = Exchange::new(self.dialect, request, Vec::new())
            .run(&mut channel, self.settings.abort.clone());
        timeout(self.settings.connect_timeout, left).await.map_err(|_| gone())??;
        self.channel = Some(channel);
        Ok(())
    }
}

impl Remote for Shell {
    fn run<'a>(
        &'a mut self,
        privilege: &'a Privilege,
        scripts: Vec<Script>,
        order: Order,
    ) -> Pending<'a, Result<Vec<Reply>, Broken>> {
        Box::pin(async move {
            self.become_user(privilege).await?;
            self.exchange(scripts, order).await
        })
    }

    fn become_user<'a>(&'a mut self, wanted: &'a Privilege) -> Pending<'a, Result<(), Diagnostic>> {
        Box::pin(async move {
            if self.privilege == *wanted {
                return Ok(());
            }
            if let Some(why) = protocol::of(self.dialect).privilege_refusal() {
                return Err(Diagnostic::new(why));
            }
            if !self.privilege.is_login() {
                self.leave().await?;
                self.privilege = Privilege::LOGIN;
            }
            if !wanted.is_login() {
                let mut channel = self.channel.take().ok_or_else(gone)?;
                channel.send(&std::mem::take(&mut self.queued)).await;
                self.round_trips += 1;
                let entered = privilege::enter(&mut channel, wanted, &self.settings).await?;
                self.channel = Some(channel);
                entered?;
                self.queued = protocol::of(self.dialect)
                    .prelude(&self.mark, &self.settings.library)
                    + &self.at_exit;
            }
            self.privilege = wanted.clone();
            Ok(())
        })
    }

    fn at_exit<'a>(&'a mut self, command: &'a str) -> Pending<'a, Result<(), Diagnostic>> {
        Box::pin(async move {
            self.become_user(&Privilege::LOGIN).await?;
            self.at_exit = posix::at_exit(command);
            self.queued.push_str(&self.at_exit);
            Ok(())
        })
    }

    fn close(mut self: Box<Self>) -> Pending<'static, ()> {
        Box::pin(async move {
            let Some(Channel { stdin, mut stdout, .. }) = self.channel.take() else {
                let _ = timeout(Duration::from_secs(2), self.child.wait()).await;
                return;
            };
            drop(stdin);
            let ending = async {
                while stdout.next().await.is_some() {}
                self.child.wait().await
            };
            let _ = timeout(Duration::from_secs(5), ending).await;
        })
    }

    fn state(&self) -> State<'_> {
        let Shell { dialect, ref privilege, round_trips, .. } = *self;
        State { dialect, privilege, is_broken: self.channel.is_none(), round_trips }
    }
}

/// Asks rather than kills: `ssh` takes its jump hosts with it, and a local shell cleans up.
impl Drop for Shell {
    fn drop(&mut self) {
        if let Some(pid) = self.pid() {
            let _ = rustix::process::kill_process(pid, Signal::TERM);
        }
    }
}

fn gone() -> Diagnostic {
    Diagnostic::new("the connection was lost")
}
