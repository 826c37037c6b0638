//! The only writes to stdout and stderr. Colour is dropped in a pipe and under `NO_COLOR`.

use std::io::{self, BufRead, IsTerminal, Write};

use plan_core::{Diagnostic, Result};

/// A reader that has gone, as `head` does, is no error.
pub fn stdout(text: &str) -> Result<()> {
    let written = match anstream::AutoStream::choice(&io::stdout()) {
        anstream::ColorChoice::Never if text.contains('\x1b') => {
            write(io::stdout(), &anstream::adapter::strip_str(text).to_string())
        }
        _ => write(io::stdout(), text),
    };
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Diagnostic::new(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn stderr(text: &str) {
    let _ = write(anstream::stderr(), text);
}

fn write(mut stream: impl Write, text: &str) -> io::Result<()> {
    stream.write_all(text.as_bytes()).and_then(|()| stream.flush())
}

/// `None` where stdout is not a terminal.
pub fn width() -> Option<usize> {
    let size = rustix::termios::tcgetwinsize(io::stdout()).ok()?;
    Some(size.ws_col.into()).filter(|columns| *columns > 0)
}

pub fn can_ask() -> bool {
    io::stdin().is_terminal()
}

/// Anything but a yes is a no.
pub async fn confirm(question: &str) -> bool {
    stderr(&format!("{question} [y/N] "));
    let answer = read_line(|| io::stdin().lock().lines().next()).await;
    answer.is_some_and(|line| ["y", "yes"].contains(&line.trim().to_lowercase().as_str()))
}

/// On a thread of its own, since a read that Ctrl-C abandons would hold up the runtime's end.
pub async fn read_line(
    read: impl FnOnce() -> Option<io::Result<String>> + Send + 'static,
) -> Option<String> {
    let (sender, line) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || sender.send(read()));
    line.await.ok()??.ok()
}
