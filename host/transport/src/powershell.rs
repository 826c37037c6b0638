//! The text that is sent to PowerShell. `prelude.ps1` reads it.
//!
//! Everything is sent after its length, so that a request that is cut short never starts.

use std::time::Duration;

use plan_core::Diagnostic;
use plan_core::powershell::encoded_command;
use plan_core::shell::without_comments;
use tokio::process::Child;
use tokio::time::timeout;

use crate::protocol::{Library, Protocol};
use crate::{Order, Script};

/// What sshd is asked to run. It means the same to cmd.exe and to PowerShell.
pub fn command_line(program: &str) -> String {
    format!(
        "{program} -NoLogo -NoProfile -NonInteractive -EncodedCommand {}",
        encoded_command(&without_comments(include_str!("bootstrap.ps1")))
    )
}

/// Whether a login shell that was told to `exec sh` is one of Windows'. Their complaints vary with the
/// language, but name the word. A POSIX shell knows `exec`, and ends with 126 or 127 if it fails.
pub async fn refused_exec(error: &Diagnostic, ssh: &mut Child) -> bool {
    let said = error.notes.iter().chain([&error.message]);
    let mut words = said.flat_map(|line| line.split(|c: char| !c.is_ascii_alphabetic()));
    if !words.any(|word| word == "exec") {
        return false;
    }
    let ended = timeout(Duration::from_secs(5), ssh.wait()).await;
    // cmd.exe may end with 9009, of which ssh keeps the low byte.
    matches!(ended.ok().and_then(|ended| ended.ok()?.code()), Some(1 | 49))
}

pub struct PowerShell;

impl Protocol for PowerShell {
    fn prelude(&self, mark: &str, library: &Library) -> String {
        let sources = [&[include_str!("prelude.ps1")], library.powershell].concat();
        let code = without_comments(&sources.join("\n"));
        framed(&format!("$mark = '{mark}'\n{code}\nStart-Serving"))
    }

    fn request(&self, scripts: &[Script], order: Order) -> String {
        let mut text =
            String::from(if order == Order::Chained { "chained" } else { "independent" });
        for script in scripts {
            let upload = script.upload.as_ref().map(|upload| upload.length.to_string());
            text += &format!("\0{}\n{}", upload.unwrap_or_default(), script.text);
        }
        framed(&text)
    }

    fn kill_command(&self, pid: u32) -> String {
        format!("K{pid:010}")
    }

    fn after_job(&self) -> &'static str {
        ""
    }

    fn privilege_refusal(&self) -> Option<&'static str> {
        Some("sudo, su and doas do not work on Windows")
    }
}

fn framed(text: &str) -> String {
    format!("R{:010}{text}", text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_a_shell_without_exec_is_taken_for_windows() {
        for (said, status, is_windows) in [
            ("'exec' is not recognized as an internal or external command,", 1, true),
            ("Der Befehl \"exec\" ist entweder falsch geschrieben oder", 1, true),
            ("exec : The term 'exec' is not recognized as the name of a cmdlet", 1, true),
            ("bash: line 1: exec: sh: not found", 127, false),
            ("exec request failed on channel 0", 255, false),
            ("su: failed to execute /bin/zsh", 1, false),
        ] {
            let mut ssh = tokio::process::Command::new("sh");
            let mut ssh = ssh.args(["-c", &format!("exit {status}")]).spawn().unwrap();
            assert_eq!(refused_exec(&Diagnostic::new(said), &mut ssh).await, is_windows, "{said}");
        }
    }
}
