//! Running a script of the project on the host.

use bstr::ByteSlice;
use plan_core::shell::quote_all;
use plan_core::{Diagnostic, Map, text};

use crate::catalogue::Operation;
use crate::model::{Host, Stop};
use crate::operations::server::Shell;
use crate::schema::{Arg, ProjectFile};
use crate::{HostPath, windows};

/// It travels inside shell text, which the host's shell holds in memory.
const LARGEST: u64 = 4 << 20;

pub struct ScriptRun<'a> {
    pub src: &'a ProjectFile,
    pub args: &'a [String],
    pub creates: &'a Option<HostPath>,
    pub unless: &'a Option<String>,
    pub only_if: &'a Option<String>,
}

impl ScriptRun<'_> {
    pub fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let body = host.body_of(self.src)?;
        if host.size(&body)? > Some(LARGEST) {
            let error =
                Diagnostic::new(format!("the script is larger than {}", text::size(LARGEST)));
            return Err(error
                .hint("upload it with `files.put`, and run it with `server.shell`")
                .into());
        }
        let script = host.read(&HostPath::new("the script"), &body)?;
        if host.is_windows() {
            let (command, input) = windows::script::project_script(&script, self.args)?;
            self.shell(command)?.plan(host)?;
            host.prepend_input(&input);
            return Ok(());
        }
        // The interpreter stands in a command line, so no secret may have a say in it.
        let outline = match self.src {
            ProjectFile::Composed(content) => Some(content.outline()),
            _ => None,
        };
        let interpreter = match interpreter(outline.as_deref().unwrap_or(&script)) {
            // It may be for Windows.
            Err(_) if host.context.answers.is_offline() => return Err(Stop::Need),
            interpreter => interpreter?,
        };
        if outline.is_some() && self::interpreter(&script)? != interpreter {
            return Err(Stop::error("a script's `#!` line cannot hold a secret"));
        }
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
            quote_all(self.args),
        );
        self.shell(command)?.plan(host)?;
        if host.prepend_input(&script) && !host.exists(interpreter[0])? {
            let path = text::from_bytes(interpreter[0]);
            return Err(Stop::error(format!("the script's interpreter, {path}, does not exist")));
        }
        Ok(())
    }

    fn shell(&self, command: String) -> Result<Shell, Stop> {
        let arguments = Map::new()
            .with("commands", command)
            .with("creates", self.creates.clone().write())
            .with("unless", self.unless.clone())
            .with("only_if", self.only_if.clone());
        Shell::read(arguments.into()).map_err(|mismatch| Stop::error(mismatch.problem))
    }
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
