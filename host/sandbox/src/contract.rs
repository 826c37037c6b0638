//! The host's side of `wit/plan.wit`: meters each call, then hands it to the [`Services`].
//!
//! [`Services`]: crate::Services

use std::path::Path;

use plan_core::{Diagnostic, Digest, Frame, Map, Source, text};
use wasmtime::Result;

use crate::instance::State;
use crate::{Bundle, Level, tree};

mod bindings {
    wasmtime::component::bindgen!({
        path: "../../wit",
        world: "deploy",
        imports: {
            "plan:guest/facts.get": async | trappable,
            "plan:guest/operations.will-change": async | trappable,
            default: trappable,
        },
        exports: { default: async },
    });
}

pub use bindings::plan::guest::types::Node;
use bindings::plan::guest::{facts, inventory, operations, project, runtime, types};
pub use bindings::{Deploy as World, DeployPre as WorldPre};

type Tree = Vec<Node>;
type CallPath = Vec<types::Frame>;

fn source(at: CallPath) -> Source {
    let frame = |types::Frame { file, line, column }| Frame { file, line, column };
    Source(at.into_iter().map(frame).collect())
}

fn source_weight(source: &Source) -> usize {
    source.0.iter().map(|frame| 32 + frame.file.len()).sum()
}

fn located<T>(result: Result<T, Diagnostic>, source: &Source) -> Result<T> {
    result.map_err(|error| error.at(source).into())
}

impl State {
    fn admit(
        &mut self,
        name: &str,
        args: Tree,
        options: Tree,
        at: &Source,
    ) -> Result<(Map, Map), Diagnostic> {
        let weight = name.len() + tree::weight(&args) + tree::weight(&options) + source_weight(at);
        self.meter.record(weight)?;
        let nesting = self.meter.limits.nesting;
        let args = tree::decode_map(args, "the arguments", nesting)?;
        Ok((args, tree::decode_map(options, "the options", nesting)?))
    }
}

impl types::Host for State {}

impl inventory::Host for State {
    fn name(&mut self) -> Result<String> {
        Ok(self.services.name().to_owned())
    }

    fn hosts(&mut self, group: Option<String>) -> Result<Vec<String>> {
        Ok(self.services.hosts(group.as_deref()))
    }

    fn groups(&mut self, host: Option<String>, at: CallPath) -> Result<Vec<String>> {
        located(self.services.groups(host.as_deref()), &source(at))
    }

    fn data(&mut self, host: Option<String>, key: Option<String>, at: CallPath) -> Result<Tree> {
        let value = located(self.services.data(host.as_deref(), key.as_deref()), &source(at))?;
        Ok(value.map(tree::encode).unwrap_or_default())
    }

    fn jitter(&mut self) -> Result<u64> {
        let Digest([a, b, c, d, e, f, g, h, ..]) = Digest::of(self.services.name().as_bytes());
        Ok(u64::from_be_bytes([a, b, c, d, e, f, g, h]))
    }
}

impl facts::Host for State {
    async fn get(&mut self, name: String, args: Tree, options: Tree, at: CallPath) -> Result<Tree> {
        let at = source(at);
        let (args, options) = located(self.admit(&name, args, options, &at), &at)?;
        located(self.services.fact(name, args, options, at.clone()).await.map(tree::encode), &at)
    }
}

impl operations::Host for State {
    fn emit(&mut self, kind: String, args: Tree, options: Tree, at: CallPath) -> Result<u32> {
        let at = source(at);
        let (args, options) = located(self.admit(&kind, args, options, &at), &at)?;
        located(self.services.emit(kind, args, options, &at), &at)
    }

    fn section(&mut self, name: String, at: CallPath) -> Result<()> {
        let at = source(at);
        located(self.meter.record(name.len() + source_weight(&at)), &at)?;
        located(self.services.section(name, &at), &at)
    }

    async fn will_change(&mut self, step: u32, at: CallPath) -> Result<bool> {
        located(self.services.will_change(step).await, &source(at))
    }
}

impl project::Host for State {
    fn read(&mut self, path: String) -> Result<Result<Vec<u8>, String>> {
        if let Some(name) = path.strip_prefix(Bundle::PREFIX) {
            return Ok(self
                .bundle
                .get(name)
                .ok_or_else(|| format!("the deploy carries no `{name}`")));
        }
        let bytes = self.project.read(Path::new(&path), self.meter.limits.memory);
        Ok(bytes.map_err(|refusal| refusal.explain(Path::new(&path)).message))
    }

    fn entries(&mut self, path: String) -> Result<Result<Vec<String>, String>> {
        let names = self.project.visible_entries(Path::new(&path));
        Ok(names.map_err(|refusal| refusal.explain(Path::new(&path)).message))
    }
}

impl runtime::Host for State {
    fn now(&mut self) -> Result<u64> {
        Ok(self.clock.start_nanos())
    }

    fn log(&mut self, level: runtime::Level, message: String, at: CallPath) -> Result<()> {
        let at = source(at);
        located(self.meter.log(message.len() + 1), &at)?;
        let level = match level {
            runtime::Level::Debug => Level::Debug,
            runtime::Level::Info => Level::Info,
            runtime::Level::Warning => Level::Warning,
        };
        self.services.log(level, Diagnostic::new(message).at(text::shorten(&at.to_string(), 500)));
        Ok(())
    }

    fn fail(&mut self, message: String, at: CallPath) -> Result<()> {
        let message = text::shorten(message.trim_end(), 16 << 10);
        let error = match message.split_once('\n') {
            Some((first, rest)) => Diagnostic::new(first).note(rest),
            None => Diagnostic::new(message),
        };
        located(Err(error), &source(at))
    }
}
