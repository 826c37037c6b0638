//! Roles, with their dependencies.

use std::sync::Arc;

use super::action::Turn;
use super::builtins::only;
use super::context::truth;
use super::{Context, End, Runner, specs};
use crate::playbook::role::{Mention, Role};
use crate::playbook::task::{Body, Task};
use crate::project;
use crate::stop::{Result, Stop};
use crate::template::to_text;
use crate::vars::{Rank, Variables, raw, store};

const ARGUMENTS: &str = "name role tasks_from vars_from defaults_from handlers_from allow_duplicates public apply rolespec_validate";

/// A role that is ready to run.
pub struct Loaded {
    role: Arc<Role>,
    context: Context,
    dependencies: Vec<Loaded>,
    /// With those of its dependencies first.
    defaults: Vec<Variables>,
    vars: Vec<Variables>,
    entry: Entry,
    /// It runs once in a play for each of these. `None` for any number of times.
    identity: Option<String>,
}

/// Which files of a role are read.
#[derive(Clone)]
struct Entry {
    tasks: String,
    vars: String,
    defaults: String,
    handlers: String,
    validates: bool,
}

impl Default for Entry {
    fn default() -> Entry {
        let [tasks, vars, defaults, handlers] = ["main"; 4].map(str::to_owned);
        Entry { tasks, vars, defaults, handlers, validates: true }
    }
}

fn find(name: &minijinja::Value, context: &Context) -> Result<Role> {
    let name = to_text(&raw::resolve(name, &context.scope)?)?;
    let playbook = context.scope.search_path.last().map(String::as_str);
    let near = Vec::from_iter(
        playbook.into_iter().chain(context.role.as_ref().map(|it| project::parent(&it.path))),
    );
    Role::find(&name, &near, &context.collections)
}

/// That of an `include_role` or an `import_role`.
pub fn named(turn: Turn) -> Result<Role> {
    let name = turn.action.argument(&["name", "role"]);
    find(
        &name.ok_or_else(|| Stop::invalid(format!("`{}` needs a `name`", turn.action.module)))?,
        turn.context,
    )
}

impl Loaded {
    pub fn of(mention: &Mention, outer: &Context) -> Result<Loaded> {
        let load = || {
            let role = find(&mention.name, outer)?;
            let written = &mention.keywords;
            let conditions = Vec::from_iter(written.when.iter().map(|it| &it.source));
            let identity = [&mention.parameters, &written.vars].map(|all| {
                Vec::from_iter(all.iter().map(|(key, it)| (key.clone(), raw::describe(it))))
            });
            let identity =
                format!("{} {identity:?} {conditions:?} {:?}", role.path, written.get("tags"));
            let keywords = crate::playbook::keywords::Keywords {
                vars: Variables::default(),
                ..written.clone()
            };
            let mut context = outer.enter(&keywords, &mention.place)?;
            context.scope = context.scope.with(Rank::Parameters, &mention.parameters);
            Loaded::load(role, Entry::default(), context, &written.vars, Some(identity))
        };
        load().map_err(|stop: Stop| stop.in_task(&outer.path_to(&mention.place)))
    }

    fn load(
        role: Role,
        entry: Entry,
        mut context: Context,
        given: &Variables,
        identity: Option<String>,
    ) -> Result<Loaded> {
        if context.path.len() > 60 {
            return Err(Stop::invalid(format!("the role `{}` depends on itself", role.name)));
        }
        let (role, outer_scope) = (Arc::new(role), context.scope.clone());
        let (meta, own_defaults, own_vars) = (
            role.meta()?,
            role.variables("defaults", &entry.defaults)?,
            role.variables("vars", &entry.vars)?,
        );
        let short_name = role
            .collection
            .as_ref()
            .map_or(project::file_name(&role.name), |_| project::file_name(&role.path));
        let names = [
            ("role_name", short_name),
            ("ansible_role_name", &role.name),
            ("role_path", &role.path),
        ]
        .map(|(key, it)| (key, it.into()));
        let scope_with = |defaults: &[Variables], vars: &[Variables]| {
            let ranked = defaults
                .iter()
                .map(|it| (Rank::RoleDefaults, it))
                .chain(vars.iter().map(|it| (Rank::RoleVars, it)));
            let mut scope = ranked
                .fold(outer_scope.clone(), |scope, (rank, it)| scope.with(rank, it))
                .with_own(names.clone());
            scope = scope
                .with_own(role.collection.iter().map(|it| ("ansible_collection_name", it.into())));
            scope.search_path = [role.path.clone()]
                .into_iter()
                .chain(outer_scope.search_path.iter().cloned())
                .collect();
            scope
        };
        context.scope =
            scope_with(std::slice::from_ref(&own_defaults), &[given.clone(), own_vars.clone()]);
        (context.role, context.collections) = (Some(role.clone()), meta.collections);
        context.path.push(crate::stop::Place { file: role.path.as_str().into(), line: 0 });
        let dependencies = meta
            .dependencies
            .iter()
            .map(|it| Loaded::of(it, &context))
            .collect::<Result<Vec<_>>>()?;
        context.path.pop();
        let defaults = Vec::from_iter(
            dependencies.iter().flat_map(|it| it.defaults.clone()).chain([own_defaults]),
        );
        let vars =
            Vec::from_iter(dependencies.iter().flat_map(|it| it.vars.clone()).chain([own_vars]));
        context.scope = scope_with(&defaults, &[&vars[..], std::slice::from_ref(given)].concat());
        Ok(Loaded {
            role,
            context,
            dependencies,
            defaults,
            vars,
            entry,
            identity: identity.filter(|_| !meta.allows_duplicates),
        })
    }

    /// The variables that list a play's roles.
    pub fn lists(roles: &[Loaded]) -> Variables {
        fn below(role: &Loaded) -> Vec<String> {
            let with_own = |it: &Loaded| [below(it), vec![it.role.name.clone()]].concat();
            role.dependencies.iter().flat_map(with_own).collect()
        }
        let own = Vec::from_iter(roles.iter().map(|it| it.role.name.clone()));
        let needed = indexmap::IndexSet::<String>::from_iter(roles.iter().flat_map(below));
        let all = indexmap::IndexSet::<&String>::from_iter(needed.iter().chain(&own));
        crate::vars::variables([
            ("ansible_role_names", all.into_iter().cloned().collect()),
            ("ansible_dependent_role_names", needed.iter().cloned().collect()),
            ("ansible_play_role_names", own.clone().into()),
            ("role_names", own.into()),
        ])
    }

    /// Lets the whole play see its variables.
    pub fn publish(&self) {
        store::with_play(|play| {
            play.role_defaults.extend_from_slice(&self.defaults);
            play.role_vars.extend_from_slice(&self.vars);
        });
    }

    fn included(turn: Turn) -> Result<(Loaded, bool)> {
        let arguments = only(turn, ARGUMENTS)?;
        let get = |key: &str| turn.context.resolve(arguments.get(key));
        let file = |key| Ok::<_, Stop>(get(key)?.map_or("main".to_owned(), |it| it.to_string()));
        let is = |key, default| get(key)?.map_or(Ok(default), |it| truth(&it, key));
        let entry = Entry {
            tasks: file("tasks_from")?,
            vars: file("vars_from")?,
            defaults: file("defaults_from")?,
            handlers: file("handlers_from")?,
            validates: is("rolespec_validate", true)?,
        };
        let role = named(turn)?;
        let identity =
            (!is("allow_duplicates", true)?).then(|| format!("{} {}", role.path, entry.tasks));
        let loaded =
            Loaded::load(role, entry, turn.context.clone(), &Variables::default(), identity)?;
        Ok((loaded, is("public", turn.action.module == "import_role")?))
    }
}

/// Ansible reads imports before a play starts, so earlier tasks see their variables too.
pub fn publish_imports(tasks: &[Task], context: &Context) {
    for task in tasks {
        match &task.body {
            Body::Block { tasks, .. } => publish_imports(tasks, context),
            // An error shows when the task has its turn.
            Body::Action(action) if action.module == "import_role" => {
                Loaded::included(Turn { task, action, context })
                    .iter()
                    .filter(|it| it.1)
                    .for_each(|it| it.0.publish())
            }
            Body::Action(_) => {}
        }
    }
}

impl Runner {
    pub(super) fn add_handlers_of(&mut self, loaded: &Loaded) -> Result<()> {
        loaded.dependencies.iter().try_for_each(|it| self.add_handlers_of(it))?;
        let mut context = loaded.context.clone();
        context.guards.retain(|it| matches!(it, super::context::Guard::Test(_)));
        context.is_unsure = false;
        self.add_handlers(&loaded.role.tasks("handlers", &loaded.entry.handlers)?, &context)
    }

    pub(super) fn role(&mut self, loaded: &Loaded) -> Result<()> {
        let Loaded { role, context, entry, identity, .. } = loaded;
        if identity.as_ref().is_some_and(|it| self.state.roles_done.contains(it)) {
            return Ok(());
        }
        loaded.dependencies.iter().try_for_each(|it| self.role(it))?;
        let is_reached = context.gate().and_then(|it| it.holds());
        if let (Ok(true), true, Some((options, place))) =
            (&is_reached, entry.validates, role.argument_specs(&entry.tasks)?)
        {
            specs::check(&options, &context.scope)
                .map_err(|stop| stop.at(&place).in_task(&context.path))?;
        }
        let before = self.state.tasks_run;
        self.tasks(&role.tasks("tasks", &entry.tasks)?, context)?;
        self.state.roles_done.extend(identity.clone().filter(|_| self.state.tasks_run > before));
        self.state.end.take_if(|it| *it == End::Role);
        Ok(())
    }

    pub(super) fn include_role(&mut self, turn: Turn) -> Result<()> {
        let (loaded, is_public) = Loaded::included(turn)?;
        if is_public {
            loaded.publish();
        }
        self.add_handlers_of(&loaded)?;
        self.role(&loaded)
    }
}
