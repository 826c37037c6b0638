//! The one Jinja set-up: its filters, its methods, and how it prints a value.

mod call;
mod convert;
mod evaluate;
pub(crate) mod facts;
mod filters;
mod hint;
mod host;
mod methods;
mod pattern;
mod percent;
mod print;
pub(crate) mod secrets;
mod unavailable;
mod values;
mod yaml_scalar;

use std::io;

use minijinja::{AutoEscape, Environment, Error, ErrorKind, UndefinedBehavior};
use plan_core::text;

use self::secrets::Slot;
use crate::NESTING;

pub(crate) use self::convert::map_to_jinja;
pub use self::convert::to_jinja;
pub use self::evaluate::{evaluate, sole_expression};
pub(crate) use self::hint::hint;
pub use self::methods::python_method;
pub use self::pattern::python_regex;
pub use self::percent::percent_format;
pub use self::print::string as to_text;
pub(crate) use self::unavailable::Unavailable;
pub use self::yaml_scalar::yaml_scalar;

pub(crate) const LARGEST_OUTPUT: usize = 64 << 20;

/// Whose rules hold where Ansible departs from Jinja2.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Jinja2,
    /// Null prints as nothing, the line end after `%}` is dropped, and `quote` leaves words bare.
    Ansible,
}

/// `fuel` is how many instructions one rendering may take.
pub fn environment(dialect: Dialect, fuel: u64) -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_fuel(Some(fuel));
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_keep_trailing_newline(true);
    environment.set_trim_blocks(dialect == Dialect::Ansible);
    environment.set_formatter(move |output, state, value| {
        if let Some(slot) = value.downcast_object_ref::<Slot>() {
            return Ok(output.write_str(&slot.mark())?);
        }
        match value.downcast_object_ref::<Unavailable>() {
            Some(Unavailable(why)) => Err(invalid(why)),
            None if value.is_none() && dialect == Dialect::Ansible => Ok(()),
            None => print::write(output, state, value),
        }
    });
    environment.set_unknown_method_callback(python_method);
    filters::add(&mut environment, dialect);
    environment
}

/// Is told of each size that is about to be made, and fails once they are too much.
pub type Spend<'a> = &'a dyn Fn(usize) -> Result<(), Error>;

pub(crate) struct Metered<'a> {
    pub spend: Spend<'a>,
    pub bytes: Vec<u8>,
}

impl io::Write for Metered<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (self.spend)(bytes.len()).map_err(io::Error::other)?;
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) fn invalid(detail: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, detail.into())
}

pub(crate) fn too_large() -> String {
    format!("the template made more than {}", text::size(LARGEST_OUTPUT as u64))
}

/// Refuses a size before anything that large is made.
fn bounded(size: usize) -> Result<usize, Error> {
    if size > LARGEST_OUTPUT { Err(invalid(too_large())) } else { Ok(size) }
}

fn too_deep() -> Error {
    invalid(format!("lists and maps nest more than {NESTING} deep"))
}
