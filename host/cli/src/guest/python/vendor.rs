//! Compiles the `vendor` folder once. Each host would otherwise spend longer on that than on its plan.
//!
//! Only the interpreter can make its own bytecode, so it is run here, in the sandbox.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use plan_core::{Diagnostic, Map, Source, Value, text};
use plan_sandbox::{Bundle, Inputs, Limits, Project, Services};

use super::sources::{self, Sources};
use crate::guest::interpreter::{self, kept};

/// Beyond this, reading it all on each run costs more than compiling what is imported.
const MOST_SOURCE: u64 = 32 << 20;
/// A bundle is kept as it travels: attached to a component, here one with nothing in it.
const EMPTY_COMPONENT: &[u8] = b"\0asm\x0d\0\x01\0";

/// Empty after any trouble, since a deploy runs the same without it.
pub fn compiled(project: &Project, wasm: &[u8], interpreter_key: u128) -> Bundle {
    let found = sources::find(project, "vendor/");
    let sources = found.and_then(|names| sources::read(project, names, MOST_SOURCE));
    let Some(sources) = sources.ok().filter(|sources| !sources.is_empty()) else {
        return Bundle::default();
    };
    let files = sources.iter().map(|(name, source)| (name.as_str(), &source[..]));
    let key = kept::key(&interpreter_key.to_string(), files);
    let make = || {
        let what = format!("compiling {} under vendor/, once", text::count(sources.len(), "file"));
        let bundle = interpreter::with_progress(&what, || compile(project.root(), wasm, &sources))?;
        Ok(bundle.attach(EMPTY_COMPONENT))
    };
    let kept = kept::or_make("vendor", key, make);
    kept.and_then(|mut bytes| Bundle::detach(&mut bytes)).unwrap_or_default()
}

fn compile(root: &Path, wasm: &[u8], sources: &Sources) -> Result<Bundle, Diagnostic> {
    let mut request = Bundle::default();
    sources::carry(sources, &mut request);
    // No entry asks for bytecode.
    request.insert("entry", "");
    let inputs = Inputs {
        project: Arc::new(Project::open(root, &[], &[])?),
        now: SystemTime::UNIX_EPOCH,
        limits: Limits { time: Duration::from_secs(600), ..Limits::default() },
    };
    let (Collector(bytecode), result) =
        super::run_alone(wasm, request, &inputs, Collector::default())?;
    result.map(|()| bytecode)
}

/// Takes each step for a file's name and its bytecode.
#[derive(Default)]
struct Collector(Bundle);

impl Services for Collector {
    fn emit(&mut self, name: String, mut args: Map, _: Map, _: &Source) -> Result<u32, Diagnostic> {
        let Some(Value::Bytes(code)) = args.remove("code") else {
            return Err(Diagnostic::new("the interpreter gave no bytecode"));
        };
        self.0.insert(format!("compiled/{name}"), code);
        Ok(0)
    }
}
