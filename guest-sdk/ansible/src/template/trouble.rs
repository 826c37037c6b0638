//! Carries a [`Stop`] past the template engine, whose objects cannot fail and whose filters may
//! swallow an error.

use std::cell::RefCell;

use minijinja::{Error, ErrorKind, Value};

use super::secrets;
use crate::stop::{Result, Stop};
use crate::vars::Scope;

/// Why the last undefined value is one.
enum Miss {
    Variable(String, Scope),
    Other(Stop),
}

thread_local! {
    static TROUBLE: RefCell<Option<Stop>> = const { RefCell::new(None) };
    static MISS: RefCell<Option<Miss>> = const { RefCell::new(None) };
}

/// Whatever `code` gives, the first trouble that it met decides.
pub fn watch<T>(code: impl FnOnce() -> Result<T>) -> Result<T> {
    let outer = TROUBLE.take();
    let result = code();
    TROUBLE.replace(outer).map_or(result, Err)
}

/// For a filter or a function.
pub fn raise(stop: Stop) -> Error {
    if let Stop::Undefined(_) = stop {
        MISS.set(Some(Miss::Other(stop)));
        return ErrorKind::UndefinedError.into();
    }
    TROUBLE.with_borrow_mut(|first| _ = first.get_or_insert(stop));
    ErrorKind::InvalidOperation.into()
}

/// For an object's item.
pub fn value_of(result: Result<Value>) -> Value {
    match result.map_err(raise) {
        Err(error) if error.kind() == ErrorKind::UndefinedError => Value::UNDEFINED,
        other => other.unwrap_or_else(Value::from),
    }
}

pub fn miss_variable(name: &str, scope: &Scope) {
    MISS.set(Some(Miss::Variable(name.to_owned(), scope.clone())));
}

pub fn miss(message: String) {
    MISS.set(Some(Miss::Other(Stop::undefined(message))));
}

pub fn undefined() -> Stop {
    MISS.with_borrow(|miss| match miss {
        Some(Miss::Other(stop)) => stop.clone(),
        Some(Miss::Variable(name, _)) => {
            Stop::undefined(format!("the variable `{name}` is undefined"))
        }
        None => Stop::undefined("a value is undefined"),
    })
}

/// Comparing names is slow, so it waits until an undefined variable is the end of the run.
pub fn with_suggestion(stop: Stop) -> Stop {
    let (Stop::Undefined(problem), Some(Miss::Variable(name, scope))) = (&stop, MISS.take()) else {
        return stop;
    };
    let names = scope.names();
    let near = plan_core::text::closest(&name, names.iter().map(String::as_str))
        .filter(|_| problem.message.contains(&name));
    near.into_iter().fold(stop, |stop, near| stop.hint(format!("did you mean `{near}`?")))
}

pub fn explain(error: Error) -> Stop {
    match (error.kind(), error.detail()) {
        (ErrorKind::UndefinedError, _) => undefined(),
        (ErrorKind::OutOfFuel, _) => Stop::invalid("the template ran for too long"),
        (
            ErrorKind::UnknownFilter | ErrorKind::UnknownFunction | ErrorKind::UnknownTest,
            Some(detail),
        ) => Stop::unsupported(detail.trim_end_matches(" is unknown")),
        (ErrorKind::InvalidOperation | ErrorKind::TemplateNotFound, Some(detail)) => {
            Stop::failed(secrets::hide(detail))
        }
        (kind, Some(detail)) => Stop::failed(format!("{kind}: {}", secrets::hide(detail))),
        (kind, None) => Stop::failed(kind.to_string()),
    }
}
