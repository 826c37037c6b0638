//! `plan operations`.

use plan_core::Result;
use plan_ops::Options;
use plan_ops::registry::{self, FACTS, OPERATIONS};
use plan_ops::schema::{Capability, Field, Fields, Shape};

use crate::args::OperationsArgs;
use crate::exit::Exit;
use crate::terminal;

pub fn run(args: &OperationsArgs) -> Result<Exit> {
    let text = match args.name.as_deref() {
        None => listing(""),
        Some(family)
            if let list = listing(&format!("{family}."))
                && !list.is_empty() =>
        {
            list
        }
        Some("options") => describe("Options", Options::SHAPE),
        Some(name) => {
            let operation = registry::find_operation(name).map(|entry| describe(name, entry.shape));
            let fact = registry::find_fact(name)
                .map(|entry| describe(&format!("{name} (a fact: {})", entry.output), entry.shape));
            match (operation, fact) {
                (Ok(operation), Ok(fact)) => format!("{operation}\n{fact}"),
                (operation, fact) => fact.or(operation)?,
            }
        }
    };
    terminal::stdout(&text).map(|()| Exit::Done)
}

/// Empty where no name starts so.
fn listing(start: &str) -> String {
    let line = |name: &str, shape: &Shape| name.starts_with(start).then(|| summary(name, shape));
    let operations: String = OPERATIONS.iter().filter_map(|it| line(it.name, it.shape)).collect();
    let facts: String = FACTS.iter().filter_map(|it| line(it.name, it.shape)).collect();
    let parts = [("Operations", operations), ("Facts", facts)];
    let parts = parts.iter().filter(|(_, lines)| !lines.is_empty());
    match parts.map(|(title, lines)| format!("{title}:\n{lines}\n")).collect::<String>() {
        nothing if nothing.is_empty() => nothing,
        lists => {
            lists
                + "`plan operations NAME` describes one, and `plan operations options` what every step takes.\n"
        }
    }
}

fn summary(name: &str, shape: &Shape) -> String {
    format!("  {name:<30}{}\n", shape.doc.lines().next().unwrap_or_default())
}

fn unindented(doc: &str) -> String {
    doc.lines().map(|line| format!("{}\n", line.strip_prefix(' ').unwrap_or(line))).collect()
}

fn describe(title: &str, shape: &Shape) -> String {
    let field = |field: &Field| {
        let default = field.default_text().map(|text| format!(" = {text}")).unwrap_or_default();
        let required = if field.default.is_none() { ", required" } else { "" };
        let doc: String = field.doc.lines().map(|line| format!("     {line}\n")).collect();
        let grant = field.capability.and_then(Capability::grant);
        let grant =
            grant.map(|grant| format!("     A module needs: {grant}\n")).unwrap_or_default();
        format!("  {}: {}{default}{required}\n{doc}{grant}", field.name, field.described_type())
    };
    let fields: String = shape.fields.iter().map(field).collect();
    format!("{title}\n\n{}\n{fields}", unindented(shape.doc))
}
