//! Turns what was written into a host's values, for the controller or for a guest.

use std::sync::Arc;

use plan_core::{Diagnostic, Map, Value};

use crate::model::Model;
use crate::precedence::{HostFiles, Stack};
use crate::vars::{self, Setting};
use crate::{HostId, keys};

#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    Controller,
    Guest,
}

pub struct Resolver {
    model: Arc<Model>,
    audience: Audience,
    host_files: HostFiles,
}

pub struct HostView {
    pub stack: Stack,
}

impl Resolver {
    pub fn new(model: &Arc<Model>, audience: Audience, host_files: HostFiles) -> Arc<Resolver> {
        Arc::new(Resolver { model: model.clone(), audience, host_files })
    }

    pub fn view(&self, host: HostId) -> Result<Arc<HostView>, Diagnostic> {
        Ok(Arc::new(HostView { stack: Stack::of(&self.model, host, self.host_files)? }))
    }

    pub fn data(&self, host: HostId) -> Result<Map, Diagnostic> {
        let view = self.view(host)?;
        let shown = |key: &str| self.audience == Audience::Controller || !keys::is_password(key);
        let settings = view.stack.merged().into_iter().filter(|(key, _)| shown(key));
        Ok(settings.map(|(key, setting)| (key, self.variable(&view, key, setting))).collect())
    }

    pub fn variable(&self, view: &HostView, key: &str, setting: &Setting) -> Value {
        self.expand(view, key, setting)
    }

    pub fn expand(&self, _: &HostView, key: &str, setting: &Setting) -> Value {
        if vars::any_leaf(&setting.value, &|leaf| vars::as_template(leaf).is_some()) {
            return vars::unavailable(format!("`{key}` ({}) holds a reference", setting.place));
        }
        setting.value.clone()
    }
}
