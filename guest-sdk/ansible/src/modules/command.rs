//! `command`, `shell`, `raw`, `script` and `tempfile`.

use std::sync::Arc;

use minijinja::Value;
use plan_core::shell::{self, quote};

use super::{Arguments, Module, Step, Values, Work};
use crate::engine::Printed;
use crate::stop::{Result, Stop};
use crate::template::secrets;

pub const COMMAND: Module = Module {
    names: "command",
    arguments: "cmd|_raw_params argv chdir creates removes stdin stdin_add_newline strip_empty_ends expand_argument_vars executable",
    translate: command,
};

pub const SHELL: Module = Module {
    names: "shell raw",
    arguments: "cmd|_raw_params chdir creates removes stdin stdin_add_newline strip_empty_ends executable",
    translate: shell,
};

pub const SCRIPT: Module = Module {
    names: "script",
    arguments: "cmd|_raw_params chdir creates removes executable",
    translate: script,
};

pub const TEMPFILE: Module =
    Module { names: "tempfile", arguments: "state path prefix suffix", translate: tempfile };

/// Ansible expands `~` and variables in a command's words, and leaves one that is not set as it is.
fn expanded(word: &str) -> String {
    let (mut written, mut rest) =
        match word.strip_prefix('~').filter(|it| it.is_empty() || it.starts_with('/')) {
            Some(rest) => ("\"$HOME\"".to_owned(), rest),
            None => (String::new(), word),
        };
    let mut literal = String::new();
    while let Some((before, after)) = rest.split_once('$') {
        let braced = after.strip_prefix('{').and_then(|it| it.split_once('}'));
        let (name, after_name) = braced.unwrap_or_else(|| {
            after.split_at(
                after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(after.len()),
            )
        });
        literal += before;
        if !shell::is_variable_name(name) {
            literal.push('$');
            rest = after;
            continue;
        }
        let unset =
            if braced.is_some() { format!("\\${{{name}\\}}") } else { format!("\\${name}") };
        written.extend([
            if literal.is_empty() { String::new() } else { quote(std::mem::take(&mut literal)) },
            format!("\"${{{name}-{unset}}}\""),
        ]);
        rest = after_name;
    }
    literal += rest;
    if written.is_empty() {
        shell::readable(&[literal])
    } else if literal.is_empty() {
        written
    } else {
        written + &quote(literal)
    }
}

fn words(text: &str) -> Result<Vec<String>> {
    // Python's splitting knows no comments.
    const HASH: &str = "\u{f8ff}";
    let words = shlex::split(&text.replace('#', HASH))
        .ok_or_else(|| Stop::failed("the command has a quote that is not closed"))?;
    Ok(words.iter().map(|it| it.replace(HASH, "#")).collect())
}

fn text(arguments: &Arguments) -> Result<String> {
    arguments
        .content("cmd")?
        .filter(|it| !it.trim().is_empty())
        .ok_or_else(|| arguments.missing("cmd"))
}

fn command(arguments: &Arguments) -> Result<Work> {
    let words =
        if arguments.has("argv") { arguments.list("argv")? } else { words(&text(arguments)?)? };
    let (expands, mut hidden) = (arguments.is("expand_argument_vars", true)?, Vec::new());
    let written = words.iter().map(|word| match word {
        // The plan would show a command's text, so a secret comes by the environment.
        _ if secrets::is_in(word) => {
            hidden.push((format!("PLAN_WORD_{}", hidden.len() + 1), word.as_str().into()));
            format!("\"$PLAN_WORD_{}\"", hidden.len())
        }
        _ if expands => expanded(word),
        _ => shell::readable(std::slice::from_ref(word)),
    });
    // The shell would take these for its own, and its `echo` has other options.
    let is_the_shells = words.first().is_some_and(|it| {
        it.contains('=')
            || ["echo", "printf", "kill", "pwd", "time", "cd", "export", "source", "."]
                .contains(&it.as_str())
    });
    let line = is_the_shells
        .then(|| "exec".to_owned())
        .into_iter()
        .chain(written)
        .collect::<Vec<_>>()
        .join(" ");
    let step = Step::new("server.shell")
        .with("commands", [line])
        .option("env", (!hidden.is_empty()).then_some(plan_sdk::Value::Map(hidden)));
    work(step, arguments, words.into())
}

fn shell(arguments: &Arguments) -> Result<Work> {
    let (text, program) = (text(arguments)?, arguments.text("executable")?);
    let step = match (secrets::is_in(&text), program) {
        (false, None) => Step::new("server.shell").with("commands", [&text]),
        (false, Some(program)) => Step::new("server.shell")
            .with("commands", [shell::readable(&[program, "-c".to_owned(), text.clone()])]),
        (true, program) => {
            let line = format!(
                "{} -c 'eval \"$PLAN_COMMAND\"'",
                shell::readable(&[program.unwrap_or("sh".to_owned())])
            );
            Step::new("server.shell")
                .with("commands", [line])
                .option("env", plan_sdk::map! { "PLAN_COMMAND" => &text })
        }
    };
    work(step, arguments, text.into())
}

fn script(arguments: &Arguments) -> Result<Work> {
    let mut words = words(&arguments.required("cmd")?)?;
    let source =
        arguments.scope.find("files", words.first().ok_or_else(|| arguments.missing("cmd"))?)?;
    let title = words.remove(0);
    let step = match arguments.text("executable")? {
        None => Step::new("server.script")
            .with("src", crate::project::shown(&source))
            .with("title", &title)
            .with("args", words),
        Some(program) => {
            let line = format!("{program} /dev/stdin {}", shell::readable(&words));
            Step::new("server.shell")
                .with("commands", [line.trim_end()])
                .option("stdin", crate::project::read_text(&source)?)
        }
    };
    work(step, arguments, title.into())
}

/// Each may be a glob.
fn exists(pattern: &str) -> String {
    let piece = |it: &str| match it.strip_suffix(['*', '?', '[', ']']) {
        Some("") => it.to_owned(),
        Some(text) => expanded(text) + &it[text.len()..],
        None => expanded(it),
    };
    format!(
        "set -- {}; test -e \"$1\"",
        String::from_iter(pattern.split_inclusive(['*', '?', '[', ']']).map(piece))
    )
}

fn work(mut step: Step, arguments: &Arguments, command: Value) -> Result<Work> {
    let path = |name| arguments.text(name).map(|it| it.filter(|it| !it.is_empty()));
    let (creates, removes) = (path("creates")?, path("removes")?);
    step = match &creates {
        Some(path) if path.contains(['*', '?', '[', '$']) => step.with("unless", exists(path)),
        path => step.with("creates", path.clone()),
    };
    let newline = if arguments.is("stdin_add_newline", true)? { "\n" } else { "" };
    step = step
        .with("only_if", removes.as_deref().map(exists))
        .option("chdir", path("chdir")?)
        .option("stdin", arguments.content("stdin")?.map(|it| it + newline));
    let strips =
        arguments.is("strip_empty_ends", matches!(&*arguments.module, "command" | "shell"))?;
    let skipped = match (creates, removes) {
        (Some(path), _) => format!("skipped, since {path} exists"),
        (_, path) => format!("skipped, since {} does not exist", path.unwrap_or_default()),
    };
    let read = move |printed: Option<Printed>| {
        let printed =
            printed.unwrap_or_else(|| Printed { stdout: skipped.clone(), ..Printed::default() });
        Ok([returned(&printed, strips), vec![("cmd", command.clone())]].concat())
    };
    Ok(Work { output: Some(Arc::new(read)), ..step.into() })
}

fn returned(printed: &Printed, strips: bool) -> Values {
    let [stdout, stderr] = [&printed.stdout, &printed.stderr]
        .map(|it| if strips { it.trim_end_matches(['\r', '\n']) } else { it });
    vec![
        ("rc", printed.status.into()),
        ("failed", (printed.status != 0).into()),
        ("msg", if printed.status == 0 { "" } else { "non-zero return code" }.into()),
        ("stdout", stdout.into()),
        ("stderr", stderr.into()),
        ("stdout_lines", stdout.lines().collect()),
        ("stderr_lines", stderr.lines().collect()),
    ]
}

fn tempfile(arguments: &Arguments) -> Result<Work> {
    let state = arguments.choice("state", &["file", "directory"])?.unwrap_or("file");
    let folder = arguments.text("path")?.map_or("\"${TMPDIR:-/tmp}\"".to_owned(), quote);
    let (prefix, suffix) = (
        arguments.text("prefix")?.unwrap_or("ansible.".to_owned()),
        quote(arguments.text("suffix")?.unwrap_or_default()),
    );
    let flag = if state == "directory" { " -d" } else { "" };
    let line = format!(
        "p=$(mktemp{flag} {folder}/{}XXXXXXXX) && {{ [ -z {suffix} ] || mv \"$p\" \"$p\"{suffix}; }} && echo \"$p\"{suffix}",
        quote(prefix)
    );
    let read = move |printed: Option<Printed>| {
        Ok(vec![
            ("path", printed.unwrap_or_default().stdout.trim_end().into()),
            ("state", state.into()),
        ])
    };
    Ok(Work {
        output: Some(Arc::new(read)),
        ..Step::new("server.shell").with("commands", [line]).into()
    })
}
