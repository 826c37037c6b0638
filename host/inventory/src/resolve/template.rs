//! Evaluates one piece of text that holds `{{ references }}`.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};
use std::{io, thread};

use minijinja::value::{Value as Jinja, ValueKind};
use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior};
use plan_core::{Value, text};

use super::scope::Evaluation;
use super::{HostView, Resolver, filters, print};
use crate::place::Place;
use crate::{keys, limits, vars};

const NOT_A_TEMPLATE: &str = "is not a valid template; mark it `!unsafe` if it is plain text";

static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
    let mut environment = Environment::new();
    // Debug information is a copy of the variables, made for every error.
    environment.set_debug(false);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_fuel(Some(limits::TEMPLATE_STEPS));
    // Enough for loops within loops, and too little for a macro to exhaust the stack.
    environment.set_recursion_limit(12);
    environment.set_trim_blocks(true);
    environment.set_keep_trailing_newline(true);
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment.set_formatter(|output, _, value| match value.kind() {
        ValueKind::None => Ok(()),
        _ => print::text(output, value),
    });
    filters::add_to(&mut environment);
    environment
});

/// The engine recurses for each operator and each reference. From these sizes on, that could
/// exhaust the caller's stack.
const LONG_TEMPLATE: usize = 512;
const LONG_CHAIN: usize = 5;

fn on_large_stack(work: impl FnOnce() -> Result<Value, Error> + Send) -> Result<Value, Error> {
    let failed = || Error::new(ErrorKind::InvalidOperation, "its thread failed");
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(256 << 20).spawn_scoped(scope, work);
        thread.map_err(|_| failed())?.join().map_err(|_| failed())?
    })
}

pub fn is_global(name: &str) -> bool {
    ENVIRONMENT.globals().any(|(global, _)| global == name)
}

/// `key` and `place` are those of the variable that holds the text.
pub fn evaluate(
    resolver: &Arc<Resolver>,
    view: &Arc<HostView>,
    source: &str,
    key: &str,
    place: &Place,
) -> Value {
    let evaluation = Evaluation::new(resolver);
    let work = || run(resolver, &literal_backslashes(source), evaluation.scope(view));
    let is_heavy = source.len() > LONG_TEMPLATE || resolver.state().depth == LONG_CHAIN;
    let result = if is_heavy { on_large_stack(work) } else { work() };
    let trouble = evaluation.trouble();
    let fault = match (result, trouble.unavailable) {
        // The first cause is passed on as it is, however long the chain that leads to it.
        (_, Some(cause)) => return vars::unavailable(cause),
        (Ok(value), None) => return value,
        // Whatever is said of a password with stray braces would quote a part of it.
        (Err(_), None) if keys::is_password(key) && sole_expression(source).is_none() => {
            NOT_A_TEMPLATE.to_owned()
        }
        (Err(error), None) => explain(&error, trouble.undefined, view),
    };
    vars::unavailable(format!("`{key}` ({place}) {fault}"))
}

fn explain(error: &Error, undefined: Option<String>, view: &HostView) -> String {
    match (error.kind(), undefined) {
        (ErrorKind::SyntaxError | ErrorKind::BadEscape, _) => NOT_A_TEMPLATE.to_owned(),
        (ErrorKind::UndefinedError, Some(name)) => {
            let near = text::closest(&name, view.stack.merged().into_keys());
            let near =
                near.filter(|near| *near != name).map(|it| format!("; did you mean `{it}`?"));
            format!("refers to `{name}`, which is not defined{}", near.unwrap_or_default())
        }
        (ErrorKind::UndefinedError, None) => "refers to something that is not defined".to_owned(),
        (ErrorKind::OutOfFuel, _) => format!("takes more than {} steps", limits::TEMPLATE_STEPS),
        (ErrorKind::WriteFailure, _) => {
            let limit = text::size(limits::EXPANDED_BYTES as u64);
            format!("makes this host's references expand to more than {limit}")
        }
        (kind, _) => {
            format!("cannot be evaluated: {}", error.detail().unwrap_or(&kind.to_string()))
        }
    }
}

/// Text that is one expression and nothing else keeps the expression's type.
fn run(resolver: &Resolver, source: &str, scope: Jinja) -> Result<Value, Error> {
    if source.len() > limits::TEMPLATE_BYTES {
        let detail = format!("it is longer than {}", text::size(limits::TEMPLATE_BYTES as u64));
        return Err(Error::new(ErrorKind::InvalidOperation, detail));
    }
    // Not `compile_expression`, which panics on a stray `}}`.
    let assignment = sole_expression(source).map(|inner| format!("{{% set __it = ({inner}) %}}"));
    if let Some(Ok(template)) = assignment.as_ref().map(|text| ENVIRONMENT.template_from_str(text))
    {
        let value = template.render_captured(scope)?.state().lookup("__it");
        return convert(resolver, &value.unwrap_or_default(), 0);
    }
    let mut output = Output { resolver, bytes: Vec::new() };
    ENVIRONMENT.template_from_str(source)?.render_captured_to(scope, &mut output)?;
    Ok(Value::text_or_bytes(output.bytes))
}

fn sole_expression(source: &str) -> Option<&str> {
    let inner = source.strip_prefix("{{")?.strip_suffix("}}")?;
    let inner = inner.strip_prefix('-').unwrap_or(inner);
    Some(inner.strip_suffix('-').unwrap_or(inner)).filter(|inner| !inner.trim().is_empty())
}

/// In Ansible a backslash between `{{` and `}}` stands for itself, as `'\1'` relies on.
fn literal_backslashes(source: &str) -> Cow<'_, str> {
    if !source.contains('\\') {
        return Cow::Borrowed(source);
    }
    let escape = |piece: &str| match piece.split_once("{{") {
        Some((text, code)) => format!("{text}{{{{{}", code.replace('\\', r"\\")),
        None => piece.to_owned(),
    };
    source.split_inclusive("}}").map(escape).collect()
}

fn spend(resolver: &Resolver, bytes: usize) -> Result<(), Error> {
    let spent = &mut resolver.state().expanded_bytes;
    *spent = spent.saturating_add(bytes);
    if *spent > limits::EXPANDED_BYTES { Err(ErrorKind::WriteFailure.into()) } else { Ok(()) }
}

struct Output<'a> {
    resolver: &'a Resolver,
    bytes: Vec<u8>,
}

impl io::Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        spend(self.resolver, bytes.len()).map_err(io::Error::other)?;
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn convert(resolver: &Resolver, value: &Jinja, depth: usize) -> Result<Value, Error> {
    if depth > limits::NESTING {
        return Err(print::too_deep());
    }
    spend(resolver, size_of::<(String, Value)>() + value.as_str().map_or(0, str::len))?;
    let inner = |item: &Jinja| convert(resolver, item, depth + 1);
    Ok(match value.kind() {
        ValueKind::Undefined => return Err(ErrorKind::UndefinedError.into()),
        ValueKind::None => Value::Null,
        ValueKind::Bool => Value::Bool(value.is_true()),
        ValueKind::Number if value.is_integer() => {
            value.as_i64().map_or_else(|| value.to_string().into(), Value::Int)
        }
        ValueKind::Number => Value::Float(f64::try_from(value.clone())?),
        ValueKind::String => Value::Text(value.to_string()),
        ValueKind::Bytes => Value::Bytes(value.as_bytes().unwrap_or_default().to_vec()),
        ValueKind::Seq | ValueKind::Iterable => {
            Value::List(value.try_iter()?.map(|item| inner(&item)).collect::<Result<_, _>>()?)
        }
        ValueKind::Map => {
            // Keys such as 1 and "1" become one.
            let mut map = indexmap::IndexMap::new();
            for key in value.try_iter()? {
                let name = key.to_string();
                spend(resolver, name.len())?;
                map.insert(name, inner(&value.get_item(&key)?)?);
            }
            Value::Map(map.into_iter().collect())
        }
        _ => return Err(Error::new(ErrorKind::InvalidOperation, "the result is not data")),
    })
}
