//! Text with parts that the deploy knows and no output may show, such as a password in a command.
//!
//! It stands in the tree as `Tagged("hidden", [SHOWN, HIDDEN, SHOWN, …])`.

use crate::{Call, Map, Value};

const HIDDEN: &str = "hidden";

/// What is shown in place of a hidden part.
pub const MASKED: &str = "*MASKED*";

impl Value {
    /// `None` for any other value, and for one that is not well formed.
    pub fn hidden_parts(&self) -> Option<Vec<&str>> {
        match self {
            Value::Tagged(tag, inner) if tag == HIDDEN => match &**inner {
                Value::List(parts) => parts.iter().map(Value::as_text).collect(),
                _ => None,
            },
            _ => None,
        }
    }

    /// The same, with plain text that may be shown for all such text in it.
    pub fn masked(self) -> Value {
        if let Some(parts) = self.hidden_parts() {
            let shown = |(index, part)| if index % 2 == 0 { part } else { MASKED };
            return Value::Text(parts.into_iter().enumerate().map(shown).collect());
        }
        match self {
            Value::List(items) => items.into_iter().map(Value::masked).collect(),
            Value::Map(map) => Value::Map(masked(map)),
            other => other,
        }
    }

    fn collect_hidden<'a>(&'a self, found: &mut Vec<&'a str>) {
        match self {
            Value::List(items) => items.iter().for_each(|item| item.collect_hidden(found)),
            Value::Map(map) => map.iter().for_each(|(_, value)| value.collect_hidden(found)),
            _ => found.extend(self.hidden_parts().into_iter().flatten().skip(1).step_by(2)),
        }
    }
}

fn masked(map: Map) -> Map {
    map.into_iter().map(|(key, value)| (key, value.masked())).collect()
}

impl Call {
    /// The hidden parts of its arguments and options.
    pub fn hidden(&self) -> Vec<&str> {
        let mut found = Vec::new();
        let values = self.args.iter().chain(self.options.iter());
        values.for_each(|(_, value)| value.collect_hidden(&mut found));
        found
    }

    /// By the option `conceal`.
    pub fn is_concealed(&self) -> bool {
        self.options.get("conceal") == Some(&Value::Bool(true))
    }

    pub fn masked(mut self) -> Call {
        if self.is_concealed() {
            self.args = self.args.into_iter().map(|(name, _)| (name, MASKED.into())).collect();
            let given =
                ["env", "stdin", "chdir"].into_iter().filter(|it| self.options.get(it).is_some());
            Vec::from_iter(given).into_iter().for_each(|name| self.options.insert(name, MASKED));
        }
        Call { args: masked(self.args), options: masked(self.options), ..self }
    }
}
