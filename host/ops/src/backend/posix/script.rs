//! Commands that `plan` writes for `sh`. They run as the user's own do, under a timeout.

use std::collections::BTreeMap;

use std::fmt::Write;

use bstr::ByteSlice;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use plan_core::Diagnostic;
use plan_core::shell::{self, quote, quote_all};

use crate::RunOptions;
use crate::backend::command::NO_FOLDER;
use crate::backend::interface::ScriptCall;

/// Shell text that runs `command` under supervision, and ends with its status.
pub fn supervised(options: &RunOptions, command: &str, stdin: Option<&[u8]>) -> String {
    let mut script = String::new();
    if let Some(folder) = &options.chdir {
        let target = match folder.bytes() {
            [b'/', ..] => folder.quoted(),
            [b'~'] => "\"$HOME\"".to_owned(),
            [b'~', rest @ ..] if rest[0] == b'/' => format!("\"$HOME\"{}", shell::quote(rest)),
            _ => format!("./{}", folder.quoted()),
        };
        let complaint = shell::print(format!("{} {folder}\n", NO_FOLDER).as_bytes());
        let _ = writeln!(script, "cd {target} 2>/dev/null || {{ {complaint} >&2; exit 125; }}");
    }
    if let Some(input) = stdin {
        let _ = write!(script, "{} 2>/dev/null | ", shell::print(input));
    }
    let mut setup = String::from(":");
    for (name, value) in &options.env {
        let _ = write!(setup, "; export {name}={}", shell::quote(value));
    }
    script + &shell::supervised(&setup, command)
}

pub fn project_script(script: &[u8], args: &[String]) -> Result<ScriptCall, Diagnostic> {
    let interpreter = interpreter(script)?;
    // The script comes first on stdin, and the step's own input after it.
    // OpenBSD's `head` counts only lines, and no `dd` takes a block of no bytes.
    let first_part = match script.len() {
        0 => ":".to_owned(),
        length => format!("dd if=\"$d/all\" bs={length} count=1 2>/dev/null"),
    };
    let command = format!(
        "d=$(mktemp -d) || exit; trap 'rm -rf \"$d\"' EXIT; trap 'exit 1' HUP INT TERM; \
             cat > \"$d/all\" && {first_part} > \"$d/script\" && tail -c +{} \"$d/all\" | {} \"$d/script\" {}",
        script.len() + 1,
        quote_all(&interpreter),
        quote_all(args),
    );
    Ok(ScriptCall {
        command,
        input: script.to_vec(),
        interpreter: interpreter.into_iter().map(<[u8]>::to_vec).collect(),
    })
}

/// The program and its one argument, as Linux reads `#!`. Calling it by name works where the
/// temporary folder is mounted `noexec`.
fn interpreter(script: &[u8]) -> Result<Vec<&[u8]>, Diagnostic> {
    let first = script.split_str("\n").next().unwrap_or_default();
    if first.contains(&0) {
        return Err(Diagnostic::new("the script is not text")
            .hint("upload a program with `files.put`, and run it with `server.shell`"));
    }
    if first.ends_with(b"\r") {
        return Err(Diagnostic::new("the script has Windows line endings"));
    }
    let Some(line) = first.strip_prefix(b"#!").map(<[u8]>::trim_ascii) else {
        return Ok(vec![b"/bin/sh"]);
    };
    if !line.starts_with(b"/") || line.len() > 255 {
        return Err(Diagnostic::new(
            "`#!` must be followed by an absolute path, in at most 255 bytes",
        ));
    }
    Ok(line.splitn(2, u8::is_ascii_whitespace).map(<[u8]>::trim_ascii).collect())
}

/// Prints the file. curl and GNU wget give up on a server that has gone silent for a minute.
/// BusyBox's wget is not told to, since some builds of it crash on `-T`. FreeBSD comes with
/// `fetch`, and the other BSDs with an `ftp` that takes any URL.
pub fn fetch_command(url: &str) -> String {
    format!(
        "if command -v curl >/dev/null; then exec curl -gfsSL --connect-timeout 60 -y 60 -Y 1 {0}
elif wget --version >/dev/null 2>&1; then exec wget -nv -T 60 -t 1 -O - {0}
elif command -v wget >/dev/null; then exec wget -q -O - {0}
elif command -v fetch >/dev/null; then exec fetch -q -T 60 -o - {0}
else case $(uname -s) in *BSD) exec ftp -V -o - {0};; esac; echo 'the host has neither curl nor wget' >&2; exit 127; fi",
        quote(escaped_url(url))
    )
}

/// As [`fetch_command`], with curl or GNU's wget.
pub fn fetch_command_with(url: &str, headers: &BTreeMap<String, String>, verifies: bool) -> String {
    let header = |(name, value)| format!("--header {} ", quote(format!("{name}: {value}")));
    let rest = headers.iter().map(header).collect::<String>() + &quote(escaped_url(url));
    let (curl, wget) = if verifies { ("", "") } else { ("-k ", "--no-check-certificate ") };
    format!(
        "if command -v curl >/dev/null; then exec curl -gfsSL --connect-timeout 60 -y 60 -Y 1 {curl}{rest}
else exec wget -nv -T 60 -t 1 -O - {wget}{rest}; fi"
    )
}

fn escaped_url(url: &str) -> String {
    let path = url.match_indices('/').nth(2).map_or(url.len(), |(at, _)| at);
    format!("{}{}", &url[..path], escaped(&url[path..]))
}

/// A URL's path as a browser sends it. curl refuses a space, and tools differ on what is not ASCII.
pub(crate) fn escaped(path: &str) -> String {
    const UNPRINTED: &AsciiSet = &CONTROLS.add(b' ');
    utf8_percent_encode(path, UNPRINTED).to_string()
}
