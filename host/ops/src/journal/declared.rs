//! All that a deploy may still be looking after. Where a step cannot tell, that is more, never less.

use plan_core::{Digest, Record, Step, Value};
use rustc_hash::FxHashSet;

use super::dropped::UNIT_FOLDER;
use super::ledger::Owned;
use crate::HostPath;
use crate::model::Thing;
use crate::operations::server::AuthorizedKey;
use crate::registry;
use crate::simulate::Prediction;

#[derive(Default)]
pub struct Declared {
    things: FxHashSet<Thing>,
    trees: FxHashSet<HostPath>,
    steps: FxHashSet<String>,
    /// The arguments of the steps that were not checked to their end.
    words: FxHashSet<String>,
    /// The subjects of the steps that know nothing of keys, and so may put any in a file.
    edited: FxHashSet<HostPath>,
}

/// It stays the same while a step's other arguments change.
pub fn step_key(record: &Record) -> String {
    let subject =
        registry::decode(record).map(|(operation, _)| operation.subject()).unwrap_or_default();
    let subject = if subject.is_empty() { record.label() } else { &subject };
    Digest::of(format!("{} {subject}", record.kind()).as_bytes()).short()
}

impl Declared {
    /// There may be fewer predictions than steps.
    pub fn of(steps: &[Step], predictions: &[Prediction]) -> Declared {
        let mut declared = Declared::default();
        for (at, step) in
            steps.iter().enumerate().filter(|(_, step)| step.record.marker().is_none())
        {
            let call = step.record.call();
            declared.steps.insert(step_key(&step.record));
            call.args
                .iter()
                .chain(call.options.iter())
                .for_each(|(name, value)| declared.add_used(name, value));
            let trace = predictions.get(at).map(|it| &*it.trace);
            let has_keys = call.args.get("public_keys").is_some();
            if !trace.is_some_and(|trace| trace.is_whole && !trace.was_doubted) {
                let user = call.args.get("user").and_then(Value::as_text).unwrap_or_default();
                let keys = AuthorizedKey::lines_in(&call.args);
                declared
                    .words
                    .extend(keys.filter_map(|it| AuthorizedKey::name(it.as_bytes(), user)));
                declared.add_words(call.args.into());
            }
            let Some(trace) = trace else { continue };
            let managed = trace.reversal.iter().flat_map(|it| &it.managed);
            managed.for_each(|(thing, _)| declared.add_managed(thing));
            let touched = trace.touches.iter().map(|touch| &touch.path);
            trace
                .located
                .iter()
                .chain(&trace.subjects)
                .chain(touched)
                .for_each(|path| declared.add_path(path));
            declared.edited.extend(trace.subjects.iter().filter(|_| !has_keys).cloned());
            declared.trees.extend(trace.subjects.iter().filter(|_| trace.is_tree).cloned());
        }
        declared
    }

    /// Adds an entry of a ledger.
    pub fn add_held(&mut self, thing: &Thing, is_tree: bool) {
        self.add_managed(thing);
        self.trees.extend(thing.path().filter(|_| is_tree).cloned());
    }

    /// A unit counts on its file, or on its template's.
    fn add_managed(&mut self, thing: &Thing) {
        self.things.insert(thing.clone());
        let name = thing.name();
        if let Some((stem, kind)) = name.rsplit_once('.').filter(|_| thing.noun() == "unit") {
            let template = stem.split_once('@').map(|(stem, _)| format!("{stem}@.{kind}"));
            for file in template.into_iter().chain([format!("{stem}.{kind}")]) {
                self.add_path(&HostPath::new(UNIT_FOLDER).join(file));
            }
        }
    }

    fn add_path(&mut self, path: &HostPath) {
        path.ancestors().all(|path| self.things.insert(Thing::Path(path)));
    }

    /// A step counts on the accounts that it names, and on where its link leads, though it makes neither.
    fn add_used(&mut self, argument: &str, value: &Value) {
        match (argument, value) {
            (_, Value::List(items)) if argument == "groups" => {
                items.iter().for_each(|it| self.add_used("group", it))
            }
            ("user" | "sudo_user" | "su_user" | "doas_user" | "run_as", Value::Text(name)) => {
                self.things.insert(Thing::named("user", name));
            }
            // `userdel` takes the group of the user's name along.
            ("group", Value::Text(name)) => {
                self.things.extend(["group", "user"].map(|noun| Thing::named(noun, name)))
            }
            ("target", Value::Text(path)) if path.starts_with('/') => {
                self.add_path(&HostPath::new(path))
            }
            _ => {}
        }
    }

    fn add_words(&mut self, value: Value) {
        match value {
            Value::List(items) => items.into_iter().for_each(|item| self.add_words(item)),
            Value::Map(map) => map.into_iter().for_each(|(_, value)| self.add_words(value)),
            Value::Text(text) if !text.contains('\n') => {
                if text.starts_with('/') {
                    self.add_path(&HostPath::new(text.trim_end_matches('/')));
                }
                // A path may be spelt otherwise, and a package or a unit may have an ending.
                let name = text.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
                let stem = name.split(['=', ':', '<', '>']).next().unwrap_or_default();
                self.words.extend([name.to_owned(), stem.to_owned(), format!("{name}.service")]);
            }
            _ => {}
        }
    }

    pub fn covers(&self, Owned { thing, step, .. }: &Owned) -> bool {
        match AuthorizedKey::of(thing) {
            // Its step goes on for the user's other keys.
            Some(AuthorizedKey { name, file }) => {
                let is_in_tree = file.ancestors().any(|it| self.trees.contains(&it));
                self.covers_thing(thing)
                    || self.words.contains(&name)
                    || self.edited.contains(&file)
                    || is_in_tree
            }
            None => self.steps.contains(step) || self.covers_thing(thing),
        }
    }

    pub(super) fn covers_thing(&self, thing: &Thing) -> bool {
        let is_in_tree =
            thing.path().is_some_and(|path| path.ancestors().any(|it| self.trees.contains(&it)));
        let name = thing.name();
        self.things.contains(thing)
            || is_in_tree
            || self.words.contains(name.rsplit('/').next().unwrap_or_default())
    }
}
