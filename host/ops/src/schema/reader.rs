//! Takes a guest's arguments apart, and says what is wrong with them.

use plan_core::{Diagnostic, Map, Value, text};

use super::{Arg, Fields, Mismatch, Shape};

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
        let names = || shape.fields.iter().map(|field| field.name);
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
