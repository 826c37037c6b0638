//! Every setting of wasmtime, each with its reason.

use std::path::PathBuf;

use plan_core::{Diagnostic, Result};
use wasmtime::{Config, Enabled, Engine, InstanceAllocationStrategy, PoolingAllocationConfig};

use crate::cache::Cache;
use crate::stopwatch::TICK;

pub struct Sandbox {
    pub(crate) engine: Engine,
    pub(crate) cache: Cache,
}

impl Sandbox {
    /// At most `instances` deploys will run at once. Compiled code is kept in `cache`.
    pub fn new(instances: usize, cache: Option<PathBuf>) -> Result<Sandbox> {
        // A pool reserves terabytes of address space, which `ulimit -v` and some kernels refuse.
        let engine = Engine::new(config().allocation_strategy(pool(instances)))
            .or_else(|_| Engine::new(&config()))
            .map_err(|error| Diagnostic::new(format!("cannot start the sandbox: {error:#}")))?;
        let weak = engine.weak();
        std::thread::spawn(move || {
            while let Some(()) = weak.upgrade().map(|engine| engine.increment_epoch()) {
                std::thread::sleep(TICK);
            }
        });
        Ok(Sandbox { engine, cache: Cache::new(cache) })
    }
}

pub(crate) fn config() -> Config {
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        // Both differ between processors otherwise.
        .cranelift_nan_canonicalization(true)
        .relaxed_simd_deterministic(true)
        // Interpreters recurse deeply, and templates are rendered on the rest of the same stack.
        .max_wasm_stack(2 << 20)
        .async_stack_size(10 << 20)
        // Otherwise the environment would decide, and with it the text of errors.
        .wasm_backtrace_details(wasmtime::WasmBacktraceDetails::Disable);
    config
}

/// Reusing memory and stacks spares each host several system calls that all cores queue for.
fn pool(instances: usize) -> InstanceAllocationStrategy {
    let instances = u32::try_from(instances).unwrap_or(u32::MAX).clamp(1, 1 << 16);
    let (modules, memories, tables) = (256, 4, 16);
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(instances)
        .total_stacks(instances)
        .total_gc_heaps(instances)
        .total_core_instances(instances * modules)
        .total_memories(instances * memories)
        .total_tables(instances * tables)
        .max_core_instances_per_component(modules)
        .max_memories_per_component(memories)
        .max_memories_per_module(memories)
        .max_tables_per_component(tables)
        .max_tables_per_module(tables)
        .max_component_instance_size(64 << 20)
        .max_core_instance_size(16 << 20)
        .table_elements(100_000)
        .linear_memory_keep_resident(128 << 10)
        .table_keep_resident(16 << 10);
    // From Linux 6.7, only the pages that a guest wrote are reset, so far more can stay mapped. That
    // spares an interpreter a thousand page faults for each host.
    if PoolingAllocationConfig::is_pagemap_scan_available() {
        pool.pagemap_scan(Enabled::Auto)
            .linear_memory_keep_resident(16 << 20)
            .table_keep_resident(1 << 20);
    }
    InstanceAllocationStrategy::Pooling(pool)
}
