//! `plan operations`.

use plan_core::Diagnostic;
use plan_ops::Options;
use plan_ops::catalogue::{self, FACTS, OPERATIONS};
use plan_ops::schema::{Capability, Field, Fields, Shape};

use crate::args::OperationsArgs;
use crate::{Exit, terminal};

pub fn run(args: &OperationsArgs) -> Result<Exit, Diagnostic> {
    let text = match args.name.as_deref() {
        None => {
            let operations: String =
                OPERATIONS.iter().map(|entry| summary(entry.kind, entry.shape)).collect();
            let facts: String =
                FACTS.iter().map(|entry| summary(entry.name, entry.shape)).collect();
            format!(
                "Operations:\n{operations}\nFacts:\n{facts}\n`plan operations NAME` describes one, and `plan operations options` what every step takes.\n"
            )
        }
        Some("options") => describe("Options", Options::SHAPE),
        Some(name) => {
            let operation =
                catalogue::find_operation(name).map(|entry| describe(name, entry.shape));
            let fact = catalogue::find_fact(name)
                .map(|entry| describe(&format!("{name} (a fact: {})", entry.output), entry.shape));
            match (operation, fact) {
                (Ok(operation), Ok(fact)) => format!("{operation}\n{fact}"),
                (operation, fact) => fact.or(operation)?,
            }
        }
    };
    terminal::stdout(&text).map(|()| Exit::Done)
}

fn summary(name: &str, shape: &Shape) -> String {
    format!("  {name:<30}{}\n", shape.doc.lines().next().unwrap_or_default())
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
    format!("{title}\n\n{}\n{}", shape.doc, shape.fields.iter().map(field).collect::<String>())
}
