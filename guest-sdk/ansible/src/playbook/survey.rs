//! What tasks may do, told without running them.

use std::collections::BTreeSet;

use super::task::{self, Action, Body, FREE_FORM, Task};
use crate::project;
use crate::stop::Place;
use crate::vars::raw;

#[derive(Default)]
pub struct Survey {
    /// The variables that they may set.
    pub names: BTreeSet<String>,
    /// They may set others too.
    pub is_open: bool,
    /// The handlers that they may notify. An empty name stands for any.
    pub notified: BTreeSet<String>,
    /// Each module with its task.
    pub modules: Vec<(String, Place)>,
    seen: BTreeSet<String>,
}

impl Survey {
    pub fn add_file(&mut self, path: &str) {
        if self.seen.insert(path.to_owned()) {
            match task::read_file(path) {
                Ok(tasks) => self.add_tasks(&tasks),
                Err(_) => self.is_open = true,
            }
        }
    }

    pub fn add_role(&mut self, path: &str) {
        project::files_below(&project::join(path, "tasks"))
            .iter()
            .for_each(|file| self.add_file(file));
    }

    pub fn add_tasks(&mut self, tasks: &[Task]) {
        for task in tasks {
            let notified = task.keywords.get("notify").into_iter().flat_map(raw::items);
            self.notified.extend(notified.map(|it| it.as_str().unwrap_or_default().to_owned()));
            match &task.body {
                Body::Block { tasks, rescue, always } => {
                    [tasks, rescue, always].into_iter().for_each(|it| self.add_tasks(it))
                }
                Body::Action(action) => self.add_action(action, &task.place),
            }
        }
    }

    fn add_action(&mut self, action: &Action, place: &Place) {
        self.names.extend(action.register.clone());
        self.modules.push((action.module.clone(), place.clone()));
        match action.module.as_str() {
            "set_fact" => {
                for (name, _) in action.arguments.iter().flat_map(raw::entries) {
                    self.is_open |= raw::is_template(&name) || name == FREE_FORM;
                    self.names.insert(name);
                }
            }
            "include_tasks" | "import_tasks" => {
                let name = action.argument(&["file", FREE_FORM]);
                match name
                    .as_ref()
                    .and_then(|it| it.as_str())
                    .map(|it| project::join(project::parent(&place.file), it))
                {
                    Some(path) => self.add_file(&path),
                    None => self.is_open = true,
                }
            }
            "include_role" | "import_role" | "include_vars" | "meta" => self.is_open = true,
            module => self.names.extend(crate::vars::facts::set_by(module, action)),
        }
    }
}
