//! The plays of a playbook, one after the other.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use minijinja::Value;
use plan_sdk::Value as Wire;

use super::context::{texts, truth};
use super::roles::{self, Loaded};
use super::{Context, Runner, State};
use crate::engine::{self, Fields};
use crate::playbook::document::Document;
use crate::playbook::keywords::Keywords;
use crate::playbook::play::{self, Entry, Play};
use crate::playbook::survey::Survey;
use crate::project::{self, SETTINGS};
use crate::stop::{Result, Stop};
use crate::template::to_text;
use crate::vars::store::{self, PlayVariables};
use crate::vars::{self, Variables, facts, raw};

const SECTIONS: [&str; 3] = ["pre_tasks", "tasks", "post_tasks"];

/// A play, with what the imports that led to it give.
struct Imported {
    play: Play,
    context: Context,
    vars: Vec<Variables>,
}

thread_local! {
    static PLAYS: RefCell<Rc<[Imported]>> = RefCell::default();
    static PATTERN: RefCell<String> = RefCell::default();
}

pub fn pattern_of_play() -> String {
    PATTERN.with_borrow(Clone::clone)
}

/// In any play, for any host.
pub fn is_set_by_a_task(name: &str) -> bool {
    thread_local!(static SURVEY: OnceCell<Survey> = const { OnceCell::new() });
    let survey = || {
        let mut survey = Survey::default();
        for Imported { play, context, .. } in PLAYS.with_borrow(Rc::clone).iter() {
            SECTIONS
                .iter()
                .flat_map(|key| play.tasks(key))
                .for_each(|tasks| survey.add_tasks(&tasks));
            let names = play
                .roles()
                .into_iter()
                .flatten()
                .filter_map(|it| it.name.as_str().map(str::to_owned));
            let roles = names.flat_map(|name| {
                crate::playbook::role::Role::find(&name, &[&context.scope.search_path[0]], &[])
            });
            roles.for_each(|role| survey.add_role(&role.path));
        }
        survey
    };
    SURVEY.with(|it| it.get_or_init(survey).names.contains(name))
}

fn without_vars(keywords: &Keywords) -> Keywords {
    Keywords { vars: Variables::default(), ..keywords.clone() }
}

fn collect(path: &str, outer: &Context, vars: &[Variables], all: &mut Vec<Imported>) -> Result<()> {
    let mut context = outer.clone();
    context.scope = Context::new(project::parent(path)).scope;
    for entry in play::read_file(path)? {
        let (file, keywords, place) = match entry {
            Entry::Play(play) => {
                all.push(Imported { play, context: context.clone(), vars: vars.to_vec() });
                continue;
            }
            Entry::Import { file, keywords, place } => (file, keywords, place),
        };
        let mut import = || {
            let mut inner = context.enter(&without_vars(&keywords), &place)?;
            let name = to_text(&raw::resolve(
                &file,
                &inner.scope.with(vars::Rank::Task, &keywords.vars),
            )?)?;
            let path = project::join(project::parent(path), &name);
            if inner.path.iter().any(|it| *it.file == path) {
                return Err(Stop::invalid(format!(
                    "this playbook imports {}, which has led to it",
                    project::shown(&path)
                )));
            }
            inner.path.push(crate::stop::Place { file: path.as_str().into(), line: 0 });
            collect(&path, &inner, &[vars, std::slice::from_ref(&keywords.vars)].concat(), all)
        };
        import().map_err(|stop| stop.at(&place))?;
    }
    Ok(())
}

fn add_play_variables(variables: Variables) {
    store::with_play(|play| play.own.push(variables));
}

/// Nobody is asked, so `-e` or a default must answer.
fn answer_prompts(prompts: &Value, context: &Context) -> Result<()> {
    for prompt in vars::one_or_many(&raw::bind(prompts, &context.scope)?) {
        let (name, default) = (
            prompt.get_attr("name").unwrap_or_default().to_string(),
            prompt.get_attr("default").unwrap_or_default(),
        );
        match SETTINGS.extra_vars.contains(&name) {
            true => {}
            false if default.is_undefined() => {
                return Err(Stop::invalid(format!("the play would ask for `{name}`"))
                    .hint(format!("give it with `-e {name}=…`")));
            }
            false => add_play_variables(vars::variables([(name, default)])),
        }
    }
    Ok(())
}

/// An item may be a list, of which the first that exists counts.
fn read_vars_files(files: &Value, context: &Context) -> Result<()> {
    for item in raw::items(files) {
        let names = texts(&item, &context.scope, false)?;
        let found = names.iter().find_map(|name| context.scope.search("vars", name));
        let path = found.map_or_else(|| context.scope.find("vars", &names.concat()), Ok)?;
        add_play_variables(Document::read(&path)?.variables()?);
    }
    Ok(())
}

fn rollout(play: &Play, context: &Context) -> Result<Fields> {
    let size = |text: String| text.parse::<i64>().map_or(Wire::Text(text), Wire::Int);
    let sizes =
        play.keywords.get("serial").map_or(Ok(Vec::new()), |it| texts(it, &context.scope, true))?;
    let sizes = Vec::from_iter(sizes.into_iter().filter(|it| it != "0").map(size));
    let share = context
        .number(play.keywords.get("max_fail_percentage"), "max_fail_percentage")?
        .map(|it| Wire::from(format!("{it}%")));
    let failures = if context.is("any_errors_fatal")? { Some(0.into()) } else { share };
    let batch = (!sizes.is_empty()).then(|| ("batch".to_owned(), Wire::List(sizes)));
    Ok(batch.into_iter().chain(failures.map(|it| ("max_failures".to_owned(), it))).collect())
}

impl Runner {
    pub(super) fn plays(&mut self) -> Result<()> {
        let mut all = Vec::new();
        collect(&SETTINGS.playbook, &Context::new(&SETTINGS.root), &[], &mut all)?;
        let all = Rc::<[Imported]>::from(all);
        PLAYS.set(all.clone());
        for imported in all.iter() {
            let Imported { play, context, .. } = imported;
            let path = context.path_to(&play.place);
            super::PLACE.set(Some(play.place.clone()));
            // Every host has each heading, so that one play ends before the next begins.
            if all.len() > 1 {
                let written = |key| {
                    play.keywords.get(key).map(|it| {
                        Vec::from_iter(
                            raw::items(it)
                                .iter()
                                .map(|it| raw::source(it).map_or(it.to_string(), str::to_owned)),
                        )
                        .join(",")
                    })
                };
                engine::section(&written("name").or(written("hosts")).unwrap_or_default(), &path);
            }
            self.state = State { has_started: self.state.has_started, ..State::default() };
            self.play(imported).map_err(|stop| stop.in_task(&path))?;
        }
        Ok(())
    }

    fn play(&mut self, Imported { play, context, vars }: &Imported) -> Result<()> {
        let keyword = |key| play.keywords.get(key);
        store::with_play(|it| {
            *it = PlayVariables {
                own: [std::slice::from_ref(&play.keywords.vars), vars].concat(),
                ..PlayVariables::default()
            }
        });
        let pattern = keyword("hosts")
            .map_or(Ok(Vec::new()), |it| texts(it, &context.scope, false))?
            .join(",");
        let is_own = vars::matches(&pattern);
        if !is_own && self.state.has_started {
            return Ok(());
        }
        self.state.only_seeks_start = !is_own;
        let mut context = context.enter(&without_vars(&play.keywords), &play.place)?;
        let name = context.label(keyword("name")).unwrap_or(pattern.clone());
        context.scope = context.scope.with_own([("ansible_play_name", name.as_str().into())]);
        PATTERN.set(pattern);
        if keyword("fact_path").is_some() {
            return Err(Stop::unsupported("`fact_path`"));
        }
        if is_own {
            keyword("vars_prompt").into_iter().try_for_each(|it| answer_prompts(it, &context))?;
            let gathers = context.resolve(keyword("gather_facts"))?;
            if gathers.map_or(Ok(true), |it| truth(&it, "gather_facts"))? {
                facts::gather(context.reader());
            }
            keyword("vars_files").into_iter().try_for_each(|it| read_vars_files(it, &context))?;
        }

        let roles =
            play.roles()?.iter().map(|it| Loaded::of(it, &context)).collect::<Result<Vec<_>>>()?;
        let sections = SECTIONS.iter().map(|key| play.tasks(key)).collect::<Result<Vec<_>>>()?;
        add_play_variables(Loaded::lists(&roles));
        roles.iter().for_each(Loaded::publish);
        sections.iter().for_each(|tasks| roles::publish_imports(tasks, &context));
        roles.iter().try_for_each(|it| self.add_handlers_of(it))?;
        self.add_handlers(&play.tasks("handlers")?, &context)?;

        let rollout = if is_own { rollout(play, &context)? } else { Vec::new() };
        let is_rolled_out = !rollout.is_empty();
        if is_rolled_out {
            engine::enter(
                "rollout",
                [rollout, vec![("name".to_owned(), name.into())]].concat(),
                &context.path,
            );
        }
        for (key, tasks) in SECTIONS.iter().zip(&sections) {
            roles.iter().filter(|_| *key == "tasks").try_for_each(|it| self.role(it))?;
            self.tasks(tasks, &context)?;
            if self.state.end.is_none() {
                self.flush_handlers()?;
            }
        }
        if is_rolled_out {
            engine::leave(&context.path);
        }
        Ok(())
    }
}
