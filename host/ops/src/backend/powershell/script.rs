//! Commands that `plan` writes for PowerShell. They run as the user's own do, under a timeout.

use bstr::ByteSlice;
use plan_core::Diagnostic;
use plan_core::powershell::{Call, quote};

use crate::backend::command::NO_FOLDER;
use crate::backend::interface::{Role, ScriptCall};
use crate::backend::utf16::Utf16;
use crate::schema::windows_path;
use crate::{HostPath, RunOptions};

/// Source as `Read-PlanBlock` takes it from a command's input.
pub fn block(source: &[u8]) -> Vec<u8> {
    [format!("{}\n", source.len()).as_bytes(), source].concat()
}

pub fn project_script(script: &[u8], args: &[String]) -> Result<ScriptCall, Diagnostic> {
    let decoded = Utf16::decode(script).map_err(|error| error.context("the script"))?;
    let script = decoded.as_ref().map_or(script, |(_, text)| text.as_bytes());
    let lower = script.strip_prefix(b"\xef\xbb\xbf").unwrap_or(script).to_ascii_lowercase();
    let first = lower.lines().next().unwrap_or_default();
    let is_foreign = first.starts_with(b"#!")
        && !first.contains_str("pwsh")
        && !first.contains_str("powershell");
    if is_foreign || first.starts_with(b"@echo") || first.contains(&0) {
        return Err(Diagnostic::new("on Windows a script must be PowerShell, and this one is not")
            .hint("upload it with `files.put`, and run it with `server.shell`"));
    }
    if !script.is_utf8() {
        return Err(Diagnostic::new("the script is neither UTF-8 nor UTF-16"));
    }
    let input = if lower.contains_str("$input") { "Read-PlanInput | " } else { "" };
    let words: String = args.iter().map(|word| format!(" {}", argument(word))).collect();
    let command = format!("{input}& (Read-PlanBlock){words}");
    Ok(ScriptCall { command, input: block(script), interpreter: Vec::new() })
}

/// `-Name` names a parameter, as it does after `powershell -File`. All else is text.
fn argument(word: &str) -> String {
    let is_name = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    if word.strip_prefix('-').is_some_and(is_name) { word.to_owned() } else { quote(word) }
}

/// Fetches `url` into the file that is being written. Older .NET leaves TLS 1.2 off unless told, and
/// .NET Framework may take a connection that ends early for the end of the file.
pub fn fetch(url: &str) -> String {
    format!(
        "if ([Net.ServicePointManager]::SecurityProtocol -ne 0) {{ [Net.ServicePointManager]::SecurityProtocol = [Net.ServicePointManager]::SecurityProtocol -bor 3072 }}
$client = [Net.WebClient]::new()
try {{ $client.DownloadFile({}, $env:PLAN_NEW_FILE) }} catch {{ throw $_.Exception.GetBaseException().Message }}
$length = if ($null -ne $client.ResponseHeaders) {{ $client.ResponseHeaders['Content-Length'] }}
if ($length -and [IO.FileInfo]::new($env:PLAN_NEW_FILE).get_Length() -lt [long]$length) {{ throw 'the download was cut short' }}",
        quote(url)
    )
}

/// Replaces `%s` in a `validate` command, where it may stand bare or inside quotes of either kind.
pub fn with_path(validate: &str) -> String {
    const PATH: &str = "${env:PLAN_NEW_FILE}";
    let (mut command, mut rest) = (String::new(), validate);
    while let Some(at) = rest.find(['\'', '"']) {
        command += &rest[..at].replace("%s", PATH);
        let (mark, inside) = rest[at..].split_at(1);
        let length = quoted_length(inside, mark == "'");
        let (inside, after) = inside.split_at(length);
        command += &match mark {
            // Only double quotes expand a variable, so the string becomes one of those.
            "'" if inside.contains("%s") => {
                let escaped = inside.replace("''", "'").replace('`', "``");
                let escaped = ['$', '"', '“', '”', '„']
                    .iter()
                    .fold(escaped, |text, c| text.replace(*c, &format!("`{c}")));
                format!("\"{}\"", escaped.replace("%s", PATH))
            }
            _ => format!(
                "{mark}{}{}",
                inside.replace("%s", PATH),
                after.get(..1).unwrap_or_default()
            ),
        };
        rest = after.get(1..).unwrap_or_default();
    }
    command + &rest.replace("%s", PATH)
}

/// How far it is to the closing quote.
fn quoted_length(text: &str, is_single: bool) -> usize {
    let mut rest = text.char_indices().peekable();
    let mark = if is_single { '\'' } else { '"' };
    while let Some((at, c)) = rest.next() {
        if c == '`' && !is_single {
            rest.next();
        } else if c == mark && rest.next_if(|(_, next)| *next == mark).is_none() {
            return at;
        }
    }
    text.len()
}

/// Runs `command` so that it can be stopped. The command finds `draft` in `PLAN_NEW_FILE`.
pub fn supervised(
    options: &RunOptions,
    role: Role,
    command: &str,
    stdin: Option<&[u8]>,
    draft: Option<&HostPath>,
) -> String {
    let folder = options.chdir.clone().unwrap_or_else(|| HostPath::new("~"));
    let target = match windows_path::in_home(&folder) {
        Some(rest) => rest,
        None if folder.has_drive() || folder.bytes().starts_with(b"/") => folder.clone(),
        None => HostPath::new(".").join(&folder),
    };
    let role = match role {
        Role::Command => "command",
        Role::Guard => "test",
        Role::Validate => "validate",
    };
    Call::new("Invoke-UserCommand")
        .text(role)
        .bytes(&[&block(command.as_bytes()), stdin.unwrap_or_default()].concat())
        .text(target)
        .text(format!("{} {folder}", NO_FOLDER))
        .text(draft.map(HostPath::for_powershell).unwrap_or_default())
        .texts(options.env.iter().flat_map(|(name, value)| [name, value]))
        .line()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_path_is_one_word_inside_any_quotes() {
        assert_eq!(
            super::with_path(r#"a %s "b'`"%s" 'it''s $x' '$%s"''' '"#)
                .replace("${env:PLAN_NEW_FILE}", "P"),
            r#"a P "b'`"P" 'it''s $x' "`$P`"'" '"#
        );
    }
}
