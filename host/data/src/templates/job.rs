//! One rendering, as plain data that can be handed to another process.

use plan_core::{Diagnostic, Map};
use serde::{Deserialize, Serialize};

use super::{Templates, Whitespace};
use crate::Composed;

const INLINE: &str = "<inline>";

#[derive(Serialize, Deserialize)]
pub struct TemplateJob {
    pub source: TemplateSource,
    pub whitespace: Whitespace,
    pub variables: Map,
}

#[derive(Serialize, Deserialize)]
pub enum TemplateSource {
    File(String),
    Inline(String),
}

impl TemplateJob {
    /// What errors call the template.
    pub fn name(&self) -> &str {
        match &self.source {
            TemplateSource::File(name) => name,
            TemplateSource::Inline(_) => INLINE,
        }
    }
}

impl Templates {
    /// Nothing here bounds its memory, or the time of one instruction.
    pub fn run(&self, job: &TemplateJob) -> Result<Composed, Diagnostic> {
        let inline = match &job.source {
            TemplateSource::File(_) => None,
            TemplateSource::Inline(text) => Some((INLINE, text.as_str())),
        };
        let is_usual = inline.is_none() && job.whitespace == Whitespace::default();
        let adapted = (!is_usual).then(|| self.adapted(job.whitespace, inline)).transpose()?;
        adapted.as_ref().unwrap_or(self).render(job.name(), &job.variables)
    }
}
