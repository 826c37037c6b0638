//! Argument types. One declaration gives validation, the canonical form, each SDK and the reference.

mod capability;
mod describe;
mod mode;
mod scalars;
mod values;

use plan_core::{Diagnostic, Map, Value, text};

pub use capability::Capability;
pub use mode::{GivenMode, Mode};
pub use plan_data::{Composed, Encoding};
pub(crate) use scalars::within;
pub use values::{Content, Name, Pattern, ProjectFile, Seconds};

#[derive(Clone, Copy, Debug)]
pub enum Type {
    Bool,
    Int,
    Text,
    /// A path on the host: text, or bytes where it is not UTF-8.
    Path,
    /// Text or bytes.
    Content,
    /// Text or bytes, which may refer to secrets.
    Composed,
    /// Text such as "644" or "u=rw,go=r". A step that has a source also takes `true`.
    Mode,
    /// A number of seconds, whole or not.
    Seconds,
    /// Any value.
    Any,
    Optional(&'static Type),
    /// One item alone stands for a list of one.
    List(&'static Type),
    /// Keyed by text.
    Map(&'static Type),
    Record(&'static Shape),
}

#[derive(Debug)]
pub struct Shape {
    pub name: &'static str,
    pub doc: &'static str,
    pub fields: &'static [Field],
}

#[derive(Debug)]
pub struct Field {
    pub name: &'static str,
    pub doc: &'static str,
    pub ty: Type,
    /// `None` for a required field. A default never changes, since ids leave it out.
    pub default: Option<fn() -> Value>,
    /// `None` for the parts of a fact's result.
    pub capability: Option<Capability>,
}

/// Says what was wanted, as in "must be a boolean, not the text \"yes\"".
#[derive(Debug)]
pub struct Mismatch {
    pub problem: String,
    pub hint: Option<String>,
}

impl Mismatch {
    pub fn new(problem: impl Into<String>) -> Mismatch {
        Mismatch { problem: problem.into(), hint: None }
    }

    pub fn expected(wanted: &str, found: &Value) -> Mismatch {
        let mismatch = Mismatch::new(format!("must be {wanted}, not {}", found.describe()));
        match found {
            Value::Tagged(..) if found.holds_secrets() => mismatch.hint(
                "a secret goes in a file's content, a template's `vars`, a user's `password`, \
                 `env` or `stdin`; a command can read it from the last two",
            ),
            _ => mismatch,
        }
    }

    pub fn hint(self, hint: impl Into<String>) -> Mismatch {
        Mismatch { hint: Some(hint.into()), ..self }
    }
}

/// A type that an argument or a fact can have.
pub trait Arg: Sized {
    const TYPE: Type;
    fn read(value: Value) -> Result<Self, Mismatch>;
    /// The one form that every accepted spelling is turned into.
    fn write(self) -> Value;
}

/// A struct declared with [`fields!`].
pub trait Fields: Sized {
    const SHAPE: &'static Shape;
    fn read_fields(reader: Reader<'_>) -> Result<Self, Diagnostic>;
    /// Leaves out what equals its default.
    fn into_canonical(self) -> Map;
}

/// Declares a struct whose fields are arguments, or the parts of a fact. `= value` gives a default,
/// and `=> Name` an argument's [`Capability`].
macro_rules! fields {
    (
        $(#[doc = $doc:literal])+
        pub struct $name:ident {
            $( $(#[doc = $field_doc:literal])+ $visibility:vis $field:ident: $ty:ty $(= $default:expr)? $(=> $capability:ident)?, )*
        }
    ) => {
        $(#[doc = $doc])+
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name { $( $(#[doc = $field_doc])+ $visibility $field: $ty, )* }

        #[allow(unused_mut, unused_variables, clippy::allow_attributes)]
        impl $crate::schema::Fields for $name {
            const SHAPE: &'static $crate::schema::Shape = &$crate::schema::Shape {
                name: stringify!($name),
                doc: concat!($($doc, "\n"),+),
                fields: &[$($crate::schema::Field {
                    name: stringify!($field),
                    doc: concat!($($field_doc, "\n"),+),
                    ty: <$ty as $crate::schema::Arg>::TYPE,
                    default: fields!(@some $(|| <$ty as $crate::schema::Arg>::write($default))?),
                    capability: fields!(@some $($crate::schema::Capability::$capability)?),
                }),*],
            };

            fn read_fields(mut reader: $crate::schema::Reader<'_>) -> Result<Self, plan_core::Diagnostic> {
                reader.refuse_unknown(Self::SHAPE)?;
                Ok($name { $($field: reader.take::<$ty>(stringify!($field), fields!(@some $(|| $default)?))?,)* })
            }

            fn into_canonical(self) -> plan_core::Map {
                let mut map = plan_core::Map::new();
                $(
                    let default: Option<$ty> = fields!(@some $($default)?);
                    if default.as_ref() != Some(&self.$field) {
                        map.insert(stringify!($field), $crate::schema::Arg::write(self.$field));
                    }
                )*
                map
            }
        }

        impl $crate::schema::Arg for $name {
            const TYPE: $crate::schema::Type = $crate::schema::Type::Record(<Self as $crate::schema::Fields>::SHAPE);

            fn read(value: plan_core::Value) -> Result<Self, $crate::schema::Mismatch> {
                $crate::schema::read_record(value)
            }

            fn write(self) -> plan_core::Value {
                plan_core::Map::new()$(.with(stringify!($field), $crate::schema::Arg::write(self.$field)))*.into()
            }
        }
    };
    (@some) => { None };
    (@some $value:expr) => { Some($value) };
}

#[doc(hidden)]
pub fn read_record<T: Fields>(value: Value) -> Result<T, Mismatch> {
    let Value::Map(given) = value else { return Err(Mismatch::expected("a map", &value)) };
    T::read_fields(Reader { owner: "it", noun: "key", given }).map_err(|error| Mismatch {
        problem: format!("is not valid: {}", error.message),
        hint: error.hint,
    })
}

/// Takes a guest's map apart, with errors that name its `owner`, such as `files.put`.
pub struct Reader<'a> {
    pub owner: &'a str,
    /// "argument" or "option".
    pub noun: &'a str,
    pub given: Map,
}

/// What other tools call things: their word, what it sets, and ours.
const SYNONYMS: &[(&str, &str, &str)] = &[
    ("owner", "the owner", "user"),
    ("state", "presence", "present"),
    ("dest", "the path", "path"),
    ("path", "the path", "dest"),
    ("cmd", "the command", "commands"),
    ("regexp", "a regular expression", "pattern"),
    ("cwd", "the working folder", "chdir"),
    ("environment", "the environment", "env"),
    ("become", "privilege", "sudo"),
];

impl Reader<'_> {
    pub fn refuse_unknown(&self, shape: &Shape) -> Result<(), Diagnostic> {
        self.refuse_others(shape.fields.iter().map(|field| field.name))
    }

    pub fn refuse_others<'n>(
        &self,
        known: impl Iterator<Item = &'n str> + Clone,
    ) -> Result<(), Diagnostic> {
        let names = || known.clone();
        let Some((key, _)) = self.given.iter().find(|(key, _)| !names().any(|name| name == *key))
        else {
            return Ok(());
        };
        let error = Diagnostic::new(format!(
            "{} has no {} `{}`",
            self.owner,
            self.noun,
            text::shorten(key, 80)
        ));
        let synonym = SYNONYMS.iter().find(|(theirs, _, ours)| {
            names().any(|name| name == *ours) && text::closest(key, [*theirs]).is_some()
        });
        Err(match synonym {
            Some((_, what, ours)) if text::closest(key, names()).is_none() => {
                error.hint(format!("{what} is set with `{ours}`"))
            }
            _ if key.starts_with('_') => {
                error.hint("an option has no `_` before its name here, as in `sudo`")
            }
            _ if names().any(|name| name == "vars") && text::closest(key, names()).is_none() => {
                error.hint("a template's variables go in `vars`")
            }
            _ => error.suggest(key, names()),
        })
    }

    /// Null stands for the default, as leaving the field out does.
    pub fn take<T: Arg>(
        &mut self,
        name: &str,
        default: Option<fn() -> T>,
    ) -> Result<T, Diagnostic> {
        self.take_with(name, default, T::read)
    }

    pub fn take_with<T>(
        &mut self,
        name: &str,
        default: Option<impl FnOnce() -> T>,
        read: impl FnOnce(Value) -> Result<T, Mismatch>,
    ) -> Result<T, Diagnostic> {
        let (owner, noun) = (self.owner, self.noun);
        match (self.given.remove(name), default) {
            (None | Some(Value::Null), Some(default)) => Ok(default()),
            (None, None) => Err(Diagnostic::new(format!("{owner} needs the {noun} `{name}`"))),
            (Some(value), _) => read(value).map_err(|Mismatch { problem, hint }| Diagnostic {
                hint,
                ..Diagnostic::new(format!("`{name}` of {owner} {problem}"))
            }),
        }
    }
}
