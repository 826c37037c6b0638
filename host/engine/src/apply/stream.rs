//! Passes on what a running command prints, a line at a time, so that a secret is masked whole.

use std::sync::Arc;

use plan_core::text;
use plan_transport::Watcher;

use crate::connections::mask::Mask;
use crate::{Event, Observer};

/// A longer line is left out. Cutting it could cut a secret, whose first part would then show.
const LONGEST_LINE: usize = 64 << 10;

pub struct Stream {
    observer: Arc<dyn Observer>,
    host: String,
    mask: Mask,
    /// What there is of the current line, on stdout and on stderr.
    lines: [Vec<u8>; 2],
}

impl Stream {
    pub fn new(observer: Arc<dyn Observer>, host: &str, mask: &Mask) -> Stream {
        Stream { observer, host: host.to_owned(), mask: mask.clone(), lines: Default::default() }
    }

    fn flush(&mut self, side: usize) {
        let mut line = std::mem::take(&mut self.lines[side]);
        if line.len() > LONGEST_LINE {
            line = format!("[a line of more than {}]", text::size(LONGEST_LINE as u64)).into();
        }
        self.mask.bytes(&mut line);
        self.observer.event(Event::Printed {
            host: &self.host,
            line: &text::from_bytes(line.trim_ascii_end()),
        });
    }
}

impl Watcher for Stream {
    fn printed(&mut self, is_stderr: bool, bytes: &[u8]) {
        let side = usize::from(is_stderr);
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            if self.lines[side].len() <= LONGEST_LINE {
                self.lines[side].extend_from_slice(piece);
            }
            if piece.ends_with(b"\n") {
                self.flush(side);
            }
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        for side in 0..2 {
            if !self.lines[side].is_empty() {
                self.flush(side);
            }
        }
    }
}
