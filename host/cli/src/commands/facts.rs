//! `plan facts`.

use plan_core::text::printable;
use plan_core::{Diagnostic, Map, Result, Value};
use plan_engine::FactRequest;
use plan_ops::registry::{self, FACTS, FactEntry};
use plan_ops::schema::Type;

use super::planning::{Run, select};
use crate::args::FactsArgs;
use crate::exit::Exit;
use crate::render::{diagnostics, json};
use crate::terminal;

struct Wanted {
    entry: &'static FactEntry,
    /// As it was typed, which keys it in the output.
    title: String,
    args: Map,
}

pub async fn run(args: FactsArgs) -> Result<Exit> {
    let wanted = if args.facts.is_empty() { usual() } else { parse(&args.facts)? };
    let decode =
        |fact: &Wanted| registry::decode_fact(fact.entry.name, fact.args.clone(), Map::new());
    let facts = wanted.iter().map(decode).collect::<Result<Vec<_>>>()?;
    let (inventory, selection) = select(&args.hosts)?;
    let run = Run::start(&args.connecting, &inventory, &selection)?;
    let connector = run.connector.clone();
    let request = FactRequest { inventory: &inventory, facts: &facts, connector, sudo: args.sudo };
    let Some(read) = run.signals.unless_stopped(request.read(&selection)).await else {
        return Ok(Exit::Failed);
    };
    let mut hosts: Vec<(&str, Map)> = Vec::new();
    let mut failures: Vec<(Diagnostic, &str)> = Vec::new();
    for (name, results) in selection.iter().map(|&id| inventory.name(id)).zip(read) {
        let mut values = Map::new();
        match results {
            Err(error) => failures.push((error, name)),
            Ok(results) => {
                for (fact, result) in wanted.iter().zip(results) {
                    match result {
                        Ok(value) => values.insert(&fact.title, value),
                        Err(error) => failures.push((error.context(&fact.title), name)),
                    }
                }
                hosts.push((name, values));
            }
        }
    }
    terminal::stdout(&if args.json { as_json(hosts, &failures) } else { as_text(&hosts) })?;
    terminal::stderr(&diagnostics::errors(&failures, false));
    run.report();
    Ok(if failures.is_empty() { Exit::Done } else { Exit::Failed })
}

/// The facts about the machine itself that need no argument.
fn usual() -> Vec<Wanted> {
    let is_usual = |entry: &&FactEntry| {
        ["server.", "hardware."].iter().any(|family| entry.name.starts_with(family))
            && entry.shape.fields.iter().all(|field| field.default.is_some())
    };
    let wanted = |entry: &'static FactEntry| Wanted {
        entry,
        title: entry.name.to_owned(),
        args: Map::new(),
    };
    FACTS.iter().filter(is_usual).map(wanted).collect()
}

fn parse(words: &[String]) -> Result<Vec<Wanted>> {
    let mut wanted: Vec<Wanted> = Vec::new();
    for word in words {
        let Some((key, text)) = word.split_once('=') else {
            let entry = registry::find_fact(word).map_err(|it| as_argument(it, word, &wanted))?;
            wanted.push(Wanted { entry, title: word.clone(), args: Map::new() });
            continue;
        };
        let fact = wanted
            .last_mut()
            .ok_or_else(|| Diagnostic::new(format!("`{word}` must follow the name of a fact")))?;
        let field = fact.entry.shape.fields.iter().find(|field| field.name == key);
        let typed = match field.map(|field| field.described_type()) {
            Some(Type::Bool) => text.parse().ok().map(Value::Bool),
            Some(Type::Int) => text.parse().ok().map(Value::Int),
            _ => None,
        };
        fact.args.insert(key, typed.unwrap_or_else(|| text.into()));
        fact.title += &format!(" {word}");
    }
    Ok(wanted)
}

/// A word that is no fact may be the value that the fact before it lacks.
fn as_argument(error: Diagnostic, word: &str, earlier: &[Wanted]) -> Diagnostic {
    let lacking = earlier.last().and_then(|fact| {
        let mut required = fact.entry.shape.fields.iter().filter(|field| field.default.is_none());
        required.find(|field| fact.args.get(field.name).is_none())
    });
    lacking.iter().fold(error, |error, field| error.hint(format!("write `{}={word}`", field.name)))
}

fn as_json(hosts: Vec<(&str, Map)>, failures: &[(Diagnostic, &str)]) -> String {
    let hosts: Map = hosts.into_iter().map(|(name, facts)| (name, facts.into())).collect();
    let document = Map::new()
        .with("format", 1)
        .with("hosts", hosts)
        .with("failures", json::failures(failures));
    json::document(&document.into(), 3)
}

fn as_text(hosts: &[(&str, Map)]) -> String {
    let mut text = String::new();
    for (name, facts) in hosts {
        text += &format!("{}\n", printable(name));
        for (title, value) in facts.iter() {
            text += &format!("  {}: {}\n", printable(title), json::compact(value));
        }
    }
    text
}
