//! Tasks and blocks.

use std::rc::Rc;
use std::sync::Arc;

use minijinja::Value;
use plan_data::words;
use plan_data::yaml::{Kind, Node, Pair};

use super::document::Document;
use super::keywords::{self, ADDED, INHERITED, Keywords, OF_TASKS, Test, is_among};
use crate::modules::short_name;
use crate::stop::{Place, Result};
use crate::vars::raw;

/// Holds what is not `key=value`.
pub const FREE_FORM: &str = "_raw_params";
const PARTS: &str = "block rescue always";

pub type Tasks = Arc<[Task]>;

#[derive(Debug)]
pub struct Task {
    pub place: Place,
    pub keywords: Keywords,
    pub body: Body,
}

#[derive(Debug)]
pub enum Body {
    Block { tasks: Tasks, rescue: Tasks, always: Tasks },
    Action(Action),
}

#[derive(Debug, Default)]
pub struct Action {
    /// Without its collection, if that is a usual one.
    pub module: String,
    /// Maps, or templates that give one. Later ones win.
    pub arguments: Vec<Value>,
    /// With the lookup of a `with_…`.
    pub items: Option<(Option<String>, Value)>,
    pub register: Option<String>,
    pub changed_when: Vec<Test>,
    pub failed_when: Vec<Test>,
    pub until: Vec<Test>,
}

pub fn read_file(path: &str) -> Result<Tasks> {
    let document = Document::read(path)?;
    read_all(&document, document.items("tasks")?)
}

/// Those under a key.
pub fn read_under(document: &Document, owner: &Node, key: &str) -> Result<Tasks> {
    owner
        .get(key)
        .map_or(Ok(Tasks::default()), |list| read_all(document, document.list(list, "tasks")?))
}

fn read_all(document: &Document, nodes: &[Rc<Node>]) -> Result<Tasks> {
    nodes.iter().filter(|node| !node.is_null()).map(|node| read(document, node)).collect()
}

fn read(document: &Document, node: &Node) -> Result<Task> {
    let pairs = node.entries().ok_or_else(|| document.invalid(node, "a task must be a map"))?;
    let is_block = pairs.iter().any(|it| is_among(&[PARTS], &it.key));
    let known: &[&str] = if is_block { &[INHERITED, ADDED] } else { &[INHERITED, ADDED, OF_TASKS] };
    let (keywords, others): (Vec<&Pair>, Vec<&Pair>) =
        pairs.iter().partition(|it| is_among(known, &it.key));
    let body = match others.iter().find(|it| is_block && !is_among(&[PARTS], &it.key)) {
        Some(pair) => return Err(keywords::unknown(document, pair, "a block", known)),
        None if is_block => {
            let part = |key| read_under(document, node, key);
            Body::Block { tasks: part("block")?, rescue: part("rescue")?, always: part("always")? }
        }
        None => Body::Action(read_action(document, node, &others)?),
    };
    let mut keywords = Keywords::read(document, keywords)?;
    if node.get("local_action").is_some() {
        keywords.values.insert("delegate_to".to_owned(), "localhost".into());
    }
    Ok(Task { place: document.place(node), keywords, body })
}

fn read_action(document: &Document, node: &Node, others: &[&Pair]) -> Result<Action> {
    let (loops, modules): (Vec<&Pair>, Vec<&Pair>) =
        others.iter().partition(|it| it.key.starts_with("with_"));
    let (module, given) = match (&modules[..], node.get("action").or(node.get("local_action"))) {
        ([pair], None) => {
            (pair.key.clone(), arguments(document, &pair.key, &pair.node, pair.node.text()))
        }
        ([], Some(action)) => named_action(document, action)?,
        ([], None) => return Err(document.invalid(node, "this task names no module")),
        _ => {
            let is_module = |pair: &&&Pair| crate::run::knows(short_name(&pair.key));
            let culprit = modules
                .iter()
                .find(|it| !is_module(it))
                .filter(|_| modules.iter().any(|it| is_module(&it)));
            return Err(match culprit {
                Some(pair) => {
                    keywords::unknown(document, pair, "a task", &[INHERITED, ADDED, OF_TASKS])
                }
                None => document.invalid(
                    node,
                    format!(
                        "this task names more than one module: {}",
                        Vec::from_iter(modules.iter().map(|it| &*it.key)).join(", ")
                    ),
                ),
            });
        }
    };
    let lookup = |pair: &&Pair| {
        (Some(short_name(&pair.key["with_".len()..]).to_owned()), document.value(&pair.node))
    };
    let plain = node.get("loop").filter(|it| !it.is_null()).map(|it| (None, document.value(it)));
    if loops.len() + usize::from(plain.is_some()) > 1 {
        return Err(document.invalid(node, "this task has more than one loop"));
    }
    let tests =
        |key| node.entry(key).map(|pair| keywords::tests(document, pair)).unwrap_or_default();
    let shared = node.get("args").filter(|it| !it.is_null()).map(|it| document.value(it));
    Ok(Action {
        module: short_name(&module).to_owned(),
        arguments: shared.into_iter().chain(given).collect(),
        items: loops.first().map(lookup).or(plain),
        register: node
            .get("register")
            .filter(|it| !it.is_null())
            .and_then(Node::text)
            .map(str::to_owned),
        changed_when: tests("changed_when"),
        failed_when: tests("failed_when"),
        until: tests("until"),
    })
}

/// `action: copy src=a dest=b`, or a map with a `module`.
fn named_action(document: &Document, action: &Node) -> Result<(String, Vec<Value>)> {
    let text = action.text().or_else(|| action.get("module")?.text());
    let text = text.ok_or_else(|| document.invalid(action, "this names no module"))?.trim();
    let end = if text.starts_with("{{") {
        text.find("}}").map(|at| at + 2)
    } else {
        text.find(char::is_whitespace)
    };
    let (module, rest) = text.split_at(end.unwrap_or(text.len()));
    let mut given = arguments(document, module, action, Some(rest));
    let others = action.entries().into_iter().flatten().filter(|it| it.key != "module");
    given.push(raw::map(others.map(|it| (it.key.clone(), document.value(&it.node))).collect()));
    Ok((module.to_owned(), given))
}

fn arguments(document: &Document, module: &str, node: &Node, text: Option<&str>) -> Vec<Value> {
    let Some(text) = text.filter(|_| !node.is_null()) else {
        return Vec::from_iter(
            matches!(node.kind, Kind::Map(_) | Kind::List(_)).then(|| document.value(node)),
        );
    };
    let is_command = matches!(short_name(module), "command" | "raw" | "script" | "shell");
    let (mut pairs, rest) = words::parse(text, is_command);
    pairs.extend((!rest.is_empty()).then(|| (FREE_FORM.to_owned(), rest)));
    let value = |text: &str| raw::text(text, Some(document.place(node)));
    vec![raw::map(pairs.into_iter().map(|(key, text)| (key, value(&text))).collect())]
}

impl Task {
    pub fn action(&self) -> Option<&Action> {
        if let Body::Action(action) = &self.body { Some(action) } else { None }
    }
}

impl Action {
    /// As it is written.
    pub fn argument(&self, names: &[&str]) -> Option<Value> {
        let all = self.arguments.iter().rev().flat_map(raw::entries);
        all.into_iter().find(|(key, _)| names.contains(&key.as_str())).map(|(_, value)| value)
    }
}
