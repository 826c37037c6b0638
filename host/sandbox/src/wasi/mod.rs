//! WASI 0.2 with nothing in it that varies between runs or reaches beyond the project.
//!
//! wasmtime's own implementation supplies streams, an empty environment and sockets that refuse
//! everything. Clocks, randomness, output and files are replaced.

mod clock;
mod console;
mod files;
mod random;

use std::sync::Arc;
use std::time::SystemTime;

use wasmtime::component::{HasSelf, Linker, ResourceTable};
use wasmtime_wasi::p2::bindings::{cli, clocks, filesystem, random as wasi_random, sync};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use self::{clock::Clock, console::Console, files::Files, random::Random};
use crate::{Limits, Project};

/// What one instance has of the world.
pub struct Wasi {
    pub project: Arc<Project>,
    pub clock: Clock,
    pub console: Console,
    random: Random,
    files: Files,
    table: ResourceTable,
    /// Made on first use, since many guests never call WASI.
    context: Option<WasiCtx>,
}

pub fn add_to_linker<T: WasiView>(
    linker: &mut Linker<T>,
    get: fn(&mut T) -> &mut Wasi,
) -> wasmtime::Result<()> {
    type Own = HasSelf<Wasi>;
    wasmtime_wasi::p2::add_to_linker_async(linker)?;
    linker.allow_shadowing(true);
    clocks::wall_clock::add_to_linker::<T, Own>(linker, get)?;
    clocks::monotonic_clock::add_to_linker::<T, Own>(linker, get)?;
    wasi_random::random::add_to_linker::<T, Own>(linker, get)?;
    wasi_random::insecure::add_to_linker::<T, Own>(linker, get)?;
    wasi_random::insecure_seed::add_to_linker::<T, Own>(linker, get)?;
    cli::stdout::add_to_linker::<T, Own>(linker, get)?;
    cli::stderr::add_to_linker::<T, Own>(linker, get)?;
    filesystem::preopens::add_to_linker::<T, Own>(linker, get)?;
    sync::filesystem::types::add_to_linker::<T, Own>(linker, get)?;
    linker.allow_shadowing(false);
    Ok(())
}

impl Wasi {
    /// `logged` is how many bytes the host's earlier instances have printed.
    pub fn new(project: Arc<Project>, now: SystemTime, limits: Limits, logged: u64) -> Wasi {
        let (clock, console) = (Clock::new(now), Console::new(limits, logged));
        let (random, files, table) = Default::default();
        Wasi { project, clock, console, random, files, table, context: None }
    }

    pub fn view(&mut self) -> WasiCtxView<'_> {
        let closed = || {
            WasiCtx::builder().allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false).build()
        };
        WasiCtxView { ctx: self.context.get_or_insert_with(closed), table: &mut self.table }
    }
}
