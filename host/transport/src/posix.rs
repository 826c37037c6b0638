//! The text that is sent to a POSIX shell. `prelude.sh` defines the functions that it calls.
//!
//! Everything is sent as one `{ …; }`, so that a request that is cut short never starts.

use std::fmt::Write;

use plan_core::{Diagnostic, shell};

use crate::protocol::{Library, Protocol};
use crate::{Order, Script};

/// A word that no file or command on the host can hold by chance, or guess.
pub fn random_word() -> Result<String, Diagnostic> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| {
        Diagnostic::new(format!("this machine gave no random numbers: {error}"))
    })?;
    Ok(format!("plan{}", hex::encode(bytes)))
}

pub struct Posix;

impl Protocol for Posix {
    fn prelude(&self, mark: &str, library: &Library) -> String {
        let code = shell::without_comments(include_str!("prelude.sh"));
        format!("{{ __plan_mark={mark}\n{code}\n{}\n}}\n", library.posix)
    }

    /// Scripts from the first supervised one on run as a background job, which leaves the shell free to
    /// take an order to kill them.
    fn request(&self, scripts: &[Script], order: Order) -> String {
        let in_job = scripts.iter().position(|script| script.supervised).unwrap_or(scripts.len());
        let (foreground, job) = scripts.split_at(in_job);
        assert!(job.iter().all(|script| script.upload.is_none()), "a job cannot receive an upload");
        let mut text =
            format!("{{ __plan_chained={} __plan_failed=0\n", u8::from(order == Order::Chained));
        foreground.iter().for_each(|script| push_script(&mut text, script));
        if job.is_empty() {
            text.push_str("__plan_both done\n}\n");
            return text;
        }
        text.push_str("__plan_equip\n{ { {\n");
        job.iter().for_each(|script| push_script(&mut text, script));
        text.push_str(concat!(
            "__plan_both done\n",
            "} 2>&4 9>&1 4>&- 5>&- | __plan_relay >&5 2>/dev/null 4>&- 5>&-\n",
            "} 4>&1 | __plan_relay >&2 2>/dev/null 5>&-\n",
            "} 5>&1 </dev/null &\n__plan_job=$!\n}\n",
        ));
        text
    }

    /// The job's process id may come to be another's.
    fn after_job(&self) -> &'static str {
        "__plan_job=\n"
    }

    fn kill_command(&self, pid: u32) -> String {
        format!("{{ __plan_kill {pid}; }} 2>/dev/null\n")
    }

    fn privilege_refusal(&self) -> Option<&'static str> {
        None
    }
}

pub fn at_exit(command: &str) -> String {
    format!("{{ __plan_at_exit={}; }}\n", shell::quote(command))
}

fn push_script(text: &mut String, script: &Script) {
    text.push_str("if __plan_begin; then ");
    let _ = match &script.upload {
        None => write!(text, "( {}\n) </dev/null", script.text),
        Some(upload) => write!(
            text,
            "__plan_say ready; __plan_receive {} | {{ ( {}\n); __plan_drain; }}",
            upload.length, script.text
        ),
    };
    text.push_str("; __plan_end; fi\n");
}

pub fn kill_relay(pid: u32) -> String {
    format!("{{ kill {pid}; }} 2>/dev/null\n")
}
