//! From the bytes of a `.wasm` file to a linked deploy.

use std::borrow::Cow;

use plan_core::{Diagnostic, Result, text};
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wasmparser::{Parser, Payload};
use wasmtime::component::{Component, HasSelf, Linker};
use wit_component::StringEncoding;

use crate::cache::{self, Cache};
use crate::contract::{World, WorldPre};
use crate::instance::State;
use crate::{Cost, Deploy, Limits, Sandbox, compile, wasi};

const WIT: &str = include_str!("../../../wit/plan.wit");
const ENTRY: &str = "plan:guest/entry";
const WORLD_HINT: &str =
    "a deploy is built with an SDK, or against the `deploy` world of wit/plan.wit";

impl Sandbox {
    /// Takes a component, or a core module for either world. `compiling` is called when the
    /// cache does not have it, and what that gives is dropped once it is compiled.
    pub fn load<T>(
        &self,
        wasm: &[u8],
        limits: &Limits,
        compiling: impl FnOnce() -> T,
    ) -> Result<Deploy> {
        let key = Cache::key(&self.engine, wasm);
        // What an empty cache would refuse is refused with a warm one too.
        let is_allowed = |cost: Cost| {
            cost.is_within(Cost { time: limits.time, memory: limits.memory })
                || cost.is_within(compile::allowance(wasm, limits))
        };
        if self.cache.cost(&key).is_none_or(is_allowed)
            && let Some(component) = self.cache.load(&self.engine, &key)
        {
            return self.link(&component);
        }
        let _compiling = compiling();
        let compiled = compile::compile(wasm, limits)?;
        let deploy = self.link(&cache::open(&self.engine, &compiled).map_err(invalid)?)?;
        self.cache.store(&key, &compiled);
        Ok(deploy)
    }

    /// Wraps a core module, with the WASI adapter if it needs one. A component stays as it is.
    pub fn componentize(wasm: &[u8]) -> Result<Cow<'_, [u8]>> {
        if Parser::is_component(wasm) {
            return Ok(Cow::Borrowed(wasm));
        }
        if !Parser::is_core_wasm(wasm) {
            return Err(Diagnostic::new("this file is not WebAssembly")
                .hint("name a .wasm file, or the source of a deploy"));
        }
        let wasm = with_world(wasm)?;
        let encoder = wit_component::ComponentEncoder::default().validate(true).module(&wasm);
        let adapter = WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER;
        encoder
            .and_then(|encoder| encoder.adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, adapter))
            .and_then(|mut encoder| encoder.encode())
            .map(Cow::Owned)
            .map_err(|error| not_a_deploy(format!("{error:#}")))
    }

    /// The names that a component imports, and those that it exports.
    pub fn interfaces(component: &[u8]) -> (Vec<String>, Vec<String>) {
        let (mut imports, mut exports, mut depth) = (Vec::new(), Vec::new(), 0);
        for payload in Parser::new(0).parse_all(component).map_while(Result::ok) {
            match payload {
                Payload::Version { .. } => depth += 1,
                Payload::End(_) => depth -= 1,
                Payload::ComponentImportSection(all) if depth == 1 => {
                    imports.extend(all.into_iter().flatten().map(|it| it.name.name.to_owned()));
                }
                Payload::ComponentExportSection(all) if depth == 1 => {
                    exports.extend(all.into_iter().flatten().map(|it| it.name.name.to_owned()));
                }
                _ => {}
            }
        }
        (imports, exports)
    }

    fn link(&self, component: &Component) -> Result<Deploy> {
        let shape = component.component_type();
        let exports: Vec<&str> = shape.exports(&self.engine).map(|(name, _)| name).collect();
        if !exports.iter().any(|name| name.starts_with(ENTRY)) {
            let found =
                if exports.is_empty() { "nothing".to_owned() } else { text::list(&exports, 3) };
            return Err(not_a_deploy(format!("it exports {found}, not {ENTRY}")));
        }
        let mut linker: Linker<State> = Linker::new(&self.engine);
        wasi::add_to_linker(&mut linker, |state| &mut state.wasi)
            .and_then(|()| World::add_to_linker::<State, HasSelf<State>>(&mut linker, |state| state))
            .and_then(|()| linker.instantiate_pre(component))
            .and_then(WorldPre::new)
            .map(Deploy::new)
            .map_err(|error| {
                Diagnostic::new(format!("this deploy needs what this `plan` does not offer: {error:#}"))
                    .hint("it may be built for a newer `plan`, or import an interface that the sandbox withholds")
            })
    }
}

/// A module that exports the entry by its canonical name needs no WIT tooling: it gets this
/// `plan`'s own wider world.
fn with_world(wasm: &[u8]) -> Result<Cow<'_, [u8]>> {
    let mut has_entry = false;
    for payload in Parser::new(0).parse_all(wasm) {
        match payload.map_err(invalid)? {
            Payload::CustomSection(section) if section.name().starts_with("component-type") => {
                return Ok(Cow::Borrowed(wasm));
            }
            Payload::ExportSection(exports) => {
                has_entry =
                    exports.into_iter().flatten().any(|export| export.name.starts_with(ENTRY));
            }
            _ => {}
        }
    }
    if !has_entry {
        return Err(Diagnostic::new(
            "this WebAssembly module is not a deploy: it carries no WIT world",
        )
        .hint(WORLD_HINT));
    }
    let (mut resolve, mut wasm) = (wit_parser::Resolve::default(), wasm.to_vec());
    let package = resolve.push_str("plan.wit", WIT).map_err(invalid)?;
    let world = resolve.select_world(&[package], Some("module")).map_err(invalid)?;
    wit_component::embed_component_metadata(&mut wasm, &resolve, world, StringEncoding::UTF8)
        .map_err(invalid)?;
    Ok(Cow::Owned(wasm))
}

pub(crate) fn invalid(error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(format!("this WebAssembly file cannot be loaded: {error:#}"))
}

fn not_a_deploy(cause: String) -> Diagnostic {
    Diagnostic::new(format!("this WebAssembly file is not a deploy: {cause}")).hint(WORLD_HINT)
}
