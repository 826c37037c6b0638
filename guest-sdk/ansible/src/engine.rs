//! The calls to `plan`, and values on their way there and back.

use minijinja::Value;
use plan_sdk::Value as Wire;
pub use plan_sdk::private::Level;
use plan_sdk::private::bindings::plan::guest::types::Frame;
use plan_sdk::private::bindings::plan::guest::{
    blocks, facts, inventory, invocation, operations, runtime,
};
use plan_sdk::private::{from_tree, into_tree};

use crate::stop::{Place, Problem, Result, Stop};
use crate::template::secrets;
use crate::{project, vars};

/// Names a step or a block that has been emitted.
pub type Handle = u32;
pub type Fields = Vec<(String, Wire)>;

fn frames(path: &[Place]) -> Vec<Frame> {
    let frame =
        |it: &Place| Frame { file: project::shown(&it.file).to_owned(), line: it.line, column: 0 };
    path.iter().map(frame).collect()
}

pub fn from_wire(wire: Wire) -> Value {
    match wire {
        Wire::Bool(value) => value.into(),
        Wire::Int(value) => value.into(),
        Wire::Float(value) => value.into(),
        Wire::Text(text) => text.into(),
        Wire::Bytes(bytes) => String::from_utf8_lossy(&bytes).into(),
        Wire::List(items) => items.into_iter().map(from_wire).collect(),
        Wire::Map(entries) => entries.into_iter().map(|(key, it)| (key, from_wire(it))).collect(),
        _ => ().into(),
    }
}

fn tree(fields: Fields) -> Result<Vec<plan_sdk::private::bindings::plan::guest::types::Node>> {
    secrets::refer(Wire::Map(fields)).map(into_tree)
}

pub fn emit(kind: &str, arguments: Fields, options: Fields, path: &[Place]) -> Result<Handle> {
    Ok(operations::emit(kind, &tree(arguments)?, &tree(options)?, &frames(path)))
}

pub fn section(name: &str, path: &[Place]) {
    operations::section(name, &frames(path));
}

/// Gives whether its code is to run now.
pub fn enter(kind: &str, options: Fields, path: &[Place]) -> (Handle, bool) {
    blocks::enter(kind, &into_tree(Wire::Map(options)), &frames(path))
}

pub fn leave(path: &[Place]) {
    blocks::leave(&frames(path));
}

pub fn output(step: Handle, part: &str) -> Wire {
    from_tree(blocks::output(step, part, &[])).unwrap_or_default()
}

/// The facts of one host, as one task sees them.
#[derive(Clone, Debug, Default)]
pub struct Host {
    pub options: Fields,
    pub path: Vec<Place>,
}

impl Host {
    /// As it is at this point of the playbook. [`Stop::Unknown`] if only the apply can tell.
    pub fn fact(&self, name: &str, arguments: Wire) -> Result<Wire> {
        Ok(self.facts(vec![(name, arguments)])?.remove(0))
    }

    /// In one round trip.
    pub fn facts(&self, questions: Vec<(&str, Wire)>) -> Result<Vec<Wire>> {
        let answers = self.read(questions, "if_known")?;
        match answers.iter().any(|it| matches!(it, Wire::Tagged(tag, _) if tag == "unknown")) {
            true => Err(Stop::Unknown),
            false => Ok(answers),
        }
    }

    /// What a script of the interpreter's own prints. It must change nothing.
    pub fn look(&self, script: &str) -> Result<Printed> {
        self.fact("server.command", plan_sdk::map! { "command" => script }).map(Printed::from)
    }

    /// As [`Host::look`], whatever steps come before.
    pub fn look_before_run(&self, script: &str) -> Result<Printed> {
        let question = ("server.command", plan_sdk::map! { "command" => script });
        Ok(self.read(vec![question], "before_run")?.remove(0).into())
    }

    fn read(&self, questions: Vec<(&str, Wire)>, moment: &str) -> Result<Vec<Wire>> {
        let mut options = self.options.clone();
        options.extend((!vars::is_live()).then(|| (moment.to_owned(), true.into())));
        let request = |(name, arguments): (&str, Wire)| {
            plan_sdk::map! { "name" => name, "args" => arguments, "options" => Wire::Map(options.clone()) }
        };
        let requests = secrets::refer(questions.into_iter().map(request).collect())?;
        match from_tree(facts::read(&into_tree(requests), &frames(&self.path))) {
            Some(Wire::List(answers)) => Ok(answers),
            _ => unreachable!("facts come as a list"),
        }
    }
}

/// How a command ended.
#[derive(Clone, Debug, Default)]
pub struct Printed {
    pub status: i64,
    pub stdout: String,
    pub stderr: String,
}

pub fn text_of(wire: &Wire) -> String {
    match wire {
        Wire::Text(text) => text.clone(),
        Wire::Bytes(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        _ => String::new(),
    }
}

impl From<Wire> for Printed {
    fn from(output: Wire) -> Printed {
        let status = if let Wire::Int(status) = output["status"] { status } else { -1 };
        Printed { status, stdout: text_of(&output["stdout"]), stderr: text_of(&output["stderr"]) }
    }
}

impl Printed {
    /// In a `later` block. `None` if the step's command did not run.
    pub fn of(step: Handle) -> Option<Printed> {
        let Wire::Int(status) = output(step, "status") else { return None };
        let [stdout, stderr] = ["stdout", "stderr"].map(|part| text_of(&output(step, part)));
        Some(Printed { status, stdout, stderr })
    }
}

/// A question about the machine that `plan` runs on. What is refused fails the plan at its end.
pub fn ask_controller(kind: &str, subject: &str, at: Option<&Place>) -> Wire {
    let at = at.map(Place::to_string).unwrap_or_default();
    let question = plan_sdk::map! { "kind" => kind, "subject" => subject, "at" => at };
    match from_tree(invocation::ask(&into_tree(Wire::Tagged("controller".into(), question.into()))))
    {
        Some(Wire::Tagged(tag, stand_in)) if tag == "refused" => *stand_in,
        answer => answer.unwrap_or_default(),
    }
}

pub fn inventory_data(host: &str) -> Wire {
    from_tree(inventory::data(Some(host), None, &[])).unwrap_or_default()
}

pub fn groups_of(host: &str) -> Vec<String> {
    inventory::groups(Some(host), &[])
}

pub fn hosts_in(group: &str) -> Vec<String> {
    inventory::hosts(Some(group))
}

pub fn hosts_matching(pattern: &str) -> Vec<String> {
    let mut names = inventory::hosts(Some(&format!("\0{pattern}")));
    names.retain(|it| {
        !(project::SETTINGS.has_implicit_localhost && it == "localhost")
            || pattern.contains("localhost")
    });
    names
}

pub fn log(level: Level, message: &str, path: &[Place]) {
    runtime::log(level, &secrets::hide(message), &frames(path));
}

pub fn fail(Problem { message, hint, path, .. }: &Problem) -> ! {
    let hint = hint.as_ref().map(|hint| format!("\nhint: {hint}")).unwrap_or_default();
    runtime::fail(&secrets::hide(&format!("{message}{hint}")), &frames(path));
    unreachable!("`fail` does not return")
}
