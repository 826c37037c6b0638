//! Arguments that roles fill in with a value that asks for nothing.

use plan_data::scalars::truth;

use super::Arguments;
use crate::stop::Result;
use crate::vars;

impl Arguments {
    /// Empty text counts as not given.
    pub fn filled(&self, name: &str) -> Result<Option<String>> {
        Ok(self.text(name)?.filter(|text| !text.is_empty()))
    }

    /// A list without blanks around its items, or empty ones.
    pub fn names(&self, name: &str) -> Result<Vec<String>> {
        Ok(self
            .list(name)?
            .iter()
            .map(|it| it.trim().to_owned())
            .filter(|it| !it.is_empty())
            .collect())
    }

    /// Text with several arguments of a command.
    pub fn words(&self, name: &str) -> Result<Vec<String>> {
        shlex::split(&self.text(name)?.unwrap_or_default())
            .ok_or_else(|| self.wrong(name, "words whose quotes are closed"))
    }

    /// Each of `defaults` is `NAME=VALUE`, for an argument that is supported with no other value.
    pub fn only_as(&self, defaults: &str) -> Result<()> {
        for (name, default) in defaults.split_whitespace().filter_map(|it| it.split_once('=')) {
            let Some(value) = self.value(name) else { continue };
            let is_empty = (vars::is_list(value) || vars::is_map(value)) && !value.is_true();
            let given = self.content(name)?.filter(|_| !is_empty).unwrap_or_default();
            if given != default && truth(default).is_none_or(|it| Some(it) != truth(&given)) {
                return Err(self.unsupported(&match default {
                    "" => format!("`{name}`"),
                    _ => format!("another `{name}` than `{default}`"),
                }));
            }
        }
        Ok(())
    }
}
