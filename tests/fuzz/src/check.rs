//! Checks steps as the engine does, with something else in the place of the host.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use plan_core::{Diagnostic, Dialect, Digest, Map, Privilege, Step, Value};
use plan_data::templates::TemplateJob;
use plan_ops::backend::Batch;
use plan_ops::model::{Context, Diffs};
use plan_ops::probe::{Answer, Answers, Output, Probe, Questions};
use plan_ops::registry::{admit, decode_fact};
use plan_ops::schema::Composed;
use plan_ops::simulate::{Input, Simulation, read_fact, simulate};
use plan_ops::{Blobs, Excludes, Manifest, Sources};
use serde_json::Value as Json;

/// Rounds follow the depth of the questions, so this many mean that they never end.
const MOST_ROUNDS: usize = 2000;

pub struct Check<Reply> {
    answers: Answers,
    project: EmptyProject,
    reply: Reply,
}

impl<Reply: FnMut(&Privilege, &Batch) -> Result<Output, String>> Check<Reply> {
    pub fn new(dialect: Dialect, reply: Reply) -> Self {
        let mut answers = Answers::default();
        answers.dialect = dialect;
        Check { answers, project: EmptyProject::default(), reply }
    }

    /// Takes a JSON list in the form of `tests/cases`, and leaves out the steps that are not valid.
    pub fn steps(&mut self, steps: &[u8]) -> Vec<Step> {
        let steps: Vec<Json> = serde_json::from_slice(steps).unwrap_or_default();
        steps.iter().filter_map(|step| self.step(step)).collect()
    }

    fn step(&mut self, step: &Json) -> Option<Step> {
        let (mut args, mut options) = (Map::new(), Map::new());
        for (key, given) in step.as_object()? {
            match key.strip_prefix('_') {
                Some("when") => {}
                Some(option) => options.insert(option, value(given)),
                None if key == "op" || key == "fact" => {}
                None => args.insert(key, value(given)),
            }
        }
        if let Some(name) = step["fact"].as_str() {
            let (fact, options) = decode_fact(name, args, options).ok()?;
            let _ = self.until_answered(|context| read_fact(context, &fact, &options));
            return None;
        }
        self.entry(step["op"].as_str()?, args, options)
    }

    pub fn entry(&self, kind: &str, args: Map, options: Map) -> Option<Step> {
        let record = admit(kind.to_owned(), args, options, &self.project).ok()?;
        Some(Step::new(Arc::new(record), Arc::default()))
    }

    pub fn simulate(&mut self, steps: &[Step]) -> Simulation {
        self.until_answered(|context| simulate_all(context, steps))
    }

    fn until_answered<T>(&mut self, ask: impl Fn(Context<'_>) -> Result<T, Questions>) -> T {
        for _ in 0..MOST_ROUNDS {
            match ask(context(&self.answers, &self.project)) {
                Ok(result) => return result,
                Err(needs) => needs.into_iter().for_each(|(who, probes)| self.answer(&who, probes)),
            }
        }
        panic!("the questions never end");
    }

    fn answer(&mut self, who: &Privilege, probes: BTreeSet<Probe>) {
        let downloads = probes.iter().filter(|probe| matches!(probe, Probe::Downloaded(_)));
        self.answers.extend(who, downloads.map(|probe| (probe.clone(), Answer::Absent)));
        let mut waiting = plan_ops::backend::of(self.answers.dialect).batches(probes);
        while let Some(batch) = waiting.pop() {
            let output = (self.reply)(who, &batch);
            let (answers, more) = batch.answers(output);
            self.answers.extend(who, answers);
            waiting.extend(more);
        }
    }
}

pub fn context<'a>(answers: &'a Answers, blobs: &'a dyn Blobs) -> Context<'a> {
    static LOGIN: Privilege = Privilege::LOGIN;
    Context { answers, blobs, privilege: &LOGIN, diffs: Diffs::All }
}

pub fn simulate_all(context: Context<'_>, steps: &[Step]) -> Result<Simulation, Questions> {
    let (range, none) = (0..steps.len(), BTreeSet::new());
    simulate(&Input { context, steps, range, past: &[], owed: &none, cancelled: &none })
}

fn value(json: &Json) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(truth) => Value::Bool(*truth),
        Json::Number(number) => {
            number.as_i64().map_or(Value::Float(number.as_f64().unwrap_or_default()), Value::Int)
        }
        Json::String(text) => Value::Text(text.clone()),
        Json::Array(items) => items.iter().map(value).collect(),
        Json::Object(map) => Value::Map(map.iter().map(|(key, it)| (key, value(it))).collect()),
    }
}

/// It has no files, and keeps what steps give as content.
#[derive(Default)]
struct EmptyProject(Mutex<HashMap<Digest, Arc<[u8]>>>);

fn missing<T>() -> Result<T, Diagnostic> {
    Err(Diagnostic::new("the project is empty"))
}

impl Sources for EmptyProject {
    fn file(&self, _: &str) -> Result<Digest, Diagnostic> {
        missing()
    }

    fn tree(&self, _: &str, _: &Excludes) -> Result<Digest, Diagnostic> {
        missing()
    }

    fn archive(&self, _: &str, _: u32) -> Result<Digest, Diagnostic> {
        missing()
    }

    fn mode(&self, _: &str) -> Result<u32, Diagnostic> {
        missing()
    }

    fn keep(&self, bytes: Vec<u8>) -> Digest {
        let digest = Digest::of(&bytes);
        self.0.lock().unwrap().insert(digest, bytes.into());
        digest
    }

    fn render(&self, _: TemplateJob) -> Result<Composed, Diagnostic> {
        missing()
    }

    fn host(&self) -> Result<Map, Diagnostic> {
        Ok(Map::new())
    }
}

impl Blobs for EmptyProject {
    fn size(&self, digest: Digest) -> Result<u64, Diagnostic> {
        Ok(self.read(digest)?.len() as u64)
    }

    fn read(&self, digest: Digest) -> Result<Arc<[u8]>, Diagnostic> {
        self.0.lock().unwrap().get(&digest).cloned().map_or_else(missing, Ok)
    }

    fn manifest(&self, _: Digest) -> Result<Arc<Manifest>, Diagnostic> {
        missing()
    }
}
