//! Playbooks, roles and files of tasks, as they are written. Nothing here evaluates a template.

pub mod document;
pub mod keywords;
pub mod play;
pub mod role;
pub mod survey;
pub mod task;
