//! A task's arguments, read with the types that Ansible gives them.

use indexmap::IndexMap;
use minijinja::value::{Value, ValueKind};
use plan_data::scalars;
use plan_sdk::Value as Wire;

use super::Module;
use crate::engine::Host;
use crate::stop::{Result, Stop};
use crate::template::{self, secrets};
use crate::vars::{self, Scope};

/// Each is known by the first of its names in [`Module::arguments`]. Null counts as not given.
#[derive(Clone, Debug)]
pub struct Arguments {
    /// The name that the task has for the module, without a collection.
    pub module: String,
    pub values: IndexMap<&'static str, Value>,
    /// To read facts with. One that is not known yet leaves the task for the apply.
    pub host: Host,
    pub scope: Scope,
}

impl Module {
    /// The first name of the argument that has this one.
    pub fn argument(&self, name: &str) -> Result<&'static str> {
        let all = || self.arguments.split_whitespace();
        let found = all().find(|names| names.split('|').any(|it| it == name));
        found.and_then(|names| names.split('|').next()).ok_or_else(|| {
            let stop = Stop::unsupported(format!("the argument `{name}` of `{}`", self.name()));
            match plan_core::text::closest(name, all().flat_map(|names| names.split('|'))) {
                Some(near) => stop.hint(format!("did you mean `{near}`?")),
                None => stop,
            }
        })
    }
}

impl Arguments {
    /// `~NAME` at the start of a path on the host becomes that user's home.
    pub fn with_homes(mut self) -> Result<Arguments> {
        let has_own_source = ["file", "slurp"].contains(&&*self.module);
        let is_path = |name| {
            ["chdir", "creates", "dest", "path", "removes"].contains(&name)
                || name == "src" && has_own_source
        };
        for (_, value) in self.values.iter_mut().filter(|it| is_path(*it.0)) {
            let Some(path) = value.as_str().and_then(|it| it.strip_prefix('~')) else { continue };
            let (user, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
            if !user.is_empty()
                && let Wire::Text(home) =
                    &self.host.fact("server.users", plan_sdk::map! {})?[user]["home"]
            {
                *value = format!("{home}{rest}").replacen("//", "/", 1).into();
            }
        }
        Ok(self)
    }

    pub fn has(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    pub fn value(&self, name: &str) -> Option<&Value> {
        self.values.get(name)
    }

    pub fn wrong(&self, name: &str, must_be: &str) -> Stop {
        Stop::failed(format!("`{name}` of `{}` must be {must_be}", self.module))
    }

    pub fn missing(&self, name: &str) -> Stop {
        Stop::failed(format!("`{}` needs `{name}`", self.module))
    }

    /// For a value of an argument, or a use of it, that has no translation.
    pub fn unsupported(&self, what: &str) -> Stop {
        Stop::unsupported(format!("`{}` with {what}", self.module))
    }

    /// Text that may hold secrets. It can be joined to other text and passed on, but not examined.
    pub fn content(&self, name: &str) -> Result<Option<String>> {
        self.value(name).map(template::to_text).transpose()
    }

    pub fn text(&self, name: &str) -> Result<Option<String>> {
        match self.content(name)? {
            Some(text) if secrets::is_in(&text) => {
                Err(self.wrong(name, "plain text, and it holds a secret"))
            }
            text => Ok(text),
        }
    }

    pub fn required(&self, name: &str) -> Result<String> {
        self.text(name)?.ok_or_else(|| self.missing(name))
    }

    pub fn flag(&self, name: &str) -> Result<Option<bool>> {
        let truth =
            |text: String| scalars::truth(&text).ok_or_else(|| self.wrong(name, "true or false"));
        self.text(name)?.map(truth).transpose()
    }

    pub fn is(&self, name: &str, default: bool) -> Result<bool> {
        Ok(self.flag(name)?.unwrap_or(default))
    }

    pub fn integer(&self, name: &str) -> Result<Option<i64>> {
        let number = |text: String| {
            let text = text.trim();
            text.strip_suffix(".0")
                .unwrap_or(text)
                .parse()
                .map_err(|_| self.wrong(name, "a whole number"))
        };
        self.text(name)?.map(number).transpose()
    }

    /// Text is a list with commas.
    pub fn list(&self, name: &str) -> Result<Vec<String>> {
        match self.value(name) {
            Some(list) if vars::is_list(list) => {
                vars::items(list).map(|it| template::to_text(&it)).collect()
            }
            _ => Ok(self
                .text(name)?
                .iter()
                .flat_map(|text| text.split(','))
                .filter(|it| !it.is_empty())
                .map(str::to_owned)
                .collect()),
        }
    }

    /// A map of text, which may hold secrets.
    pub fn map(&self, name: &str) -> Result<Vec<(String, String)>> {
        match self.value(name) {
            Some(map) if map.kind() == ValueKind::Map => {
                vars::entries(map).map(|(key, it)| Ok((key, template::to_text(&it)?))).collect()
            }
            Some(_) => Err(self.wrong(name, "a map")),
            None => Ok(Vec::new()),
        }
    }

    pub fn choice(&self, name: &str, choices: &[&'static str]) -> Result<Option<&'static str>> {
        let Some(text) = self.text(name)? else { return Ok(None) };
        // YAML has made a boolean of `yes`.
        let is_boolean = self.value(name).is_some_and(|it| it.kind() == ValueKind::Bool);
        let is_meant = |choice: &&str| {
            *choice == text || is_boolean && scalars::truth(choice) == scalars::truth(&text)
        };
        let found = choices.iter().copied().find(is_meant);
        found.map(Some).ok_or_else(|| {
            self.wrong(name, &format!("one of {}, not `{text}`", choices.join(", ")))
        })
    }

    /// For `state`, where it is `present` by default, or `absent`.
    pub fn is_present(&self) -> Result<bool> {
        Ok(self.choice("state", &["present", "absent"])? != Some("absent"))
    }

    /// As `plan` takes it. YAML has made a number of `0644`.
    pub fn mode(&self, name: &str) -> Result<Option<String>> {
        match self.value(name).filter(|it| it.is_integer()).and_then(Value::as_i64) {
            Some(number) => Ok(Some(format!("{number:03o}"))),
            None => Ok(self
                .text(name)?
                .map(|it| it.trim().trim_start_matches("0o").to_owned())
                .filter(|it| !it.is_empty())),
        }
    }

    /// The controller's path of a file or folder that the task names, as found in `files/` and the like.
    pub fn source(&self, name: &str, folder: &str) -> Result<String> {
        self.scope.find(folder, &self.required(name)?)
    }
}
