//! Jinja templates, parsed once for all hosts.

mod host;
mod inventory;
mod jinja2;
mod job;
mod misspelt;
mod newline;
mod partial;
mod plain;
mod secrets;

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use minijinja::value::{Object, ObjectRepr};
use minijinja::{AutoEscape, Environment, Error, ErrorKind, UndefinedBehavior};
use plan_core::{Diagnostic, Map, Value, secrets_in, text};
use serde::{Deserialize, Serialize};

use self::host::Host;
use self::partial::Partial;
use self::secrets::{Slot, Slots};
use crate::schema::{Arg, Composed};

pub use self::inventory::Roster;
pub use self::job::{TemplateJob, TemplateSource};
pub use self::newline::Newline;
pub use self::plain::PlainTemplates;

/// Instructions, enough for a million lines of output.
const FUEL: u64 = 50_000_000;
const LARGEST_OUTPUT: usize = 64 << 20;

/// What becomes of the blanks around `{% %}`, as Jinja's settings of these names have it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Whitespace {
    pub trim_blocks: bool,
    pub lstrip_blocks: bool,
    /// Without one, line ends stay as they were written.
    pub newline: Option<Newline>,
}

type Load = Arc<dyn Fn(&str) -> Result<Option<String>, Diagnostic> + Send + Sync>;

pub struct Templates {
    environment: Arc<Environment<'static>>,
    load: Load,
    adaptations: Mutex<HashMap<Whitespace, Arc<Environment<'static>>>>,
}

fn set_loader(environment: &mut Environment<'static>, load: Load, newline: Option<Newline>) {
    environment.set_loader(move |name| match load(name) {
        Ok(source) => Ok(source.map(|source| Newline::apply(newline, source))),
        Err(error) => Err(Error::new(ErrorKind::InvalidOperation, error.message)),
    });
}

impl Templates {
    /// `load` gives the text of a project file, or `None` if there is no such file.
    pub fn new(
        load: impl Fn(&str) -> Result<Option<String>, Diagnostic> + Send + Sync + 'static,
    ) -> Templates {
        let mut environment = Environment::new();
        let load: Load = Arc::new(load);
        set_loader(&mut environment, load.clone(), None);
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        environment.set_keep_trailing_newline(true);
        environment.set_debug(true);
        environment.set_fuel(Some(FUEL));
        jinja2::add(&mut environment);
        environment.set_formatter(|output, state, value| {
            if let Some(slot) = value.downcast_object_ref::<Slot>() {
                return Ok(output.write_str(&slot.mark())?);
            }
            match value.downcast_object_ref::<Unavailable>() {
                Some(Unavailable(why)) => Err(Error::new(ErrorKind::InvalidOperation, why.clone())),
                None => minijinja::escape_formatter(output, state, value),
            }
        });
        secrets::add_filters(&mut environment);
        Templates { environment: Arc::new(environment), load, adaptations: Mutex::default() }
    }

    /// Gives every template `inventory`.
    pub fn add_inventory(&mut self, roster: impl Roster + 'static) {
        let inventory = inventory::Inventory::new(Box::new(roster));
        Arc::make_mut(&mut self.environment)
            .add_global("inventory", minijinja::Value::from_object(inventory));
    }

    /// A copy that reads its files again under other settings, and has `inline` by its name.
    fn adapted(
        &self,
        whitespace: Whitespace,
        inline: Option<(&'static str, &str)>,
    ) -> Result<Templates, Diagnostic> {
        let adapt = || {
            let mut environment = Environment::clone(&self.environment);
            environment.clear_templates();
            environment.set_trim_blocks(whitespace.trim_blocks);
            environment.set_lstrip_blocks(whitespace.lstrip_blocks);
            set_loader(&mut environment, self.load.clone(), whitespace.newline);
            Arc::new(environment)
        };
        let adaptations = || self.adaptations.lock().unwrap_or_else(PoisonError::into_inner);
        let mut environment = adaptations().entry(whitespace).or_insert_with(adapt).clone();
        if let Some((name, text)) = inline {
            let text = Newline::apply(whitespace.newline, text.to_owned());
            let added = Arc::make_mut(&mut environment).add_template_owned(name, text);
            added.map_err(|error| self.explain(&error, None))?;
        }
        Ok(Templates { environment, load: self.load.clone(), adaptations: Mutex::default() })
    }

    fn render(&self, name: &str, variables: &Map) -> Result<Composed, Diagnostic> {
        let slots = (!secrets_in([variables]).is_empty()).then(|| Slots::new(variables));
        let mut output = Bounded(Vec::new());
        let template =
            self.environment.get_template(name).map_err(|error| self.explain(&error, None))?;
        let variables = convert_map(variables, slots.as_ref());
        template
            .render_captured_to(&variables, &mut output)
            .map_err(|error| self.explain(&error, Some(&variables)))?;
        if let Some(why) = Unavailable::leaked(&output.0) {
            return Err(Diagnostic::new(format!("{name}: {why}")));
        }
        match slots {
            Some(slots) => slots.compose(&output.0).map_err(|error| error.context(name)),
            None => Ok(output.0.into()),
        }
    }

    /// An error in an included template is the source of the including one's.
    fn explain(&self, mut error: &Error, variables: Option<&minijinja::Value>) -> Diagnostic {
        while let Some(inner) =
            std::error::Error::source(error).and_then(|source| source.downcast_ref())
        {
            error = inner;
        }
        let template = error.name().and_then(|name| self.environment.get_template(name).ok());
        let culprit = template
            .as_ref()
            .zip(error.range())
            .and_then(|(template, range)| misspelt::whole_name(template.source(), range));
        let cause = match (error.kind(), error.detail(), culprit) {
            (ErrorKind::UndefinedError, Some(detail), _) => detail.to_owned(),
            (ErrorKind::UndefinedError, _, Some(culprit)) => {
                format!("`{}` is undefined", text::shorten(culprit, 80))
            }
            (ErrorKind::OutOfFuel, ..) => "the template ran for too long".to_owned(),
            (ErrorKind::WriteFailure, ..) => too_large(),
            (ErrorKind::InvalidOperation | ErrorKind::TemplateNotFound, Some(detail), _) => {
                detail.replace(Unavailable::MARK, "")
            }
            (kind, Some(detail), _) => format!("{kind}: {detail}"),
            (kind, None, _) => kind.to_string(),
        };
        let undefined =
            culprit.zip(variables).filter(|_| error.kind() == ErrorKind::UndefinedError);
        let meant = undefined.and_then(|(culprit, variables)| misspelt::meant(culprit, variables));
        let hint = meant.map(|name| format!("did you mean `{name}`?"));
        let hint = hint.or(jinja2::hint(&cause).map(str::to_owned));
        let error = match error.name().zip(error.line()) {
            Some((name, line)) => Diagnostic::new(format!("{name}:{line}: {cause}")),
            None => Diagnostic::new(cause),
        };
        hint.into_iter().fold(error, Diagnostic::hint)
    }
}

fn too_large() -> String {
    format!("the template made more than {}", text::size(LARGEST_OUTPUT as u64))
}

/// A value that the inventory could not supply. It is an error only where it is used.
#[derive(Debug)]
struct Unavailable(String);

impl Unavailable {
    /// Marks its text, so that one which passed through a filter is found in the output, as JSON too.
    const MARK: &str = "\u{1}\u{2}\u{3}";

    fn leaked(output: &[u8]) -> Option<String> {
        use bstr::ByteSlice;
        let marks = [Unavailable::MARK, r"\u0001\u0002\u0003"];
        marks.iter().find_map(|mark| output.split_str(mark).nth(1)).map(text::from_bytes)
    }
}

impl Object for Unavailable {
    /// Not an empty map, which `tojson` and loops would take it for.
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn render(self: &Arc<Self>, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{0}{1}{0}", Unavailable::MARK, self.0)
    }
}

fn convert_map(map: &Map, slots: Option<&Arc<Slots>>) -> minijinja::Value {
    let fields = map.iter().map(|(key, value)| (key, convert(value, slots))).collect();
    let is_unavailable =
        |value: &Value| matches!(value, Value::Tagged(tag, _) if tag == "unavailable");
    match map {
        _ if Host::is_one(map) => minijinja::Value::from_object(Host(fields)),
        _ if map.iter().any(|(_, it)| is_unavailable(it)) => {
            minijinja::Value::from_object(Partial(fields))
        }
        _ => fields,
    }
}

fn convert(value: &Value, slots: Option<&Arc<Slots>>) -> minijinja::Value {
    match value {
        Value::Null => ().into(),
        Value::Bool(value) => (*value).into(),
        Value::Int(value) => (*value).into(),
        Value::Float(value) => (*value).into(),
        Value::Text(text) => text.as_str().into(),
        Value::Bytes(bytes) => minijinja::Value::from_bytes(bytes.clone()),
        Value::List(items) => items.iter().map(|item| convert(item, slots)).collect(),
        Value::Map(map) => convert_map(map, slots),
        Value::Tagged(tag, _) if Composed::has_tag(tag) => match Composed::read(value.clone()) {
            Ok(content) => match slots.filter(|_| content.holds_secrets()) {
                Some(slots) => minijinja::Value::from_object(slots.add(content)),
                None => convert(&content.write(), slots),
            },
            Err(mismatch) => minijinja::Value::from_object(Unavailable(format!(
                "a variable {}",
                mismatch.problem
            ))),
        },
        Value::Tagged(tag, inner) => minijinja::Value::from_object(Unavailable(match &**inner {
            Value::Text(why) if tag == "unavailable" => why.clone(),
            _ => format!("a `{tag}` value cannot be used in a template"),
        })),
    }
}

struct Bounded(Vec<u8>);

impl io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > LARGEST_OUTPUT {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
