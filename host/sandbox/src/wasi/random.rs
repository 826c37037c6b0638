//! The same random numbers for every host and every run, so that a map's order never splits a row.

use plan_core::Diagnostic;
use wasmtime::Result;
use wasmtime_wasi::p2::bindings::random::{insecure, insecure_seed, random};
use xxhash_rust::xxh3::xxh3_64;

use super::Wasi;

const MOST_BYTES: u64 = 64 << 20;

/// Hashes a counter. A library's generator may change its output between versions; XXH3 never does.
#[derive(Default)]
pub struct Random {
    counter: u64,
}

impl Random {
    fn number(&mut self) -> u64 {
        self.counter += 1;
        xxh3_64(&self.counter.to_le_bytes())
    }

    fn bytes(&mut self, length: u64) -> Result<Vec<u8>> {
        if length > MOST_BYTES {
            return Err(
                Diagnostic::new("the deploy asked for more than 64 MiB of random bytes").into()
            );
        }
        Ok(std::iter::repeat_with(|| self.number().to_le_bytes())
            .flatten()
            .take(length as usize)
            .collect())
    }
}

impl random::Host for Wasi {
    fn get_random_bytes(&mut self, length: u64) -> Result<Vec<u8>> {
        self.random.bytes(length)
    }

    fn get_random_u64(&mut self) -> Result<u64> {
        Ok(self.random.number())
    }
}

impl insecure::Host for Wasi {
    fn get_insecure_random_bytes(&mut self, length: u64) -> Result<Vec<u8>> {
        self.random.bytes(length)
    }

    fn get_insecure_random_u64(&mut self) -> Result<u64> {
        Ok(self.random.number())
    }
}

impl insecure_seed::Host for Wasi {
    fn insecure_seed(&mut self) -> Result<(u64, u64)> {
        Ok((self.random.number(), self.random.number()))
    }
}
