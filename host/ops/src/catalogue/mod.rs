//! Every operation and fact. Adding one takes its file and a line in one of this folder's lists.

mod commands;
mod files;
mod packages;
mod shown;
mod system;

use std::sync::{Arc, LazyLock};

use plan_core::grants::Origin;
use plan_core::{Call, Diagnostic, Map, Record, Value, secrets_in, text};

pub use self::commands::{Part, commands};
pub use self::shown::{Text, private_path, shown};
pub(crate) use self::shown::{closes, shows_diff};
use crate::grants::Fence;
use crate::model::{Host, Stop};
use crate::schema::{Arg, Fields, Reader, Shape, Type};
use crate::windows::support::{self, Use};
use crate::{HostPath, Options, Sources};

/// Sorted by kind.
pub static OPERATIONS: LazyLock<Vec<OperationEntry>> = LazyLock::new(|| {
    sorted([files::OPERATIONS, packages::OPERATIONS, system::OPERATIONS].concat(), |entry| {
        entry.kind
    })
});

/// Sorted by name.
pub static FACTS: LazyLock<Vec<FactEntry>> = LazyLock::new(|| {
    sorted([files::FACTS, packages::FACTS, system::FACTS].concat(), |entry| entry.name)
});

fn sorted<T>(mut entries: Vec<T>, name_of: fn(&T) -> &'static str) -> Vec<T> {
    entries.sort_by_key(name_of);
    entries
}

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

/// Gives the canonical arguments, and the subject.
type Admit = fn(Reader<'_>, &dyn Sources) -> Result<(Map, String), Diagnostic>;

#[derive(Clone, Copy)]
pub struct OperationEntry {
    pub kind: &'static str,
    pub shape: &'static Shape,
    admit: Admit,
    decode: fn(Reader<'_>) -> Result<Box<dyn Operation>, Diagnostic>,
}

/// A fact with its arguments read, and its type erased.
pub type FactReader = Box<dyn Fn(&mut Host<'_>) -> Result<Value, Stop> + Send + Sync>;

#[derive(Clone, Copy)]
pub struct FactEntry {
    pub name: &'static str,
    pub shape: &'static Shape,
    pub output: Type,
    decode: fn(Reader<'_>) -> Result<FactReader, Diagnostic>,
    canonical: fn(Reader<'_>) -> Result<Map, Diagnostic>,
}

impl FactEntry {
    pub(crate) fn canonical(&self, args: Map) -> Result<Map, Diagnostic> {
        (self.canonical)(arguments(self.name, args))
    }
}

const fn operation<T: Operation + Fields + 'static>(kind: &'static str) -> OperationEntry {
    OperationEntry {
        kind,
        shape: T::SHAPE,
        admit: |reader, sources| {
            let kind = reader.owner;
            let mut operation = T::read_fields(reader)?;
            operation.prepare(sources).map_err(|error| error.context(kind))?;
            let subject = operation.subject();
            Ok((operation.into_canonical(), subject))
        },
        decode: |reader| Ok(Box::new(T::read_fields(reader)?)),
    }
}

const fn fact<T: Fact + Fields + Send + Sync + 'static>(name: &'static str) -> FactEntry {
    FactEntry {
        name,
        shape: T::SHAPE,
        output: T::Output::TYPE,
        decode: |reader| {
            let fact = T::read_fields(reader)?;
            Ok(Box::new(move |host| fact.read(host).map(Arg::write)))
        },
        canonical: |reader| Ok(T::read_fields(reader)?.into_canonical()),
    }
}

fn find<T>(
    all: &'static [T],
    name_of: fn(&T) -> &'static str,
    noun: &str,
    name: &str,
) -> Result<&'static T, Diagnostic> {
    all.binary_search_by_key(&name, name_of).map(|index| &all[index]).map_err(|_| {
        let error = Diagnostic::new(format!("there is no {noun} `{}`", text::shorten(name, 80)));
        match text::closest(name, all.iter().map(name_of)) {
            Some(nearest) => error.hint(format!("did you mean `{nearest}`?")),
            None => error.hint("`plan operations` lists the operations and facts"),
        }
    })
}

pub fn find_operation(kind: &str) -> Result<&'static OperationEntry, Diagnostic> {
    find(&OPERATIONS, |entry| entry.kind, "operation", kind)
}

pub fn find_fact(name: &str) -> Result<&'static FactEntry, Diagnostic> {
    find(&FACTS, |entry| entry.name, "fact", name)
}

fn arguments(owner: &str, given: Map) -> Reader<'_> {
    Reader { owner, noun: "argument", given }
}

pub fn read_options(owner: &str, given: Map) -> Result<Options, Diagnostic> {
    let options = Options::read_fields(Reader { owner, noun: "option", given })?;
    options.validate().map_err(|error| error.context(owner))?;
    Ok(options)
}

pub fn take_name(owner: &str, options: &mut Map) -> Result<Option<String>, Diagnostic> {
    match options.remove("name").unwrap_or_default() {
        Value::Null => Ok(None),
        Value::Text(name) => Ok(Some(name).filter(|name| !name.is_empty())),
        other => Err(Diagnostic::new(format!(
            "`name` of {owner} must be text, not {}",
            other.describe()
        ))),
    }
}

/// Validates what a guest emitted, and brings it into the form that gives it its id.
/// `options` may hold `name`, but not `when`, which is no part of a record.
pub fn admit(
    kind: String,
    args: Map,
    mut options: Map,
    sources: &dyn Sources,
) -> Result<Record, Diagnostic> {
    let entry = find_operation(&kind)?;
    let name = take_name(&kind, &mut options)?;
    let source = args.get("src").and_then(Value::as_text).map(str::to_owned);
    let source = source.filter(|_| args.get("keep_private") != Some(&Value::Bool(false)));
    let (args, subject) = (entry.admit)(arguments(&kind, args), sources)?;
    // It stays outside the record, so that no id depends on the modes in a checkout.
    if let Some((path, content)) = source.zip(shown::stored_source(&args)) {
        sources.note_if_private(&path, kind.ends_with("template"), content, &subject);
    }
    if !options.is_empty() {
        options = read_options(&kind, options)?.into_canonical();
    }
    Ok(Record::new(Call { kind, name, args, options }, &text::shorten(&subject, 200)))
}

/// A record that a saved plan held. One from a newer `plan` may be refused here.
pub fn restore(call: Call) -> Result<Record, Diagnostic> {
    if call.kind == plan_core::SECTION {
        return Ok(Record::section(call.name.unwrap_or_default()));
    }
    let (operation, _) = decode_call(call.clone())?;
    Ok(Record::new(call, &text::shorten(&operation.subject(), 200)))
}

pub fn decode(record: &Record) -> Result<(Box<dyn Operation>, Options), Diagnostic> {
    decode_call(record.call())
}

fn decode_call(
    Call { kind, args, options, .. }: Call,
) -> Result<(Box<dyn Operation>, Options), Diagnostic> {
    let operation = (find_operation(&kind)?.decode)(arguments(&kind, args))?;
    Ok((operation, read_options(&kind, options)?))
}

pub fn decode_fact(
    name: &str,
    args: Map,
    options: Map,
) -> Result<(FactReader, Options), Diagnostic> {
    if let Some(secret) = secrets_in([&args, &options]).first() {
        let secret = text::shorten(secret, 80);
        return Err(Diagnostic::new(format!("the fact {name} cannot take the secret `{secret}`"))
            .hint("a deploy sees what a fact prints: use a step's `unless` or `only_if` instead"));
    }
    let (entry, given) = (find_fact(name)?, args.clone());
    let read = (entry.decode)(arguments(name, args))?;
    let fact: FactReader = Box::new(move |host| {
        if host.is_windows() {
            support::check(entry.name, Use::Fact, &given, &host.privilege)?;
        }
        read(host)
    });
    Ok((fact, read_options(name, options)?))
}

/// A module's fact, which reads only where the module may.
pub fn fence_fact(
    origin: Arc<Origin>,
    name: &str,
    args: Map,
    fact: FactReader,
) -> Result<FactReader, Diagnostic> {
    let FactEntry { name: kind, shape, .. } = *find_fact(name)?;
    Ok(Box::new(move |host| {
        Fence { origin: &origin, kind, shape, args: &args }.around(host, &fact)
    }))
}

#[test]
fn every_argument_declares_its_capability() {
    let operations = OPERATIONS.iter().map(|entry| (entry.kind, entry.shape));
    let facts = FACTS.iter().map(|entry| (entry.name, entry.shape));
    for (owner, shape) in operations.chain(facts).chain([("the options", Options::SHAPE)]) {
        for field in shape.fields {
            assert!(field.capability.is_some(), "`{}` of {owner} declares none", field.name);
        }
    }
}

/// SDKs set both in the same way, so a deploy that gave one would then give the other.
#[test]
fn no_argument_has_the_name_of_an_option() {
    let options = Options::SHAPE.fields.iter().map(|field| field.name);
    let taken: Vec<&str> = options.chain(["name", "when"]).collect();
    let operations = OPERATIONS.iter().map(|entry| (entry.kind, entry.shape));
    for (owner, shape) in operations.chain(FACTS.iter().map(|entry| (entry.name, entry.shape))) {
        for field in shape.fields {
            assert!(!taken.contains(&field.name), "`{}` of {owner}", field.name);
        }
    }
}
