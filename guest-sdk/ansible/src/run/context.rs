//! What a task inherits from all that is around it, and the options of its steps.

use std::sync::Arc;

use indexmap::IndexMap;
use minijinja::Value;
use plan_sdk::Value as Wire;

use super::Condition;
use crate::engine::{self, Fields, Host};
use crate::playbook::keywords::{INHERITED, Keywords, Test, is_among};
use crate::playbook::role::Role;
use crate::project::{self, SETTINGS};
use crate::stop::{Place, Result, Stop};
use crate::template::{self, secrets, to_text};
use crate::vars::{self, OWN_NAME, Rank, Scope, raw};

const LOCAL_NAMES: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

#[derive(Clone, Debug)]
pub enum Guard {
    /// Each task evaluates it anew.
    Test(Test),
    Condition(Condition),
}

#[derive(Clone, Debug)]
pub struct Context {
    pub scope: Scope,
    pub guards: Vec<Guard>,
    pub tags: Vec<String>,
    pub inherited: Arc<IndexMap<String, Value>>,
    pub environment: Vec<Value>,
    pub module_defaults: Vec<Value>,
    pub collections: Vec<String>,
    /// The includes that led here, and then the task.
    pub path: Vec<Place>,
    pub role: Option<Arc<Role>>,
    pub is_handler: bool,
    /// It is in a `rescue`, which only the apply may reach.
    pub is_unsure: bool,
}

pub fn holds(test: &Test, scope: &Scope) -> Result<bool> {
    template::holds(&test.source, scope).map_err(|stop| stop.at(&test.place))
}

pub fn all_hold(tests: &[Test], scope: &Scope) -> Result<bool> {
    tests.iter().map(|it| holds(it, scope)).find(|it| !matches!(it, Ok(true))).unwrap_or(Ok(true))
}

/// A list of text, or text with commas if `splits`.
pub fn texts(value: &Value, scope: &Scope, splits: bool) -> Result<Vec<String>> {
    let value = raw::resolve(value, scope)?;
    let items = vars::one_or_many(&value).into_iter().flat_map(|it| vars::one_or_many(&it));
    let texts = items
        .filter(|it| !it.is_none() && !template::is_omit(it))
        .map(|it| to_text(&it))
        .collect::<Result<Vec<_>>>()?;
    Ok(texts
        .iter()
        .flat_map(|it| it.split(|c| splits && c == ','))
        .map(|it| it.trim().to_owned())
        .collect())
}

pub fn truth(value: &Value, key: &str) -> Result<bool> {
    plan_data::scalars::truth(&to_text(value)?)
        .ok_or_else(|| Stop::failed(format!("`{key}` must be true or false")))
}

impl Context {
    pub fn new(folder: &str) -> Context {
        Context {
            scope: Scope::of_play(folder).with_own([("playbook_dir", folder.into())]),
            guards: Vec::new(),
            tags: Vec::new(),
            inherited: Arc::default(),
            environment: Vec::new(),
            module_defaults: Vec::new(),
            collections: Vec::new(),
            path: Vec::new(),
            role: None,
            is_handler: false,
            is_unsure: false,
        }
    }

    /// A block adds nothing to the way to its tasks.
    pub fn path_to(&self, place: &Place) -> Vec<Place> {
        let is_same_file =
            self.path.last().is_some_and(|last| last.file == place.file && last.line <= place.line);
        self.path[..self.path.len() - usize::from(is_same_file)]
            .iter()
            .chain([place])
            .cloned()
            .collect()
    }

    pub fn enter(&self, keywords: &Keywords, place: &Place) -> Result<Context> {
        let mut inner = Context {
            scope: self.scope.with(Rank::Task, &keywords.vars),
            path: self.path_to(place),
            ..self.clone()
        };
        let (folder, search_path) = (project::parent(&place.file), &self.scope.search_path);
        if search_path.iter().all(|it| it != folder) {
            let (roles, playbook) = search_path.split_at(search_path.len() - 1);
            inner.scope.search_path = [roles, &[folder.to_owned()], playbook].concat().into();
        }
        inner.guards.extend(keywords.when.iter().cloned().map(Guard::Test));
        for (key, value) in &keywords.values {
            match key.as_str() {
                "tags" => inner.tags.extend(texts(value, &inner.scope, true)?),
                "collections" => inner.collections.extend(texts(value, &inner.scope, false)?),
                "environment" => inner.environment.extend(raw::items(value)),
                "module_defaults" => inner.module_defaults.extend(raw::items(value)),
                _ if is_among(&[INHERITED], key) => {
                    drop(Arc::make_mut(&mut inner.inherited).insert(key.clone(), value.clone()))
                }
                _ => {}
            }
        }
        Ok(inner)
    }

    pub fn with_scope(&self, scope: Scope) -> Context {
        Context { scope, ..self.clone() }
    }

    pub fn written(&self, key: &str) -> Option<&Value> {
        self.inherited.get(key)
    }

    pub fn resolve(&self, value: Option<&Value>) -> Result<Option<Value>> {
        let value = value.map(|it| raw::resolve(it, &self.scope)).transpose()?;
        Ok(value.filter(|it| !it.is_none() && !template::is_omit(it) && it.as_str() != Some("")))
    }

    pub fn number(&self, value: Option<&Value>, key: &str) -> Result<Option<f64>> {
        let number = |it: Value| {
            to_text(&it)?
                .trim()
                .parse()
                .map_err(|_| Stop::failed(format!("`{key}` must be a number")))
        };
        self.resolve(value)?.map(number).transpose()
    }

    fn text(&self, key: &str) -> Result<Option<String>> {
        self.resolve(self.written(key))?.as_ref().map(to_text).transpose()
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>> {
        self.resolve(self.written(key))?.map(|it| truth(&it, key)).transpose()
    }

    pub fn is(&self, key: &str) -> Result<bool> {
        Ok(self.flag(key)? == Some(true))
    }

    /// Where it cannot be told, nothing is shown.
    pub fn is_concealed(&self) -> bool {
        self.is("no_log").unwrap_or(true)
    }

    /// For a row. A name that cannot be evaluated stays as it is written.
    pub fn label(&self, name: Option<&Value>) -> Option<String> {
        let written = raw::source(name?)
            .map_or_else(|| name.map(Value::to_string), |it| Some(it.to_owned()))?;
        let own =
            self.resolve(name).ok().flatten().and_then(|it| to_text(&it).ok()).unwrap_or(written);
        let own = secrets::hide(&Vec::from_iter(own.split_whitespace()).join(" "));
        let label = self
            .role
            .iter()
            .fold(own, |own, role| format!("{} : {own}", project::file_name(&role.name)));
        Some(label).filter(|it| !it.is_empty())
    }

    /// By `--tags` and `--skip-tags`.
    pub fn is_selected(&self) -> bool {
        let has = |tag: &str| self.tags.iter().any(|it| it == tag);
        let names = |tag: &String| match tag.as_str() {
            "all" => !has("never"),
            "tagged" => !self.tags.is_empty() && !has("never"),
            "untagged" => self.tags.is_empty(),
            tag => has(tag),
        };
        let is_wanted = has("always")
            || if SETTINGS.tags.is_empty() {
                !has("never")
            } else {
                SETTINGS.tags.iter().any(names)
            };
        let is_skipped =
            SETTINGS.skip_tags.iter().any(|tag| names(tag) && !(tag == "all" && has("always")));
        self.is_handler || is_wanted && !is_skipped
    }

    /// Under which condition its guards hold. One that is false spares those that are unknown.
    pub fn gate(&self) -> Result<Condition> {
        let (mut parts, mut is_unknown) = (Vec::new(), false);
        for guard in &self.guards {
            let part = match guard {
                Guard::Condition(condition) => Ok(condition.clone()),
                // An error may be in a branch that the earlier steps rule out.
                Guard::Test(test) => Condition::of(&|| holds(test, &self.scope)).or_else(|_| {
                    match Condition::all(parts.clone()).holds()? {
                        true => holds(test, &self.scope).map(Condition::Is),
                        false => Ok(Condition::Is(false)),
                    }
                }),
            };
            match part {
                Ok(Condition::Is(false)) => return part,
                Ok(part) => parts.push(part),
                Err(stop) if is_unknown || matches!(stop, Stop::Unknown) => is_unknown = true,
                Err(stop) => return Err(stop),
            }
        }
        let known = Condition::all(parts);
        match is_unknown {
            true if matches!(known.holds(), Ok(false)) => Ok(Condition::Is(false)),
            true => Err(Stop::Unknown),
            false => Ok(known),
        }
    }

    /// A variable beats a keyword. A delegated task does not go by its own host's.
    fn connection_setting(&self, key: &str, is_delegated: bool) -> Result<Option<Value>> {
        let variable =
            if is_delegated { None } else { self.scope.setting(&format!("ansible_{key}"))? };
        variable.map_or_else(|| self.resolve(self.written(key)), |it| Ok(Some(it)))
    }

    fn target(&self) -> Result<Option<String>> {
        let own_way = vars::inventory_of(&OWN_NAME).get("ansible_connection").map(Value::to_string);
        let way = self.connection_setting("connection", false)?.map(|it| it.to_string());
        let name = match (self.text("delegate_to")?, way.as_deref()) {
            (Some(name), _) => name,
            (None, None | Some("ssh" | "smart" | "paramiko")) => return Ok(None),
            (None, way) if way == own_way.as_deref() => return Ok(None),
            (None, Some("local")) => LOCAL_NAMES[0].to_owned(),
            (None, Some(other)) => {
                return Err(Stop::unsupported(format!("the connection `{other}`")));
            }
        };
        let is_own_machine = own_way.as_deref() == Some("local");
        match LOCAL_NAMES.contains(&name.as_str()) {
            _ if name == **OWN_NAME => Ok(None),
            false => Ok(Some(name)),
            true if is_own_machine && LOCAL_NAMES.contains(&&**OWN_NAME) => Ok(None),
            true if SETTINGS.allows_local => Ok(Some("@local".to_owned())),
            true => Err(Stop::failed("this task runs on the machine that `plan` runs on, and the playbook may not reach it")
                .hint("to allow that, set `local = true` under [project] in plan.toml")),
        }
    }

    fn privilege(&self, is_delegated: bool) -> Result<Fields> {
        let setting = |key| self.connection_setting(key, is_delegated);
        let becomes = setting("become")?
            .map(|it| truth(&it, "become"))
            .transpose()?
            .or(SETTINGS.becomes.then_some(true));
        let Some(becomes) = becomes else { return Ok(Vec::new()) };
        if let Some(key) = ["become_exe", "become_flags"]
            .into_iter()
            .find(|it| becomes && self.written(it).is_some())
        {
            return Err(Stop::unsupported(format!("`{key}`")));
        }
        let method = setting("become_method")?.map_or("sudo".to_owned(), |it| it.to_string());
        let user = if becomes {
            setting("become_user")?.map(|it| it.to_string()).filter(|it| it != "root")
        } else {
            None
        };
        let field = |name: &str, value: Wire| (name.to_owned(), value);
        Ok(match (crate::modules::short_name(&method), user) {
            ("su", user) if becomes => vec![
                field("sudo", false.into()),
                field("su_user", user.unwrap_or("root".to_owned()).into()),
            ],
            ("su", _) => vec![field("su_user", false.into())],
            (way @ ("sudo" | "doas"), Some(user)) => {
                vec![field(&format!("{way}_user"), user.into())]
            }
            (way @ ("sudo" | "doas"), None) => vec![field(way, becomes.into())],
            (other, _) => return Err(Stop::unsupported(format!("the `become_method` {other}"))),
        })
    }

    /// `plan` logs in once, as the inventory says.
    fn refuse_other_login(&self) -> Result<()> {
        for (key, name) in [("remote_user", "ansible_user"), ("port", "ansible_port")] {
            let own = vars::inventory_of(&self.scope.host).get(name).cloned();
            let wanted = self
                .scope
                .setting(name)?
                .map_or_else(|| self.resolve(self.written(key)), |it| Ok(Some(it)))?;
            if wanted.is_some()
                && wanted.map(|it| it.to_string())
                    != self.resolve(own.as_ref())?.map(|it| it.to_string())
            {
                return Err(Stop::unsupported(format!(
                    "a `{key}` or `{name}` that the playbook sets"
                ))
                .hint(format!("set `{name}` in the inventory")));
            }
        }
        Ok(())
    }

    /// Where, and as whom, the task looks and acts.
    pub fn host(&self) -> Result<Host> {
        let target = self.target()?;
        if target.is_none() {
            self.refuse_other_login()?;
        }
        let mut options = self.privilege(target.is_some())?;
        let mut environment = IndexMap::<String, Wire>::new();
        for map in &self.environment {
            let map = self.resolve(Some(map))?.unwrap_or_default();
            for (name, value) in vars::one_or_many(&map).iter().flat_map(vars::entries) {
                environment.insert(name, to_text(&value)?.into());
            }
        }
        options.extend(
            (!environment.is_empty())
                .then(|| ("env".to_owned(), Wire::Map(environment.into_iter().collect()))),
        );
        options.extend(target.map(|name| ("on".to_owned(), name.into())));
        Ok(Host { options, path: self.path.clone() })
    }

    /// With `run_once`, all hosts get the answer of the first.
    pub fn for_looking(&self, mut host: Host) -> Result<Host> {
        let is_delegated = matches!(self.text("delegate_to"), Ok(Some(_)))
            || host.options.iter().any(|it| it.0 == "on");
        if self.scope.host != *OWN_NAME && !is_delegated {
            // That host is read as it is now. What is pending here is likely to be pending there.
            if !vars::is_live() {
                host.look("true")?;
            }
            host.options.push(("on".to_owned(), (&*self.scope.host).into()));
        }
        Ok(host)
    }

    /// For a play's facts. Its `environment` may be made from them.
    pub fn reader(&self) -> Host {
        Host { options: self.privilege(false).unwrap_or_default(), path: self.path.clone() }
    }

    pub fn warn(&self, message: &str) {
        engine::log(engine::Level::Warning, message, &self.path);
    }
}
