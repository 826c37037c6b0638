//! Turns what was written into a host's values, for the controller or for a guest.

mod layers;
mod passwords;
mod scope;
mod template;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use plan_core::{Diagnostic, Map, SECRET, Value};
use plan_data::scalars;
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::layers::layers;
use crate::keys;
use crate::limits::REFERENCE_DEPTH;
use crate::model::{HostId, Model};
use crate::precedence::{HostFiles, Stack};
use crate::vars::Setting;

/// Only the controller sees passwords and the environment.
#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    Controller,
    Guest,
}

/// Serves one request on one thread. It is shared, with a lock, only because the template
/// engine's objects must own what they use.
pub struct Resolver {
    model: Arc<Model>,
    audience: Audience,
    host_files: HostFiles,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    views: FxHashMap<HostId, Arc<HostView>>,
    /// `None` while a variable is being resolved, which is how a circle shows.
    resolved: FxHashMap<(HostId, String), Option<Value>>,
    referred_to: FxHashSet<(HostId, String)>,
    depth: usize,
    expanded_bytes: usize,
}

pub struct HostView {
    host: HostId,
    pub stack: Stack,
    /// Ordinary variables that a password is taken from.
    withheld: FxHashSet<String>,
}

impl Resolver {
    pub fn new(model: &Arc<Model>, audience: Audience, host_files: HostFiles) -> Arc<Resolver> {
        Arc::new(Resolver { model: model.clone(), audience, host_files, state: Mutex::default() })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn view(&self, host: HostId) -> Result<Arc<HostView>, Diagnostic> {
        if let Some(view) = self.state().views.get(&host) {
            return Ok(view.clone());
        }
        let stack = Stack::of(&self.model, host, self.host_files)?;
        let withheld = match self.audience {
            Audience::Controller => FxHashSet::default(),
            Audience::Guest => passwords::sources(&self.model, host, &stack)?,
        };
        let view = Arc::new(HostView { host, stack, withheld });
        self.state().views.insert(host, view.clone());
        Ok(view)
    }

    pub fn data(self: &Arc<Self>, host: HostId) -> Result<Map, Diagnostic> {
        let view = self.view(host)?;
        let settings = view.stack.merged().into_iter().filter(|(key, _)| !self.hides(key));
        Ok(settings.map(|(key, setting)| (key, self.variable(&view, key, setting))).collect())
    }

    /// The recipes of the host's values that have one, and that a guest may see.
    pub fn recipes(&self, host: HostId) -> Result<Map, Diagnostic> {
        let view = self.view(host)?;
        let is_shown = |key: &str| !self.hides(key) && !view.withheld.contains(key);
        let settings = view.stack.merged().into_iter().filter(|(key, _)| is_shown(key));
        Ok(settings.filter_map(|(key, setting)| Some((key, setting.recipe.clone()?))).collect())
    }

    fn hides(&self, key: &str) -> bool {
        self.audience == Audience::Guest && keys::is_password(key)
    }

    /// The value of a host's variable, given the setting that wins.
    pub fn variable(self: &Arc<Self>, view: &Arc<HostView>, key: &str, setting: &Setting) -> Value {
        let refuse = |why: &str| scalars::unavailable(format!("`{key}` ({}) {why}", setting.place));
        if self.hides(key) || view.withheld.contains(key) {
            return refuse("holds a connection or become password, which a deploy may not see");
        }
        if !scalars::has_template(&setting.value) {
            return self.expand(view, key, setting);
        }
        let name = (view.host, key.to_owned());
        {
            let mut state = self.state();
            if let Some(known) = state.resolved.get(&name) {
                return known.clone().unwrap_or_else(|| refuse("refers to itself"));
            }
            if state.depth >= REFERENCE_DEPTH {
                return refuse(&format!("is more than {REFERENCE_DEPTH} references deep"));
            }
            state.depth += 1;
            state.resolved.insert(name.clone(), None);
        }
        let value = self.expand(view, key, setting);
        let mut state = self.state();
        state.depth -= 1;
        state.resolved.insert(name, Some(value.clone()));
        value
    }

    /// The value of any setting, whether it wins or not.
    pub fn expand(self: &Arc<Self>, view: &Arc<HostView>, key: &str, setting: &Setting) -> Value {
        let value = setting.with_secrets.as_ref().filter(|_| self.model.vault.is_some());
        // The engine reads its own settings from a guest's data.
        let is_for_guest = self.audience == Audience::Guest && !key.starts_with("plan_");
        let is_kept = self.model.keeps_templates && is_for_guest;
        self.rebuild(value.unwrap_or(&setting.value), &|source| match is_kept {
            true => scalars::text_or_template(source.to_owned()),
            false => template::evaluate(self, view, source, key, &setting.place),
        })
    }

    fn rebuild(&self, value: &Value, evaluate: &impl Fn(&str) -> Value) -> Value {
        match value {
            Value::List(items) => items.iter().map(|item| self.rebuild(item, evaluate)).collect(),
            // A password key may be nested, as in defaults that are kept to be merged with `<<`.
            Value::Map(map) => {
                let shown = map.iter().filter(|(key, _)| !self.hides(key));
                Value::Map(shown.map(|(key, item)| (key, self.rebuild(item, evaluate))).collect())
            }
            Value::Tagged(tag, name)
                if let Some(vault) = &self.model.vault
                    && tag == SECRET
                    && self.audience == Audience::Controller =>
            {
                let revealed = vault.reveal(name.as_text().unwrap_or_default());
                revealed.map_or_else(|error| scalars::unavailable(error.message), Value::Text)
            }
            leaf => scalars::as_template(leaf).map_or_else(|| leaf.clone(), evaluate),
        }
    }
}
