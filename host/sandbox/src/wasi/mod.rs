//! WASI 0.2 with nothing in it that varies between runs or reaches beyond the project.
//!
//! wasmtime's own implementation supplies streams, an empty environment and sockets that refuse
//! everything. Clocks, randomness, output and files are replaced.

mod clock;
mod console;
mod files;
mod random;

use wasmtime::component::{HasSelf, Linker};
use wasmtime_wasi::p2::bindings::{cli, clocks, filesystem, random as wasi_random, sync};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

pub use self::{clock::Clock, console::Console, files::Files, random::Random};
use crate::instance::State;

pub fn add_to_linker(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    type Own = HasSelf<State>;
    wasmtime_wasi::p2::add_to_linker_async(linker)?;
    linker.allow_shadowing(true);
    clocks::wall_clock::add_to_linker::<State, Own>(linker, |state| state)?;
    clocks::monotonic_clock::add_to_linker::<State, Own>(linker, |state| state)?;
    wasi_random::random::add_to_linker::<State, Own>(linker, |state| state)?;
    wasi_random::insecure::add_to_linker::<State, Own>(linker, |state| state)?;
    wasi_random::insecure_seed::add_to_linker::<State, Own>(linker, |state| state)?;
    cli::stdout::add_to_linker::<State, Own>(linker, |state| state)?;
    cli::stderr::add_to_linker::<State, Own>(linker, |state| state)?;
    filesystem::preopens::add_to_linker::<State, Own>(linker, |state| state)?;
    sync::filesystem::types::add_to_linker::<State, Own>(linker, |state| state)?;
    linker.allow_shadowing(false);
    Ok(())
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let closed = || {
            WasiCtx::builder().allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false).build()
        };
        WasiCtxView { ctx: self.wasi.get_or_insert_with(closed), table: &mut self.table }
    }
}
