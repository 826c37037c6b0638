//! Runs the user's command for a value.

use std::io::{self, IsTerminal};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use plan_core::{Diagnostic, Result};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::Secret;

const SIGPIPE: i32 = 13;
const POLL: Duration = Duration::from_millis(5);

/// It may prompt on a terminal. Elsewhere its stderr is dropped, since that ends up in logs.
pub fn run(words: &[String], folder: &Path, timeout: Duration) -> Result<Secret> {
    let share = |is_terminal: bool| if is_terminal { Stdio::inherit() } else { Stdio::null() };
    let unusable = |error: io::Error| {
        Diagnostic::new(format!("cannot run its command, `{}`: {error}", words[0]))
    };
    // A group of its own can be killed whole, but could not read the terminal.
    let (mut command, is_grouped) = (Command::new(&words[0]), !io::stdin().is_terminal());
    if is_grouped {
        command.process_group(0);
    }
    let mut child = command
        .args(&words[1..])
        .current_dir(folder)
        .stdin(share(io::stdin().is_terminal()))
        .stderr(share(io::stderr().is_terminal()))
        .stdout(Stdio::piped())
        .spawn()
        .map_err(unusable)?;
    let (output, (sender, printed)) = (child.stdout.take().expect("it is piped"), mpsc::channel());
    std::thread::spawn(move || sender.send(Secret::read(output)));
    let deadline = Instant::now() + timeout;
    if let Ok(value) = printed.recv_timeout(timeout) {
        while Instant::now() < deadline {
            match child.try_wait().map_err(unusable)? {
                None => std::thread::sleep(POLL),
                Some(status) if status.success() => return value,
                // It was cut off for printing too much.
                Some(status) if value.is_err() && status.signal() == Some(SIGPIPE) => return value,
                Some(status) => {
                    let error = Diagnostic::new(format!("its command failed ({status})"));
                    return Err(error.hint("run it yourself to see why: its output is not shown"));
                }
            }
        }
    }
    if is_grouped {
        let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
    }
    let _ = child.kill().and_then(|()| child.wait());
    Err(Diagnostic::new(format!("its command did not finish within {timeout:?}"))
        .hint("set `timeout` beside `command`, such as \"5m\""))
}
