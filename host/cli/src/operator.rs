//! Asks the user for a password on the terminal.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Write};
use std::sync::Arc;

use plan_core::text::printable;
use plan_engine::{Operator, Pending};
use plan_project::Frontend;
use rustix::termios::{LocalModes, OptionalActions, Termios, tcgetattr, tcsetattr};

use crate::progress;

pub const FRONTEND: Frontend = Frontend { notifier: progress::STDERR, terminal: || Some(open()?) };

struct Terminal(File);

/// `None` where nobody is there to answer, so that no prompt can hang a run.
pub fn find() -> Option<Arc<dyn Operator>> {
    Some(open()?)
}

fn open() -> Option<Arc<Terminal>> {
    let terminal = File::options().read(true).write(true).open("/dev/tty").ok()?;
    io::stdin().is_terminal().then(|| Arc::new(Terminal(terminal)))
}

/// Puts the echo back, even when Ctrl-C abandons the question.
struct Restore<'a>(&'a File, Termios);

impl Drop for Restore<'_> {
    fn drop(&mut self) {
        let _ = tcsetattr(self.0, OptionalActions::Now, &self.1);
    }
}

impl plan_secrets::Terminal for Terminal {
    fn passphrase(&self, prompt: &str) -> Option<String> {
        let runtime = tokio::runtime::Handle::try_current().ok()?;
        let typed = async {
            tokio::select! {
                typed = self.ask(prompt, true) => typed,
                _ = tokio::signal::ctrl_c() => None,
            }
        };
        tokio::task::block_in_place(|| runtime.block_on(typed))
    }

    fn lend(&self, work: &mut dyn FnMut()) {
        let _hidden = progress::hide();
        work();
    }
}

impl Operator for Terminal {
    fn ask<'a>(&'a self, prompt: &'a str, is_secret: bool) -> Pending<'a, Option<String>> {
        Box::pin(async move {
            let (_hidden, usual) = (progress::hide(), Restore(&self.0, tcgetattr(&self.0).ok()?));
            let mut quiet = usual.1.clone();
            quiet.local_modes.set(LocalModes::ECHO, !is_secret);
            quiet.local_modes.insert(LocalModes::ECHONL);
            tcsetattr(&self.0, OptionalActions::Now, &quiet).ok()?;
            let prompt: Vec<_> = prompt.split('\n').map(printable).collect();
            (&self.0).write_all(prompt.join("\n").as_bytes()).ok()?;
            let input = BufReader::new(self.0.try_clone().ok()?);
            crate::terminal::read_line(move || input.lines().next()).await
        })
    }
}
