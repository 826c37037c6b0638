//! Answers the questions of Python and of playbooks about this machine, as far as `plan.toml` grants: each once for the run.
//!
//! `guest-sdk/python/plan/_controller.py` has the other side.

mod machine;
mod paths;
mod playbooks;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use plan_build::python::{bytecode, imports};
use plan_core::sync::lock;
use plan_core::{Diagnostic, GrantLine, Map, Missing, Notifier, Result, Value, text};
use plan_sandbox::{Controller, Packages, Pending, Project, Question, Reply, Transcript};

use crate::config::{self, Config, Grants};
use crate::playbook::Vault;

/// A `later` block may ask these first, so a saved plan always has them.
const ALWAYS_SAVED: [&str; 2] = ["environment", "top"];
/// A callback asks this of a command that it then leaves for the apply.
const MAY_RUN: &str = "may-run";

pub struct Surroundings {
    source: Source,
    notifier: Notifier,
    /// Only a playbook has one.
    vault: Option<Arc<Vault>>,
    replies: Mutex<HashMap<Question, Arc<OnceLock<Result<Reply>>>>>,
}

enum Source {
    Live(Live),
    Saved(BTreeMap<Question, Value>),
}

struct Live {
    root: PathBuf,
    /// That of `plan.toml` which has `grants`.
    table: &'static str,
    grants: Grants,
    read_only_commands: Vec<String>,
    /// Those that secrets come from.
    secret_variables: Vec<String>,
    secret_paths: Vec<PathBuf>,
    /// For an inventory that the run was not given: it runs no command, and asks for no grant.
    is_quiet: bool,
    is_for_playbook: bool,
}

impl Surroundings {
    pub fn of_deploy(config: &Config, notifier: Notifier) -> Arc<Surroundings> {
        Surroundings::new(Source::Live(Live::of_deploy(config)), None, notifier)
    }

    pub fn of_playbook(
        config: &Config,
        vault: Arc<Vault>,
        notifier: Notifier,
    ) -> Arc<Surroundings> {
        let live = Live {
            read_only_commands: config.project.read_only_commands.clone(),
            is_for_playbook: true,
            ..Live::of_deploy(config)
        };
        Surroundings::new(Source::Live(live), Some(vault), notifier)
    }

    pub fn of_inventory(config: &Config, is_quiet: bool, notifier: Notifier) -> Arc<Surroundings> {
        let live = Live { is_quiet, ..Live::new(config, "inventory", config.inventory.clone()) };
        Surroundings::new(Source::Live(live), None, notifier)
    }

    pub fn saved(
        answers: Vec<(Question, Value)>,
        vault: Arc<Vault>,
        notifier: Notifier,
    ) -> Arc<Surroundings> {
        Surroundings::new(Source::Saved(answers.into_iter().collect()), Some(vault), notifier)
    }

    fn new(source: Source, vault: Option<Arc<Vault>>, notifier: Notifier) -> Arc<Surroundings> {
        Arc::new(Surroundings { source, notifier, vault, replies: Mutex::default() })
    }

    fn slot(&self, question: &Question) -> Arc<OnceLock<Result<Reply>>> {
        lock(&self.replies).entry(question.clone()).or_default().clone()
    }

    fn reply(&self, project: &Project, question: &Question) -> Result<Reply> {
        self.slot(question).get_or_init(|| self.work_out(project, question)).clone()
    }

    fn work_out(&self, project: &Project, question: &Question) -> Result<Reply> {
        let Question { kind, subject, turn } = question;
        let is_about_path = paths::KINDS.contains(&kind.as_str());
        let is_at_top = |name: &str| match self.reply(project, &Question::new("top", "")) {
            Ok(Reply::Answer(Value::List(names))) => names.contains(&name.into()),
            _ => true,
        };
        match &self.source {
            _ if kind == "code" => {
                Ok(Reply::Answer(self.code(project, subject, turn).unwrap_or_default()))
            }
            _ if let Some(vault) = &self.vault
                && playbooks::OF_VAULTS.contains(&kind.as_str()) =>
            {
                playbooks::of_vault(vault, project, kind, subject).map(Reply::Answer)
            }
            Source::Live(live) if kind == "is-look" => {
                Ok(Reply::Answer(live.is_look(subject).into()))
            }
            Source::Live(live) if kind == "may-look" => {
                Ok(Reply::Answer(live.may_look(subject, self.notifier).into()))
            }
            Source::Saved(answers) => match answers.get(question) {
                Some(value) => Ok(Reply::Answer(value.clone())),
                None if is_about_path
                    && paths::is_only_the_projects(project, subject, is_at_top) =>
                {
                    Ok(Reply::Answer(Value::Null))
                }
                None => Err(Diagnostic::new(format!(
                    "the saved plan has no answer about `{}` on the machine that made it",
                    text::shorten(subject, 200)
                ))
                .hint(
                    "ask outside the `later` block, or apply the deploy without saving its plan",
                )),
            },
            Source::Live(live) if is_about_path => Ok(live.path(project, kind, subject, is_at_top)),
            Source::Live(live) => live.answer(kind, subject),
        }
    }

    fn code(&self, project: &Project, name: &str, format: &str) -> Option<Value> {
        const LARGEST: u64 = 32 << 20;
        let path = Path::new(name.strip_prefix('/')?);
        project.resolve_for_guest(path).ok().filter(|_| path.starts_with(Packages::FOLDER))?;
        bytecode::of(name, project.read(path, LARGEST).ok()?, format, self.notifier)
            .map(Value::Bytes)
    }
}

impl Controller for Surroundings {
    fn ask(self: Arc<Self>, project: Arc<Project>, question: Question) -> Pending<'static, Reply> {
        Box::pin(async move {
            if let Some(reply) = self.slot(&question).get() {
                return reply.clone();
            }
            let work = tokio::task::spawn_blocking(move || self.reply(&project, &question));
            work.await.map_err(|error| Diagnostic::new(error.to_string()))?
        })
    }

    fn missed(&self, missing: &[Missing]) {
        if matches!(&self.source, Source::Live(live) if !live.is_quiet) {
            missing.iter().for_each(|missing| self.notifier.missed(&missing.line));
        }
    }

    fn transcript(&self, project: &Project) -> Result<Transcript> {
        ALWAYS_SAVED
            .iter()
            .try_for_each(|it| self.reply(project, &Question::new(it, "")).map(drop))?;
        let (mut answers, mut modules) = (Vec::new(), Vec::new());
        let is_worked_out_again =
            |kind: &str| kind == "code" || playbooks::OF_VAULTS.contains(&kind);
        for (question, reply) in
            lock(&self.replies).iter().filter(|it| !is_worked_out_again(&it.0.kind))
        {
            if let Some(Ok(Reply::Answer(value))) = reply.get() {
                if question.kind == MAY_RUN {
                    return Err(Diagnostic::new(format!(
                        "cannot save the plan: a callback runs `{}` on this machine during the apply",
                        text::shorten(&question.subject, 200)
                    ))
                    .hint("call local.shell outside the callback, or apply without saving the plan"));
                }
                answers.push((question.clone(), value.clone()));
            }
        }
        answers.sort_by(|a, b| a.0.cmp(&b.0));
        let used = project.used();
        for (name, package) in project.packages().map(Packages::index).into_iter().flatten() {
            if used.iter().any(|path| path.starts_with(&package.path)) {
                modules.extend(name.split(['.', '~', '-']).next().map(str::to_lowercase));
                modules.extend(name.split(['.', '~']).next().map(str::to_owned));
            }
        }
        let is_own = |path: &&PathBuf| {
            crate::candidates::is_python(path)
                && !project.packages().and_then(|it| it.holding(path)).is_some_and(|it| it.is_copy)
        };
        for path in used.iter().filter(is_own) {
            let source = project.read(path, u64::MAX).unwrap_or_default();
            modules.extend(imports::named(&String::from_utf8_lossy(&source)).map(str::to_owned));
        }
        Ok(Transcript { answers, packages: imports::closure(project, modules) })
    }
}

impl Live {
    fn new(config: &Config, table: &'static str, grants: Grants) -> Live {
        let secret_variables = config.unasked_secrets().variables().cloned().collect();
        let (root, secret_paths) = (config.root.clone(), config.secret_paths());
        Live {
            root,
            table,
            grants,
            read_only_commands: Vec::new(),
            secret_variables,
            secret_paths,
            is_quiet: false,
            is_for_playbook: false,
        }
    }

    fn of_deploy(config: &Config) -> Live {
        let mut live = Live::new(config, "project", config.project.grants());
        live.grants.env.retain(|name| !live.secret_variables.contains(name));
        live
    }

    fn answer(&self, kind: &str, subject: &str) -> Result<Reply> {
        let inspect = |what: String, look: &dyn Fn() -> Value| match self.grants.inspect {
            true => Reply::Answer(look()),
            false => self.refuse(format!("{what} is not granted"), subject, "inspect", None),
        };
        Ok(match kind {
            "environment" => Reply::Answer(self.environment().into()),
            "root" => {
                // The guest has the project at `/` too, and could not tell the two apart.
                let is_clear =
                    self.root.strip_prefix("/").is_ok_and(|it| !self.root.join(it).exists());
                Reply::Answer(self.root.to_str().filter(|_| is_clear).into())
            }
            "top" => Reply::Answer(paths::names_in(Path::new("/")).into_iter().collect()),
            "variable"
                if self.table == "project"
                    && self.secret_variables.iter().any(|it| it == subject) =>
            {
                return Err(Diagnostic::new(format!(
                    "`{subject}` holds a secret, so no deploy sees it"
                ))
                .hint("pass the secret to a step with `host.secret`"));
            }
            "variable" => self.refuse(
                format!("`{subject}` is set, but not granted"),
                subject,
                "env",
                Some(subject),
            ),
            "command" | MAY_RUN
                if self.is_quiet || !self.grants.commands.iter().any(|it| it == subject) =>
            {
                let who = if self.is_for_playbook { "a lookup" } else { "local.shell" };
                let what = format!("{who} may not run `{}`", text::shorten(subject, 200));
                self.refuse(what, subject, "commands", Some(subject))
            }
            MAY_RUN => Reply::Answer(true.into()),
            "command" => Reply::Answer(machine::run(subject, &self.root, &self.secret_variables)?),
            "program" => {
                inspect(format!("looking for the program `{subject}` on this machine"), &|| {
                    machine::which(subject)
                })
            }
            "machine" => inspect(format!("asking for this machine's {subject}"), &|| {
                machine::describe(subject)
            }),
            _ => {
                return Err(Diagnostic::new(format!(
                    "plan knows no question `{}`",
                    text::shorten(kind, 40)
                )));
            }
        })
    }

    /// A variable that is withheld has no value. The home folder's name is needed to ask for files.
    fn environment(&self) -> Map {
        let all =
            std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
        let mut variables = Map::from_iter(all.map(|(name, value)| {
            let is_granted = name == "HOME" || self.grants.env.contains(&name);
            (name, is_granted.then(|| Value::text_or_bytes(value.into_encoded_bytes())).into())
        }));
        if let (None, Some(home)) = (variables.get("HOME"), std::env::home_dir()) {
            variables.insert("HOME", home.display().to_string());
        }
        variables.sort_keys();
        variables
    }

    fn refuse(&self, what: String, subject: &str, key: &'static str, entry: Option<&str>) -> Reply {
        let (file, entry) = (self.root.join(config::FILE), entry.map(str::to_owned));
        let line = GrantLine { file, table: self.table, key, entry };
        Reply::Refused(Missing { what, subject: subject.to_owned(), line })
    }
}
