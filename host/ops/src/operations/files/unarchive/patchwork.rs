//! The few parts of an archive that the host has sent, as a file for a parser to read.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::{self, Read, Seek, SeekFrom};

#[derive(Default)]
pub struct Patchwork {
    /// By where they start.
    pub pieces: BTreeMap<u64, Vec<u8>>,
    pub length: u64,
    /// What a read between the pieces gets, and then zeros.
    pub filler: &'static [u8],
    pub position: Cell<u64>,
    /// Where the first such read was.
    pub first_miss: Cell<Option<u64>>,
}

impl Read for &Patchwork {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let at = self.position.get();
        let before = self.pieces.range(..=at).next_back();
        let known = before.and_then(|(start, piece)| piece.get((at - start) as usize..));
        let count = match known.filter(|known| !known.is_empty()) {
            Some(mut known) => known.read(buffer)?,
            None if at >= self.length => 0,
            None => {
                self.first_miss.update(|first| first.or(Some(at)));
                let end = self.pieces.range(at + 1..).next().map_or(self.length, |(at, _)| *at);
                self.filler.chain(io::repeat(0)).take(end - at).read(buffer)?
            }
        };
        self.position.set(at + count as u64);
        Ok(count)
    }
}

impl Seek for &Patchwork {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(step) => self.length.checked_add_signed(step),
            SeekFrom::Current(step) => self.position.get().checked_add_signed(step),
        };
        self.position.set(position.ok_or(io::ErrorKind::InvalidInput)?);
        Ok(self.position.get())
    }
}
