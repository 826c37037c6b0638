//! Evaluates one piece of text that holds `{{ references }}`.

use std::sync::{Arc, LazyLock};
use std::thread;

use minijinja::value::Value as Jinja;
use minijinja::{Environment, Error, ErrorKind};
use plan_core::{Value, text};
use plan_data::jinja::{self, Dialect, sole_expression};
use plan_data::{Place, scalars};

use super::scope::Evaluation;
use super::{HostView, Resolver};
use crate::{keys, limits};

const NOT_A_TEMPLATE: &str = "is not a valid template; mark it `!unsafe` if it is plain text";

static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
    let mut environment = jinja::environment(Dialect::Ansible, limits::TEMPLATE_STEPS);
    // Debug information is a copy of the variables, made for every error.
    environment.set_debug(false);
    // Enough for loops within loops, and too little for a macro to exhaust the stack.
    environment.set_recursion_limit(12);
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
    let work = || run(resolver, source, evaluation.scope(view));
    let is_heavy = source.len() > LONG_TEMPLATE || resolver.state().depth == LONG_CHAIN;
    let result = if is_heavy { on_large_stack(work) } else { work() };
    let trouble = evaluation.trouble();
    let fault = match (result, trouble.unavailable) {
        // The first cause is passed on as it is, however long the chain that leads to it.
        (_, Some(cause)) => return scalars::unavailable(cause),
        (Ok(value), None) => return value,
        // Whatever is said of a password with stray braces would quote a part of it.
        (Err(_), None) if keys::is_password(key) && sole_expression(source).is_none() => {
            NOT_A_TEMPLATE.to_owned()
        }
        (Err(error), None) => explain(&error, trouble.undefined, view),
    };
    scalars::unavailable(format!("`{key}` ({place}) {fault}"))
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

fn run(resolver: &Resolver, source: &str, scope: Jinja) -> Result<Value, Error> {
    if source.len() > limits::TEMPLATE_BYTES {
        let detail = format!("it is longer than {}", text::size(limits::TEMPLATE_BYTES as u64));
        return Err(Error::new(ErrorKind::InvalidOperation, detail));
    }
    jinja::evaluate(&ENVIRONMENT, source, scope, &|bytes| spend(resolver, bytes))
}

fn spend(resolver: &Resolver, bytes: usize) -> Result<(), Error> {
    let spent = &mut resolver.state().expanded_bytes;
    *spent = spent.saturating_add(bytes);
    if *spent > limits::EXPANDED_BYTES { Err(ErrorKind::WriteFailure.into()) } else { Ok(()) }
}
