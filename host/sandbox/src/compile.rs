//! Compiles a guest in a helper, since a few kilobytes of WebAssembly can take gigabytes and hours.

use std::io;
use std::time::Duration;

use plan_core::{Result, text};
use wasmparser::{Parser, Payload};
use wasmtime::Engine;

use crate::helper::{Channel, Helper, metered};
use crate::load::invalid;
use crate::{Cost, Limits, Sandbox, engine};

const ROLE: &str = "compile";

/// What honest code may take on top of the guest's limits: several times what the interpreters
/// and Go's runtime need, so that a slow machine compiles them under any limits.
const BASE: Cost = Cost { time: Duration::from_secs(2), memory: 64 << 20 };
const TIME_PER_BYTE: Duration = Duration::from_micros(15);
const MEMORY_PER_BYTE: u64 = 64;
/// Padding gains a guest little: neither a huge function nor a huge program counts in full.
const MOST_OF_A_FUNCTION: usize = 32 << 10;
const MOST_CODE: usize = 24 << 20;

/// Native code, which only a helper's answer can give.
pub struct Compiled {
    code: Vec<u8>,
    pub cost: Cost,
}

impl Compiled {
    pub fn code(&self) -> &[u8] {
        &self.code
    }
}

/// The guest's limits, and what its size makes reasonable.
pub fn allowance(wasm: &[u8], limits: &Limits) -> Cost {
    let sizes = Parser::new(0).parse_all(wasm).map_while(Result::ok).map(|payload| match payload {
        Payload::CodeSectionEntry(function) => function.range().len().min(MOST_OF_A_FUNCTION),
        _ => 0,
    });
    let code = sizes.sum::<usize>().min(MOST_CODE);
    // Its data is copied into the result.
    let memory = BASE.memory + MEMORY_PER_BYTE * code as u64 + 4 * wasm.len() as u64;
    Cost {
        time: limits.time.saturating_add(BASE.time + TIME_PER_BYTE * code as u32),
        memory: limits.memory.saturating_add(memory),
    }
}

pub fn compile(wasm: &[u8], limits: &Limits) -> Result<Compiled> {
    let (mut helper, allowance) = (Helper::start(ROLE)?, allowance(wasm, limits));
    ask(&mut helper.channel, wasm, allowance).unwrap_or_else(|_| {
        Err(helper.explain_end(limits).context("compiling").note(format!(
            "for its size, compiling may take {}s and {} in all",
            allowance.time.as_secs(),
            text::size(allowance.memory)
        )))
    })
}

fn ask(channel: &mut Channel, wasm: &[u8], allowance: Cost) -> io::Result<Result<Compiled>> {
    channel.send(&allowance)?;
    channel.send_bytes(wasm)?;
    Ok(match channel.receive::<Result<Cost>>()? {
        Ok(cost) => Ok(Compiled { code: channel.receive_bytes()?, cost }),
        Err(error) => Err(error),
    })
}

/// Does not return in a helper that compiles.
pub fn serve_as_compiler() {
    Helper::serve(ROLE, |mut channel| {
        let (allowance, wasm) = (channel.receive()?, channel.receive_bytes()?);
        let (code, cost) = metered(allowance, || {
            let engine = Engine::new(&engine::config()).map_err(invalid)?;
            engine.precompile_component(&Sandbox::componentize(&wasm)?).map_err(invalid)
        });
        channel.send(&code.as_ref().map(|_| cost))?;
        code.map_or(Ok(()), |code| channel.send_bytes(&code))
    });
}
