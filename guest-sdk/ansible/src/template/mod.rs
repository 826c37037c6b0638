//! Jinja as Ansible has it, on the one set-up of `plan-data`.
//!
//! MiniJinja has no hooks for its operators. So each template is parsed, and written out again with
//! filters in their place, which follow Python and guard secrets.

mod files;
mod hooks;
mod literals;
pub mod lookups;
mod mutable;
mod results;
mod rewrite;
pub mod secrets;
pub mod trouble;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::LazyLock;

use minijinja::value::{Object, ObjectRepr, Value, ValueKind};
use minijinja::{Environment, Template};
use plan_data::jinja::{self, Dialect};

pub use self::files::{Syntax, render_file};
pub use self::lookups::{expand_home, start_time};
use self::rewrite::Kind;
use crate::stop::{Result, Stop};
use crate::vars::{Scope, raw};

/// Instructions, for one template.
const FUEL: u64 = 50_000_000;

static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = jinja::environment(Dialect::Ansible, FUEL);
    environment.set_debug(false);
    environment.set_recursion_limit(100);
    hooks::add(&mut environment);
    results::add(&mut environment);
    lookups::add(&mut environment);
    files::add(&mut environment);
    environment
});

thread_local! {
    /// What the innermost text that is being evaluated has put out so far.
    static PIECES: RefCell<Vec<Value>> = RefCell::default();
}

#[derive(Debug)]
struct Omit;

impl Object for Omit {
    fn repr(self: &std::sync::Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn render(self: &std::sync::Arc<Self>, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("<<Omit>>")
    }
}

pub fn omit() -> Value {
    static OMIT: LazyLock<Value> = LazyLock::new(|| Value::from_object(Omit));
    OMIT.clone()
}

pub fn is_omit(value: &Value) -> bool {
    value.downcast_object_ref::<Omit>().is_some()
}

/// Python's `str`.
pub fn to_text(value: &Value) -> Result<String> {
    match value.as_str() {
        Some(text) => Ok(text.to_owned()),
        None => trouble::watch(|| {
            jinja::to_text(&ENVIRONMENT.empty_state(), value).map_err(trouble::explain)
        }),
    }
}

fn is_name(text: &str) -> bool {
    let is_literal = matches!(text, "true" | "True" | "false" | "False" | "none" | "None");
    !is_literal && plan_core::shell::is_variable_name(text)
}

fn variable(name: &str, scope: &Scope) -> Result<Value> {
    scope.get(name)?.ok_or_else(|| {
        trouble::miss_variable(name, scope);
        trouble::undefined()
    })
}

fn compile(source: &str, kind: Kind) -> Result<Rc<Template<'static, 'static>>> {
    type Compiled = HashMap<String, Rc<Template<'static, 'static>>>;
    thread_local!(static COMPILED: RefCell<[Compiled; 2]> = RefCell::default());
    let index = usize::from(kind == Kind::Expression);
    if let Some(known) = COMPILED.with_borrow(|all| all[index].get(source).cloned()) {
        return Ok(known);
    }
    let broken = |error: minijinja::Error| {
        let source = plan_core::text::shorten(source.trim(), 200);
        Stop::failed(format!(
            "`{source}` is not valid Jinja: {}",
            error.detail().unwrap_or_default()
        ))
    };
    let rewritten = rewrite::rewrite(source, kind, &Syntax::default()).map_err(broken)?;
    let template = Rc::new(ENVIRONMENT.template_from_str(rewritten.leak()).map_err(broken)?);
    COMPILED.with_borrow_mut(|all| all[index].insert(source.to_owned(), template.clone()));
    Ok(template)
}

fn pieces(source: &str, kind: Kind, scope: &Scope) -> Result<Vec<Value>> {
    let (template, outer) = (compile(source, kind)?, PIECES.take());
    let rendered = trouble::watch(|| {
        template.render(Value::from_object(scope.clone())).map_err(trouble::explain)
    });
    let pieces = PIECES.replace(outer);
    rendered.map(|_| pieces)
}

/// Text with `{{ }}` in it. If it puts out one value, that keeps its type.
pub fn evaluate(source: &str, scope: &Scope) -> Result<Value> {
    let name = jinja::sole_expression(source).map(str::trim).filter(|it| is_name(it));
    if let Some(name) = name {
        return variable(name, scope);
    }
    let pieces = pieces(source, Kind::Text, scope)?;
    let text = match &pieces[..] {
        [] => return Ok(().into()),
        [only] if only.kind() != ValueKind::String => return Ok(only.clone()),
        _ => pieces
            .iter()
            .filter(|it| !it.is_none() && !is_omit(it))
            .map(|it| to_text(&raw::settle(it)?))
            .collect::<Result<String>>()?,
    };
    Ok(files::with_line_ends_of(source, text, "\n").into())
}

/// Text with no braces around it, as in `when`.
pub fn expression(source: &str, scope: &Scope) -> Result<Value> {
    match source.trim() {
        name if is_name(name) => variable(name, scope),
        source => Ok(pieces(source, Kind::Expression, scope)?.pop().unwrap_or_default()),
    }
}

/// A condition. Ansible also takes one with braces, whose text is then an expression.
pub fn holds(condition: &Value, scope: &Scope) -> Result<bool> {
    let value = match raw::source(condition).map(str::trim) {
        None => raw::bind(condition, scope)?,
        Some("") => return Ok(true),
        Some(source)
            if source.starts_with("{{")
                || raw::is_template(source) && compile(source, Kind::Expression).is_err() =>
        {
            let value = evaluate(source, scope)?;
            value
                .as_str()
                .filter(|it| !it.is_empty() && !secrets::is_in(it))
                .map_or(Ok(value.clone()), |it| expression(it, scope))?
        }
        Some(source) => expression(source, scope)?,
    };
    trouble::watch(|| Ok(value.is_true()))
}
