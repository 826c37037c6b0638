//! The tasks that bring in other tasks, and `meta`.

use std::sync::{Arc, Mutex};

use plan_core::sync::lock;

use super::action::Turn;
use super::builtins::only;
use super::condition::Promise;
use super::context::Guard;
use super::handlers::Notice;
use super::later::{Block, foresee_unknown};
use super::{Condition, Context, End, Runner, roles};
use crate::playbook::keywords::Keywords;
use crate::playbook::survey::Survey;
use crate::playbook::task::{self, Action, FREE_FORM, Task, Tasks};
use crate::project;
use crate::stop::{Result, Stop};
use crate::template::to_text;
use crate::vars::{Rank, is_live, raw, store};

pub const NAMES: [&str; 5] =
    ["import_role", "import_tasks", "include_role", "include_tasks", "meta"];
const DEEPEST: usize = 60;

fn file_of(turn: Turn) -> Result<String> {
    let arguments = only(turn, &format!("{FREE_FORM} file apply"))?;
    let name = turn.context.resolve(arguments.get("file").or(arguments.get(FREE_FORM)))?;
    let name = to_text(
        &name.ok_or_else(|| Stop::failed(format!("`{}` needs a file", turn.action.module)))?,
    )?;
    // Beside the file that names it, or beside one that led to that.
    let beside = turn
        .context
        .path
        .iter()
        .rev()
        .map(|it| project::join(project::parent(&it.file), name.trim()));
    let found = Vec::from_iter(beside).into_iter().find(|it| project::exists(it));
    found.map_or_else(|| turn.context.scope.find("tasks", name.trim()), Ok)
}

/// The tasks of a file, and `turn`'s context for them.
pub fn load_tasks(turn: Turn) -> Result<(Tasks, Context)> {
    let (path, mut context) = (file_of(turn)?, turn.context.clone());
    // So that the first task, which may be in this very file, does not take the include's place.
    context.path.push(crate::stop::Place { file: path.as_str().into(), line: 0 });
    Ok((task::read_file(&path)?, context))
}

/// An include passes on its variables and its `apply`, and none of its own keywords.
fn inside(turn: Turn, outer: &Context, item: super::loops::Item) -> Result<Context> {
    let mut context = Context { path: turn.context.path.clone(), ..outer.clone() };
    context.scope = outer.scope.with(Rank::Parameters, &turn.task.keywords.vars).with_own(item);
    context.guards.retain(|it| matches!(it, Guard::Test(_)) || !outer.is_handler);
    let Some(apply) = turn.action.argument(&["apply"]) else { return Ok(context) };
    let mut keywords =
        Keywords { values: raw::entries(&apply).into_iter().collect(), ..Keywords::default() };
    keywords.vars =
        crate::vars::variables(keywords.values.shift_remove("vars").iter().flat_map(raw::entries));
    let tests = keywords.values.shift_remove("when").into_iter().flat_map(|it| raw::items(&it));
    keywords.when = tests
        .map(|source| crate::playbook::keywords::Test { source, place: turn.task.place.clone() })
        .collect();
    context.enter(&keywords, &turn.task.place)
}

impl Runner {
    pub(super) fn include(
        &mut self,
        task: &Task,
        action: &Action,
        context: &Context,
        outer: &Context,
    ) -> Result<()> {
        let turn = Turn { task, action, context };
        if context.path.len() > DEEPEST {
            return Err(Stop::invalid(format!("includes are nested more than {DEEPEST} deep"))
                .hint("do these files include each other?"));
        }
        match action.module.as_str() {
            "import_tasks" | "import_role" if action.items.is_some() => {
                Err(Stop::invalid(format!("`{}` cannot have a loop", action.module)))
            }
            "import_tasks" | "import_role" => self.bring_in(turn),
            _ if !context.is_selected() => Ok(()),
            _ => {
                let turn = Turn { context: &self.settled(context)?, ..turn };
                match self.prepare_includes(turn, outer) {
                    Err(Stop::Unknown) if !is_live() => self.include_later(turn, outer),
                    contexts => self.include_each(turn, contexts?),
                }
            }
        }
    }

    fn bring_in(&mut self, turn: Turn) -> Result<()> {
        match turn.action.module.as_str() {
            "meta" => self.meta(turn),
            "import_role" | "include_role" => self.include_role(turn),
            _ => load_tasks(turn).and_then(|(tasks, context)| self.tasks(&tasks, &context)),
        }
    }

    /// One context for each item that is not skipped. It emits nothing if it fails.
    fn prepare_includes(
        &mut self,
        turn: Turn,
        outer: &Context,
    ) -> Result<Vec<(Context, Option<Context>)>> {
        let mut all = Vec::new();
        for item in Runner::items(turn)?.unwrap_or(vec![Vec::new()]) {
            let own = turn.context.with_scope(turn.context.scope.with_own(item.clone()));
            let is_reached = match own.gate().and_then(|it| it.holds()) {
                Ok(false) => continue,
                Ok(true) => !(own.is_unsure && turn.action.module == "meta"),
                Err(Stop::Unknown) => false,
                Err(stop) => return Err(stop),
            };
            // Where it may never be reached, a missing file is an error only for the apply.
            let named = Turn { context: &own, ..turn };
            match if turn.action.module == "include_role" {
                roles::named(named).map(drop)
            } else if turn.action.module == "meta" {
                Ok(())
            } else {
                file_of(named).map(drop)
            } {
                Err(_) if !is_reached => return Err(Stop::Unknown),
                found => found?,
            }
            all.push((inside(named, outer, item)?, (!is_reached).then_some(own)));
        }
        Ok(all)
    }

    /// Where only the apply can tell whether an include is reached, each of its tasks waits for that.
    fn include_each(
        &mut self,
        turn: Turn,
        mut contexts: Vec<(Context, Option<Context>)>,
    ) -> Result<()> {
        for (context, own) in &mut contexts {
            let Some(own) = own else { continue };
            let condition = match own.gate() {
                Ok(gate) if gate.to_wire().is_some() && !own.is_unsure => gate,
                _ => {
                    let (reached, (when, own)) = (Promise::new(), Runner::split_guards(own));
                    let name = turn.label().unwrap_or_else(|| turn.action.module.clone());
                    self.later(Block { name, only_looks: true, when }, &own, |_| {
                        reached.keep(Condition::Is(own.gate()?.holds()?));
                        Ok(())
                    });
                    reached.condition()
                }
            };
            context.guards.insert(0, Guard::Condition(condition));
        }
        contexts.iter().try_for_each(|(context, _)| self.bring_in(Turn { context, ..turn }))
    }

    /// Its items, or its file, are not known, so its tasks cannot be shown.
    fn include_later(&mut self, turn: Turn, outer: &Context) -> Result<()> {
        let mut survey = Survey::default();
        match (turn.action.module.as_str(), file_of(turn), roles::named(turn)) {
            ("include_tasks", Ok(file), _) => survey.add_file(&file),
            ("include_role", _, Ok(role)) => survey.add_role(&role.path),
            _ => survey.is_open = true,
        }
        let unknown = survey
            .modules
            .iter()
            .filter(|(name, _)| !super::knows(name) && !raw::is_template(name));
        unknown.for_each(|(name, place)| {
            let text = format!(
                "plan does not support the module `{name}`, so the apply fails if it gets there"
            );
            crate::engine::log(crate::engine::Level::Warning, &text, std::slice::from_ref(place));
        });
        let (actual, (when, inner)) =
            (Arc::new(Mutex::new(Vec::new())), Runner::split_guards(turn.context));
        let name = turn.label().unwrap_or_else(|| turn.action.module.clone());
        let block = self.later(Block { name, only_looks: false, when }, turn.context, |runner| {
            let (turn, known_handlers) =
                (Turn { context: &inner, ..turn }, runner.state.handlers.len());
            let contexts = runner.prepare_includes(turn, outer)?;
            runner.include_each(turn, contexts)?;
            // Those that its roles have brought are gone after it.
            runner.run_handlers(known_handlers)?;
            *lock(&actual) = runner.state.notices.clone();
            Ok(())
        });
        let any = survey.is_open
            || survey.notified.contains("")
            || turn.context.written("notify").is_some();
        let notice = |name: String| Notice {
            name,
            condition: Condition::Changed(block),
            actual: Some(actual.clone()),
            path: Vec::new(),
        };
        self.state.notices.extend(if any {
            vec![notice(String::new())]
        } else {
            survey.notified.into_iter().map(notice).collect()
        });
        if survey.is_open {
            store::go_blind();
        }
        foresee_unknown(survey.names);
        Ok(())
    }

    /// Its context's conditions say whether it is reached.
    fn meta(&mut self, turn: Turn) -> Result<()> {
        let what = turn
            .context
            .resolve(turn.action.argument(&[FREE_FORM]).as_ref())?
            .map(|it| it.to_string())
            .unwrap_or_default();
        let conditions =
            turn.context.guards.iter().filter_map(|it| {
                if let Guard::Condition(it) = it { Some(it.clone()) } else { None }
            });
        let reached = Condition::all(conditions);
        let is_sure = matches!(reached.holds(), Ok(true));
        match what.as_str() {
            "noop" | "refresh_inventory" | "reset_connection" | "clear_facts"
            | "clear_host_errors" => {}
            "flush_handlers" if is_sure => return self.flush_handlers(),
            "flush_handlers" => {
                let notices = std::mem::take(&mut self.state.notices);
                let under = |reached: Condition| {
                    notices.iter().map(move |it| Notice {
                        condition: Condition::all([it.condition.clone(), reached.clone()]),
                        ..it.clone()
                    })
                };
                self.state.notices = under(reached.clone()).collect();
                self.flush_handlers()?;
                self.state.notices = under(!reached).collect();
            }
            "end_host" | "end_play" | "end_batch" if is_sure => self.state.end = Some(End::Play),
            "end_host" | "end_play" | "end_batch" => self.state.goes_on.push(!reached),
            "end_role" if is_sure => self.state.end = Some(End::Role),
            _ => return Err(Stop::unsupported(format!("`meta: {what}` here"))),
        }
        Ok(())
    }
}
