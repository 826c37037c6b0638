//! The built binary, run as a user runs it, against real shells and a real sshd.

mod support;

mod apply;
mod bad_input;
mod bulk;
mod compiled;
mod connections;
mod examples;
mod exec;
mod file_edits;
mod file_trees;
mod files;
mod identity;
mod init;
mod interruption;
mod javascript;
mod languages;
mod modules;
mod owed;
mod prompts;
mod python;
mod queries;
mod random_files;
mod rollouts;
mod sandbox;
mod saved;
mod secrets;
mod soak;
mod system;
mod truth;
mod webserver;
mod windows;
