//! Works out what kind of source `-i` names, and hands it to the reader for that kind.

pub mod blanks;
pub mod decode;
pub mod folder;
mod host_list;
mod ini;
mod literal;
mod repeats;
mod slips;
mod tree;
pub mod yaml;

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use plan_core::{Diagnostic, Value};

pub use self::ini::section_title;
use crate::vars::{self, Setting, Vars};
use crate::{Builder, Place, PythonReader, address, keys, python};

pub fn source(
    builder: &mut Builder,
    source: &str,
    python: &mut PythonReader,
) -> Result<(), Diagnostic> {
    if source == "-" {
        let place = Place::named("<stdin>");
        return text(builder, &decode::stream(io::stdin().lock(), &place)?, None, &place);
    }
    let path = expand_home(source);
    match path.metadata() {
        Ok(metadata) if metadata.is_dir() => {
            let files = folder::files(&path, folder::is_inventory)?;
            files.iter().try_for_each(|path| file(builder, path, python))?;
            builder.add_root(path);
            Ok(())
        }
        Ok(_) => {
            builder.add_root(path.parent().unwrap_or(&path).to_owned());
            file(builder, &path, python)
        }
        Err(_) if host_list::is_host_list(source) => host_list::read(builder, source),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let hint = match similar_file(&path) {
                Some(name) => format!("did you mean `{}`?", path.with_file_name(name).display()),
                None => format!("if it is a host, add a comma: `-i {source},`"),
            };
            Err(Diagnostic::new(format!("there is no inventory file or folder `{source}`"))
                .hint(hint))
        }
        Err(error) => Err(decode::unreadable(&error, &Place::file(&path))),
    }
}

pub fn similar_file(path: &Path) -> Option<String> {
    let entries = Path::new(".").join(path).parent()?.read_dir().ok()?.flatten();
    let names: Vec<String> = entries.filter_map(|it| it.file_name().into_string().ok()).collect();
    plan_core::text::closest(path.file_name()?.to_str()?, names.iter().map(String::as_str))
        .map(String::from)
}

fn file(builder: &mut Builder, path: &Path, run: &mut PythonReader) -> Result<(), Diagnostic> {
    let place = Place::file(path);
    builder.add_file(path.to_owned());
    let (content, extension) = (decode::file(path, &place)?, extension(path));
    match python::is_inventory(extension.as_deref(), &content) {
        true => run(builder, path, &content),
        false => text(builder, &content, extension.as_deref(), &place),
    }
}

fn text(
    builder: &mut Builder,
    text: &str,
    extension: Option<&str>,
    place: &Place,
) -> Result<(), Diagnostic> {
    let refuse = |message: &str, hint: String| Err(place.diagnostic(message).hint(hint));
    let blame = |error| blanks::blame(error, text);
    let is_script = text.starts_with("#!/") || text.starts_with("#! /");
    match extension {
        _ if is_vault(text) => refuse(
            "the inventory is encrypted with Ansible Vault, which plan does not decrypt",
            format!("pipe `ansible-vault view {place}` into `-i -`"),
        ),
        _ if is_script => refuse(
            "plan does not run inventory scripts",
            format!("pipe `{place} --list` into `-i -`"),
        ),
        Some("toml") => refuse(
            "TOML inventories are not supported",
            format!("pipe `ansible-inventory -i {place} --list` into `-i -`"),
        ),
        _ if is_ini(text, extension) => ini::read(builder, text, place).map_err(blame),
        _ => tree::read(builder, text, place).map_err(blame),
    }
}

/// The first line that says something decides, so that an odd extension does no harm.
pub fn is_ini(text: &str, extension: Option<&str>) -> bool {
    let mut lines = text.lines().map(str::trim);
    let Some(line) = lines.find(|line| !line.is_empty() && !line.starts_with('#')) else {
        return true;
    };
    let word = line.split_whitespace().next().unwrap_or_default();
    match extension {
        Some("json") => false,
        _ if line.starts_with(['[', ';']) => true,
        Some("yml" | "yaml") => false,
        _ => {
            let is_key = word.ends_with(':') && !address::is_ipv6(word);
            !(is_key || line.starts_with(['{', '%']) || word == "---" || word == "-")
        }
    }
}

/// The variables of `--data KEY=VALUE`.
pub fn command_line_data(arguments: &[String]) -> Result<Vars, Diagnostic> {
    let place = Place::named("--data");
    let mut vars = Vars::default();
    for argument in arguments {
        let pair = argument.split_once('=').filter(|(key, _)| !key.trim().is_empty());
        let (key, typed) = pair.ok_or_else(|| place.diagnostic("`--data` needs KEY=VALUE"))?;
        let key = key.trim();
        let value = match typed {
            _ if keys::is_password(key) => Value::from(typed),
            "true" | "True" => Value::Bool(true),
            "false" | "False" => Value::Bool(false),
            "null" => Value::Null,
            _ => vars::number(typed)
                .or_else(|| json_value(key, typed, &place))
                .unwrap_or_else(|| vars::text_or_template(typed.to_owned())),
        };
        // Of two names for one setting the later wins, so a repeated key moves to the end.
        vars.shift_remove(key);
        vars.insert(key.to_owned(), Setting::new(value, &place));
    }
    Ok(vars)
}

/// A list, a map or quoted text, if that is what was typed.
fn json_value(key: &str, typed: &str, place: &Place) -> Option<Value> {
    let ends = [('[', ']'), ('{', '}'), ('"', '"')];
    let enclosed =
        ends.iter().any(|&(open, close)| typed.starts_with(open) && typed.ends_with(close));
    if !enclosed || typed.starts_with("{%") {
        return None;
    }
    Some(yaml::parse(typed, place, &mut Vec::new()).ok()??.value(key))
}

pub fn is_vault(text: &str) -> bool {
    text.trim_start().starts_with("$ANSIBLE_VAULT;")
}

/// In lower case.
pub fn extension(path: &Path) -> Option<String> {
    Some(path.extension()?.to_string_lossy().to_ascii_lowercase())
}

/// The real path where there is one, and else an absolute one.
pub fn canonical(path: &Path) -> PathBuf {
    let path = Path::new(".").join(path);
    path.canonicalize().or_else(|_| std::path::absolute(&path)).unwrap_or(path)
}

pub fn expand_home(path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest.trim_start_matches('/')),
        _ => PathBuf::from(path),
    }
}
