//! The lookups, filters and tests that reach the controller, as far as `plan.toml` grants.

use std::sync::LazyLock;

use minijinja::value::{Kwargs, Rest};
use minijinja::{Environment, State, Value};
use plan_core::shell::quote;
use plan_data::yaml;
use plan_sdk::Value as Wire;

use super::{Lookup, scope_of};
use crate::engine::{self, Printed, text_of};
use crate::playbook::document::{Document, VAULT_HEADER};
use crate::project::{self, SETTINGS};
use crate::run;
use crate::stop::{Result, Stop};
use crate::template::{ENVIRONMENT, Syntax, render_file, secrets, to_text, trouble};
use crate::vars;

/// One that is set and not granted has no value.
static VARIABLES: LazyLock<Wire> = LazyLock::new(|| ask("environment", ""));

fn ask(kind: &str, subject: &str) -> Wire {
    engine::ask_controller(kind, subject, run::current_place().as_ref())
}

pub fn expand_home(path: &str) -> String {
    match path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
        Some(rest) => text_of(&VARIABLES["HOME"]) + rest,
        None => path.to_owned(),
    }
}

/// When the run started, in UTC.
pub fn start_time(format: &str) -> Result<String> {
    let time = jiff::Timestamp::from_nanosecond(
        plan_sdk::private::bindings::plan::guest::runtime::now().into(),
    );
    let text = time
        .and_then(|it| jiff::fmt::strtime::format(format, &it.to_zoned(jiff::tz::TimeZone::UTC)));
    text.map_err(|error| Stop::failed(format!("`{format}` is no format for a time: {error}")))
}

pub fn env(lookup: &Lookup) -> Result<Vec<Value>> {
    let value = |name: String| match VARIABLES.get(&name) {
        Some(Wire::Null) => text_of(&ask("variable", &name)).into(),
        Some(value) => text_of(value).into(),
        None => lookup.options.get("default").cloned().unwrap_or("".into()),
    };
    Ok(lookup.texts()?.into_iter().map(value).collect())
}

fn contents(path: &str, trims_start: bool, trims_end: bool) -> Result<Value> {
    let text = project::read_text(path)?;
    if text.starts_with(VAULT_HEADER) {
        let whole = secrets::named(&yaml::vault::name(project::shown(path), ""));
        let trimmed = || {
            secrets::filter(&ENVIRONMENT.empty_state(), &whole, "trim", &[])
                .map_err(trouble::explain)
        };
        return if trims_end { trimmed() } else { Ok(whole.clone()) };
    }
    let text = if trims_start { text.trim_start() } else { &text };
    Ok(if trims_end { text.trim_end() } else { text }.into())
}

pub fn file(lookup: &Lookup) -> Result<Vec<Value>> {
    let trims_end = lookup.is("rstrip", lookup.name == "file");
    lookup
        .texts()?
        .iter()
        .map(|name| {
            contents(&lookup.scope.find("files", name)?, lookup.is("lstrip", false), trims_end)
        })
        .collect()
}

pub fn fileglob(lookup: &Lookup) -> Result<Vec<Value>> {
    let mut found = Vec::new();
    for term in lookup.texts()? {
        let (folder, pattern) = term.rsplit_once('/').unwrap_or((".", &term));
        let glob = globset::Glob::new(pattern)
            .map_err(|error| Stop::failed(error.to_string()))?
            .compile_matcher();
        let matching = |folder: String| {
            let names = project::entries(&folder).unwrap_or_default();
            let names = names.iter().filter(|name| {
                glob.is_match(name) && (pattern.starts_with('.') || !name.starts_with('.'))
            });
            Vec::from_iter(
                names.map(|name| project::join(&folder, name)).filter(|it| !project::is_folder(it)),
            )
        };
        let folder = expand_home(folder);
        let bases = lookup
            .scope
            .search_path
            .iter()
            .flat_map(|base| [project::join(base, "files"), base.clone()]);
        let mut matches = bases.map(|base| matching(project::join(&base, &folder)));
        match matches.find(|it| !it.is_empty()) {
            Some(paths) => found.extend(paths.into_iter().map(Value::from)),
            // A folder that may not be read must not pass for an empty one.
            None if let Err(refusal @ Stop::Invalid(_)) = lookup.scope.find("files", &folder) => {
                return Err(refusal);
            }
            None => {}
        }
    }
    Ok(found)
}

pub fn first_found(lookup: &Lookup) -> Result<Vec<Value>> {
    let texts = |value: Option<Value>, separators: &[char]| -> Result<Vec<String>> {
        let items = value.iter().flat_map(vars::one_or_many).filter(|it| !it.is_undefined());
        let texts = items.map(|it| to_text(&it)).collect::<Result<Vec<_>>>()?;
        Ok(texts.iter().flat_map(|it| it.split(separators)).map(str::to_owned).collect())
    };
    let terms = super::lists::flattened(&lookup.terms, usize::MAX);
    let (mut skips, no_term) = (lookup.is("skip", false), [vars::map(lookup.options.clone())]);
    for term in if terms.is_empty() { &no_term[..] } else { &terms } {
        let option = |key: &str| {
            term.get_attr(key)
                .ok()
                .filter(|it| !it.is_undefined())
                .or(lookup.options.get(key).cloned())
        };
        let files = texts(
            if vars::is_map(term) { option("files") } else { Some(term.clone()) },
            &[',', ';'],
        )?;
        let folders = Some(texts(option("paths"), &[',', ';', ':'])?)
            .filter(|it| !it.is_empty())
            .unwrap_or(vec![".".to_owned()]);
        let names = folders.iter().flat_map(|folder| {
            files.iter().map(move |it| {
                if it.starts_with(['/', '~']) { it.clone() } else { format!("{folder}/{it}") }
            })
        });
        if let Some(path) =
            Vec::from_iter(names).iter().find_map(|name| lookup.scope.search(lookup.folder, name))
        {
            return Ok(vec![path.into()]);
        }
        skips |= option("skip").is_some_and(|it| it.is_true());
    }
    if skips { Ok(Vec::new()) } else { Err(Stop::failed("`first_found` found none of its files")) }
}

pub fn template(lookup: &Lookup) -> Result<Vec<Value>> {
    let (mut syntax, mut scope) = (Syntax::default(), lookup.scope.clone());
    for (key, value) in &lookup.options {
        match key.as_str() {
            "template_vars" => scope = scope.with_own(vars::entries(value)),
            "convert_data" => {}
            _ => syntax.set(key, &value.to_string())?,
        }
    }
    lookup
        .texts()?
        .iter()
        .map(|name| Ok(render_file(&scope.find("templates", name)?, &scope, &syntax, None)?.into()))
        .collect()
}

/// A playbook can write no file and has no randomness, so this only reads a password that is there.
pub fn password(lookup: &Lookup) -> Result<Vec<Value>> {
    let read = |term: &String| match lookup
        .scope
        .search("files", term.split(' ').next().unwrap_or_default())
    {
        Some(path) if !term.contains("encrypt=") => {
            let whole = contents(&path, false, true)?;
            Ok(whole
                .as_str()
                .and_then(|it| it.rsplit_once(" salt="))
                .map_or(whole.clone(), |it| it.0.into()))
        }
        _ => {
            Err(Stop::unsupported("the lookup `password`, where it would make or hash a password")
                .hint("put the password in the file, or in a vault"))
        }
    };
    lookup.texts()?.iter().map(read).collect()
}

fn run_command(command: &str) -> Result<String> {
    // The time of a release needs no program, and a rerun must get the same one.
    if let Some([program, "-u" | "--utc", format]) = shlex::split(command)
        .as_ref()
        .map(|it| Vec::from_iter(it.iter().map(String::as_str)))
        .as_deref()
        && let ("date", Some(format)) = (*program, format.strip_prefix('+'))
    {
        return start_time(format);
    }
    match ask("command", command) {
        Wire::Text(stand_in) => Ok(stand_in),
        answer => match Printed::from(answer) {
            Printed { status: 0, stdout, .. } => Ok(stdout),
            Printed { status, stderr, .. } => {
                Err(Stop::failed(format!("`{command}` exited with {status}\n{stderr}")))
            }
        },
    }
}

fn split(text: String, into_lines: bool) -> Vec<Value> {
    if into_lines { text.lines().map(Value::from).collect() } else { vec![text.into()] }
}

pub fn pipe(lookup: &Lookup) -> Result<Vec<Value>> {
    let outputs = lookup.texts()?.iter().map(|it| run_command(it)).collect::<Result<Vec<_>>>()?;
    Ok(outputs
        .iter()
        .flat_map(|it| split(it.trim_end().to_owned(), lookup.name == "lines"))
        .collect())
}

pub fn url(lookup: &Lookup) -> Result<Vec<Value>> {
    let bodies = lookup
        .texts()?
        .iter()
        .map(|url| run_command(&format!("curl -fsSL -- {}", quote(url))))
        .collect::<Result<Vec<_>>>()?;
    Ok(bodies.into_iter().flat_map(|it| split(it, lookup.is("split_lines", true))).collect())
}

/// A collection whose modules are translated counts as new enough for anything.
pub fn collection_version(lookup: &Lookup) -> Result<Vec<Value>> {
    let installed = |name: &str| {
        let manifests = SETTINGS
            .collections_path
            .iter()
            .map(|it| format!("{it}/ansible_collections/{}/MANIFEST.json", name.replace('.', "/")));
        let document =
            manifests.filter(|it| project::exists(it)).find_map(|it| Document::read(&it).ok())?;
        document.root.as_ref()?.get("collection_info")?.get("version")?.text().map(Value::from)
    };
    let version = |name: &String| match crate::modules::COLLECTIONS.contains(&name.as_str()) {
        true => "99.0.0".into(),
        false => {
            installed(name).or(lookup.options.get("result_not_found").cloned()).unwrap_or(().into())
        }
    };
    Ok(lookup.texts()?.iter().map(version).collect())
}

pub fn add(environment: &mut Environment<'static>) {
    let absolute = |path: &str| project::join(&SETTINGS.root, path);
    environment.add_filter("expanduser", |path: &str| expand_home(path));
    environment.add_filter("realpath", move |path: &str| absolute(path));
    type Test = fn(&str) -> bool;
    let tests: [(&str, Test); 3] = [
        ("exists link_exists", project::exists),
        ("directory is_dir", project::is_folder),
        ("file is_file", |path| project::exists(path) && !project::is_folder(path)),
    ];
    for (name, test) in
        tests.into_iter().flat_map(|(names, test)| names.split(' ').map(move |it| (it, test)))
    {
        environment.add_test(name, move |state: &State, path: &str| {
            match scope_of(state).find(".", &absolute(path)) {
                Err(refusal @ Stop::Invalid(_)) => Err(trouble::raise(refusal)),
                _ => Ok(test(&absolute(path))),
            }
        });
    }
    environment.add_function("undef", |Rest(_): Rest<Value>| {
        trouble::value_of(Err(Stop::undefined("a variable that must be set is not")))
    });
    environment.add_function("now", |options: Kwargs| {
        let format = options.get::<Option<&str>>("fmt")?.unwrap_or("%F %T.%6f");
        start_time(format).map_err(trouble::raise)
    });
}
