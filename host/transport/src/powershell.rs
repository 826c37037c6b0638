//! The text that is sent to PowerShell. `prelude.ps1` reads it.
//!
//! Everything is sent after its length, so that a request that is cut short never starts.

use plan_core::powershell::encoded_command;

use crate::{Order, Script};

/// Runs the first thing that it is sent. It is short, since cmd.exe takes 8,191 characters a line.
const BOOTSTRAP: &str = "$stdin=[IO.BinaryReader]::new([Console]::OpenStandardInput());\
    $e=[Text.Encoding]::UTF8;$n=[int]$e.GetString($stdin.ReadBytes(11)).Substring(1);\
    $b=$stdin.ReadBytes($n);if($b.Length -eq $n){. ([scriptblock]::Create($e.GetString($b)))}";

/// What sshd is asked to run. It means the same to cmd.exe and to PowerShell.
pub fn command_line(program: &str) -> String {
    format!(
        "{program} -NoLogo -NoProfile -NonInteractive -EncodedCommand {}",
        encoded_command(BOOTSTRAP)
    )
}

/// Whether a login shell that was told to `exec sh` is one of Windows'. Their complaints vary with the
/// language, but name the word. A POSIX shell knows `exec`, and ends with 126 or 127 if it fails.
pub fn refused_exec(status: Option<i32>, said: &str) -> bool {
    // cmd.exe may end with 9009, of which ssh keeps the low byte.
    matches!(status, Some(1 | 49))
        && said.split(|c: char| !c.is_ascii_alphabetic()).any(|word| word == "exec")
}

pub fn prelude(mark: &str, library: &[&str]) -> String {
    let sources = std::iter::once(include_str!("prelude.ps1")).chain(library.iter().copied());
    let code = sources.flat_map(str::lines).map(str::trim_start);
    let code: Vec<&str> = code.filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    framed(&format!("$mark = '{mark}'\n{}\nStart-Serving", code.join("\n")))
}

pub fn request(scripts: &[Script], order: Order) -> String {
    let mut text = String::from(if order == Order::Chained { "chained" } else { "independent" });
    for script in scripts {
        let upload = script.upload.as_ref().map(|upload| upload.length.to_string());
        text += &format!("\0{}\n{}", upload.unwrap_or_default(), script.text);
    }
    framed(&text)
}

pub fn kill_command(pid: u32) -> String {
    format!("K{pid:010}")
}

fn framed(text: &str) -> String {
    format!("R{:010}{text}", text.len())
}

#[cfg(test)]
mod tests {
    use super::refused_exec;

    #[test]
    fn only_a_shell_without_exec_is_taken_for_windows() {
        for said in [
            "'exec' is not recognized as an internal or external command,",
            "Der Befehl \"exec\" ist entweder falsch geschrieben oder",
            "exec : The term 'exec' is not recognized as the name of a cmdlet",
        ] {
            assert!(refused_exec(Some(1), said), "{said}");
        }
        assert!(!refused_exec(Some(127), "bash: line 1: exec: sh: not found"));
        assert!(!refused_exec(Some(255), "exec request failed on channel 0"));
        assert!(!refused_exec(Some(1), "su: failed to execute /bin/zsh"));
    }
}
