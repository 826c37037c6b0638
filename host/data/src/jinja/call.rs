//! One use of a filter, test or method, whose arguments come by position or by name as in Python.

use minijinja::value::{Kwargs, ValueKind, from_args};
use minijinja::{Error, ErrorKind, State, Value};

use super::secrets::{known, known_text};
use super::{invalid, print, values};

pub type Outcome = Result<Value, Error>;

/// Its names, its parameters and what it does. Names and parameters are separated by spaces.
///
/// Among the parameters, `*` takes all further positions, `**` all further names, and a last `?`
/// lets undefined values in.
pub type Definition = (&'static str, &'static str, fn(&Call) -> Outcome);

pub struct Call<'a, 'template, 'env> {
    pub state: &'a State<'template, 'env>,
    pub name: &'a str,
    pub input: &'a Value,
    parameters: &'static str,
    positional: &'a [Value],
    named: Kwargs,
}

pub fn run(
    definition: &Definition,
    name: &str,
    state: &State,
    input: &Value,
    arguments: &[Value],
) -> Outcome {
    let (_, parameters, function) = *definition;
    let (positional, named): (&[Value], Kwargs) = from_args(arguments)?;
    let call = Call { state, name, input, parameters, positional, named };
    call.check()?;
    function(&call)
}

impl Call<'_, '_, '_> {
    fn parameters(&self) -> impl Iterator<Item = &'static str> {
        self.parameters.split_whitespace().filter(|it| !matches!(*it, "?" | "**"))
    }

    fn position(&self, parameter: &str) -> Option<usize> {
        self.parameters().take_while(|it| *it != "*").position(|it| it == parameter)
    }

    fn check(&self) -> Result<(), Error> {
        let has = |parameter: &str| self.parameters().any(|it| it == parameter);
        if !has("*") && self.positional.len() > self.parameters().count() {
            return Err(self.error("got too many arguments"));
        }
        for name in self.named.args() {
            if !has(name) && !self.parameters.contains("**") {
                return Err(self.error(&format!("has no argument `{name}`")));
            }
            if self.position(name).is_some_and(|at| at < self.positional.len()) {
                return Err(self.error(&format!("got `{name}` twice")));
            }
        }
        if !self.parameters.ends_with('?') {
            let named = self.named.args().filter_map(|name| self.given(name));
            for value in [self.input].into_iter().chain(self.positional).cloned().chain(named) {
                values::defined(self.state, &value)?;
            }
        }
        Ok(())
    }

    pub fn error(&self, what: &str) -> Error {
        invalid(format!("`{}` {what}", self.name))
    }

    /// An argument, also if it is null.
    pub fn given(&self, name: &str) -> Option<Value> {
        let by_position = self.position(name).and_then(|at| self.positional.get(at));
        by_position.cloned().or_else(|| self.named.peek::<Value>(name).ok())
    }

    /// An argument for which null means the default.
    pub fn get(&self, name: &str) -> Option<Value> {
        self.given(name).filter(|value| !value.is_none())
    }

    pub fn required(&self, name: &str) -> Outcome {
        let missing = || format!("`{}` needs `{name}`", self.name);
        self.given(name).ok_or_else(|| Error::new(ErrorKind::MissingArgument, missing()))
    }

    pub fn flag(&self, name: &str, default: bool) -> bool {
        self.given(name).map_or(default, |value| value.is_true())
    }

    pub fn integer(&self, name: &str) -> Result<Option<i64>, Error> {
        let wrong = |_| self.error(&format!("needs a whole number for `{name}`"));
        self.get(name).map(|value| i64::try_from(value).map_err(wrong)).transpose()
    }

    /// A count, for which less than nothing is nothing.
    pub fn size(&self, name: &str, default: usize) -> Result<usize, Error> {
        Ok(self.integer(name)?.map_or(default, |it| it.max(0).try_into().unwrap_or(usize::MAX)))
    }

    /// A count, for which less than nothing is no limit.
    pub fn limit(&self, name: &str) -> Result<usize, Error> {
        Ok(self.integer(name)?.and_then(|it| it.try_into().ok()).unwrap_or(usize::MAX))
    }

    pub fn word(&self, name: &str) -> Result<Option<String>, Error> {
        self.get(name).map(|value| known_text(self.state, &value)).transpose()
    }

    pub fn word_or(&self, name: &str, default: &str) -> Result<String, Error> {
        Ok(self.word(name)?.unwrap_or_else(|| default.to_owned()))
    }

    pub fn required_word(&self, name: &str) -> Result<String, Error> {
        known_text(self.state, &self.required(name)?)
    }

    /// What `*` took.
    pub fn rest(&self) -> &[Value] {
        let start = self.parameters().take_while(|it| *it != "*").count();
        self.positional.get(start..).unwrap_or_default()
    }

    /// All arguments that came by name.
    pub fn named(&self) -> impl Iterator<Item = (&str, Value)> {
        self.named.args().filter_map(|name| Some((name, self.given(name)?)))
    }

    /// The input as text that decides the result.
    pub fn text(&self) -> Result<String, Error> {
        known_text(self.state, self.input)
    }

    /// The input as text that may hold marks, for a filter that only moves it about.
    pub fn any_text(&self) -> Result<String, Error> {
        print::string(self.state, self.input)
    }

    pub fn known(&self, value: &Value) -> Outcome {
        known(self.state, value)
    }

    pub fn items(&self) -> Result<Vec<Value>, Error> {
        self.items_of(self.input)
    }

    pub fn items_of(&self, value: &Value) -> Result<Vec<Value>, Error> {
        if matches!(value.kind(), ValueKind::String | ValueKind::Plain | ValueKind::Invalid) {
            self.known(value)?;
        }
        values::defined(self.state, value)?;
        let items = value.try_iter();
        Ok(items.map_err(|_| self.error(&format!("needs a list, not {}", value.kind())))?.collect())
    }

    pub fn pairs_of(&self, map: &Value) -> Result<Vec<(Value, Value)>, Error> {
        if !values::is_map(map) {
            self.known(map)?;
            return Err(self.error(&format!("needs a map, not {}", map.kind())));
        }
        map.try_iter()?.map(|key| Ok((key.clone(), map.get_item(&key)?))).collect()
    }

    pub fn number_of(&self, value: &Value) -> Result<f64, Error> {
        match self.known(value)?.kind() {
            ValueKind::Bool => Ok(f64::from(value.is_true())),
            ValueKind::Number => value.clone().try_into(),
            kind => Err(self.error(&format!("needs a number, not {kind}"))),
        }
    }
}
