//! What an operation and a fact are to the check.

use plan_core::{Diagnostic, Map, Value};

use super::{Host, Stop};
use crate::schema::{Arg, Definition, Fields, Reader, Type};
use crate::{HostPath, Sources};

/// Implemented by a struct of arguments, declared with `fields!`.
pub trait Operation {
    /// Runs once, as the step is emitted: checks the arguments against each other, and replaces
    /// project paths by the digest of what they hold.
    fn prepare(&mut self, _sources: &dyn Sources) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// What it acts on. It labels an unnamed step and keys an owed one, so it must stay stable.
    fn subject(&self) -> String {
        String::new()
    }

    /// An argument that no output shows, since it would give a secret away.
    fn withheld(&self) -> Option<&'static str> {
        None
    }

    /// The arguments that it writes into a file.
    fn text(&self) -> Option<Text<'_>> {
        None
    }

    /// The file that it puts a secret in, if it does.
    fn secret_file(&self) -> Option<&HostPath> {
        None
    }

    /// The part of a file that it alone may fill.
    fn claim(&self) -> Option<Claim> {
        None
    }

    /// Compares the host with what is wanted, and asks for the actions that close the gap. It may be
    /// called many times, for the plan and for apply alike. No action means unchanged.
    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop>;
}

/// The lines between two markers.
pub struct Claim {
    pub file: HostPath,
    pub markers: [String; 2],
    /// Equal for equal lines. `None` where the step removes them.
    pub content: Option<Value>,
}

/// Implemented by a struct of arguments, declared with `fields!`.
pub trait Fact {
    type Output: Arg;
    fn read(&self, host: &mut Host<'_>) -> Result<Self::Output, Stop>;
}

/// The text that a step writes into a file. It is as private as that file.
#[derive(Default)]
pub struct Text<'a> {
    /// `None` for text that is always private, such as a tool's own settings.
    pub file: Option<&'a HostPath>,
    /// The arguments that hold or match some of the content. The first that is given is written.
    pub arguments: &'static [&'static str],
    /// Lines that it writes around that.
    pub markers: Vec<String>,
}

impl<'a> Text<'a> {
    pub fn new(file: &'a HostPath, arguments: &'static [&'static str]) -> Text<'a> {
        Text { file: Some(file), arguments, markers: Vec::new() }
    }
}

pub type OperationEntry = Definition<OperationCode>;
pub type FactEntry = Definition<FactCode>;
/// A fact with its arguments read, and its type erased.
pub type FactReader = Box<dyn Fn(&mut Host<'_>) -> Result<Value, Stop> + Send + Sync>;
/// Gives the canonical arguments, and the subject.
type Admit = fn(Reader<'_>, &dyn Sources) -> Result<(Map, String), Diagnostic>;

#[derive(Clone)]
pub struct OperationCode {
    pub(crate) admit: Admit,
    pub(crate) decode: fn(Reader<'_>) -> Result<Box<dyn Operation>, Diagnostic>,
    pub(crate) is_for_linux: bool,
}

#[derive(Clone)]
pub struct FactCode {
    pub(crate) decode: fn(Reader<'_>) -> Result<FactReader, Diagnostic>,
    pub(crate) canonical: fn(Reader<'_>) -> Result<Map, Diagnostic>,
}

pub fn operation<T: Operation + Fields + 'static>(name: &'static str) -> OperationEntry {
    let admit: Admit = |reader, sources| {
        let kind = reader.owner;
        let mut operation = T::read_fields(reader)?;
        operation.prepare(sources).map_err(|error| error.context(kind))?;
        let subject = operation.subject();
        Ok((operation.into_canonical(), subject))
    };
    let code = OperationCode {
        admit,
        decode: |reader| Ok(Box::new(T::read_fields(reader)?)),
        is_for_linux: false,
    };
    Definition { name, shape: T::SHAPE, output: Type::Any, code }
}

impl OperationEntry {
    /// On any other system it is refused.
    pub fn on_linux(mut self) -> OperationEntry {
        self.code.is_for_linux = true;
        self
    }
}

pub fn fact<T: Fact + Fields + Send + Sync + 'static>(name: &'static str) -> FactEntry {
    let code = FactCode {
        decode: |reader| {
            let fact = T::read_fields(reader)?;
            Ok(Box::new(move |host| fact.read(host).map(Arg::write)))
        },
        canonical: |reader| Ok(T::read_fields(reader)?.into_canonical()),
    };
    Definition { name, shape: T::SHAPE, output: T::Output::TYPE, code }
}
