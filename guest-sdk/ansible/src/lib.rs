//! Runs an Ansible playbook for one host, as a deploy.
//!
//! `playbook` reads the files, `vars` and `template` give values, `modules` translate a task into
//! steps, and `run` takes the tasks in order. A task whose values only the apply can tell becomes a
//! `later` block.

mod engine;
mod modules;
mod playbook;
mod project;
mod run;
mod stop;
mod template;
mod vars;

plan_sdk::deploy!(run::playbook);
