//! Compiles the `vendor` folder once. Each host would otherwise spend longer on that than on its plan.
//!
//! Only the interpreter can make its own bytecode, so it is run here, in the sandbox.

use std::time::Duration;

use plan_core::{Map, Notifier, Result, Value, text};
use plan_sandbox::{Bundle, Project};

use super::sources::{self, Sources};
use super::tasks::{self, NoServices, Task};
use crate::cache;

/// Beyond this, reading it all on each run costs more than compiling what is imported.
const MOST_SOURCE: u64 = 32 << 20;
/// A bundle is kept as it travels: attached to a component, here one with nothing in it.
const EMPTY_COMPONENT: &[u8] = b"\0asm\x0d\0\x01\0";

/// Empty after any trouble, since a deploy runs the same without it.
pub fn compiled(project: &Project, notifier: Notifier) -> Bundle {
    let found = sources::find(project, "vendor/");
    let sources = found.and_then(|names| sources::read(project, names, MOST_SOURCE));
    let Some(sources) = sources.ok().filter(|sources| !sources.is_empty()) else {
        return Bundle::default();
    };
    let key = tasks::key(sources.iter().map(|(name, source)| (name.as_str(), &source[..])));
    let cached = cache::or_make("vendor", key, notifier, || compile(sources, notifier));
    cached.and_then(|mut bytes| Bundle::detach(&mut bytes)).unwrap_or_default()
}

fn compile(sources: Sources, notifier: Notifier) -> Result<Vec<u8>> {
    let count = text::count(sources.len(), "file");
    let _busy = notifier.busy(&format!("compiling {count} under vendor/, once"));
    let files: Map =
        sources.into_iter().map(|(name, source)| (name, Value::Bytes(source))).collect();
    let request = Map::new().with("kind", "compile").with("files", files);
    let task = Task { request, project: None, time: Duration::from_secs(600) };
    let (compiled, mut bundle) = (task.run(NoServices, notifier)?.1?, Bundle::default());
    for (name, code) in compiled.as_map().into_iter().flat_map(Map::iter) {
        if let Value::Bytes(code) = code {
            bundle.insert(format!("compiled/{name}"), &code[..]);
        }
    }
    Ok(bundle.attach(EMPTY_COMPONENT))
}
