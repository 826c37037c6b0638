//! What the sandbox needs from the rest of `plan` to serve one host.

use std::any::Any;
use std::pin::Pin;

use plan_core::{Diagnostic, Map, Source, Value};

pub type Pending<'a, T> = Pin<Box<dyn Future<Output = Result<T, Diagnostic>> + Send + 'a>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Level {
    Debug,
    Info,
    Warning,
}

/// The WIT contract in the host's own types. An error ends the guest and fails its host.
pub trait Services: Any + Send {
    fn name(&self) -> &str;
    fn hosts(&self, group: Option<&str>) -> Vec<String>;
    fn groups(&self, host: Option<&str>) -> Result<Vec<String>, Diagnostic>;
    fn data(&self, host: Option<&str>, key: Option<&str>) -> Result<Option<Value>, Diagnostic>;
    fn emit(
        &mut self,
        kind: String,
        args: Map,
        options: Map,
        at: &Source,
    ) -> Result<u32, Diagnostic>;
    fn section(&mut self, name: String, at: &Source) -> Result<(), Diagnostic>;
    fn fact(&mut self, name: String, args: Map, options: Map, at: Source) -> Pending<'_, Value>;
    fn will_change(&mut self, step: u32) -> Pending<'_, bool>;
    fn log(&mut self, level: Level, message: Diagnostic);
}
