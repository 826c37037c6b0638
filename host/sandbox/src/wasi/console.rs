//! A guest's stdout and stderr, which are collected and become its log.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use wasmtime::Result;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::cli::{stderr, stdout};
use wasmtime_wasi::p2::{DynOutputStream, OutputStream, Pollable, StreamError, StreamResult};

use super::Wasi;
use crate::Limits;

#[derive(Clone)]
pub struct Console {
    printed: Arc<Mutex<Vec<u8>>>,
    limits: Limits,
    /// By earlier calls of the same module.
    used: u64,
}

impl Console {
    pub fn new(limits: Limits, used: u64) -> Console {
        Console { printed: Arc::default(), limits, used }
    }

    pub fn take(&self) -> Vec<u8> {
        std::mem::take(&mut self.printed())
    }

    fn printed(&self) -> MutexGuard<'_, Vec<u8>> {
        self.printed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Console {
    async fn ready(&mut self) {}
}

impl OutputStream for Console {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let mut printed = self.printed();
        if self.used + (printed.len() + bytes.len()) as u64 > self.limits.log_bytes {
            return Err(StreamError::Trap(self.limits.too_much_log().into()));
        }
        printed.extend_from_slice(&bytes);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(64 << 10)
    }
}

impl stdout::Host for Wasi {
    fn get_stdout(&mut self) -> Result<Resource<DynOutputStream>> {
        let stream: DynOutputStream = Box::new(self.console.clone());
        Ok(self.table.push(stream)?)
    }
}

impl stderr::Host for Wasi {
    fn get_stderr(&mut self) -> Result<Resource<DynOutputStream>> {
        stdout::Host::get_stdout(self)
    }
}
