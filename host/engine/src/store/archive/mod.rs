//! Lists an archive of the project, and spools its files into one unnamed temporary file.

mod decompress;
mod sparse;

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use plan_core::{Digest, Digester, text};
use plan_ops::Manifest;
use plan_ops::archive::{
    BLOCK, Header, Listing, NOT_AN_ARCHIVE, is_named_zip, is_tar_header, refuse,
};
use plan_sandbox::Budget;

use self::decompress::{Decompressor, Input, peek};
use super::{Blob, Slice, Store};

const MOST_BYTES: u64 = 16 << 30;

struct Unpacker<'a> {
    budget: &'a Budget,
    listing: Listing<'a>,
    spool: Spool<'a>,
}

struct Spool<'a> {
    store: &'a Store,
    file: Arc<File>,
    length: u64,
}

pub fn read(path: &Path, strip: u32, store: &Store, budget: &Budget) -> io::Result<Manifest> {
    let spend = |bytes| budget.spend(bytes);
    let mut unpacker = Unpacker {
        budget,
        listing: Listing::new(strip, &spend),
        spool: Spool { store, file: Arc::new(tempfile::tempfile()?), length: 0 },
    };
    let open = || File::open(path).map(BufReader::new);
    let mut input = open()?;
    let unpacked = match &peek(&mut input, BLOCK)?[..] {
        start if is_tar_header(start) => unpacker.tar(input),
        [b'P', b'K', 3 | 5, 4 | 6, ..] => unpacker.zip(input),
        start => match Decompressor::open(input, budget)? {
            Some(decompressor) if start.first().is_some_and(|&byte| byte != 0) => {
                unpacker.tar(decompressor)
            }
            _ if is_named_zip(path.as_os_str().as_encoded_bytes()) => unpacker.zip(open()?),
            _ => Err(io::Error::other(NOT_AN_ARCHIVE)),
        },
    };
    unpacked.map_err(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => io::Error::other("it is cut short"),
        _ => error,
    })?;
    unpacker.listing.finish()
}

/// Follows the input, since the `tar` crate takes its end for an end marker.
struct CutShort;

impl Read for CutShort {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::ErrorKind::UnexpectedEof.into())
    }
}

/// Charges a budget for what is read.
struct Metered<'a, R> {
    input: R,
    budget: &'a Budget,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.input.read(buffer)?;
        self.budget.spend(read as u64).map(|()| read)
    }
}

impl Unpacker<'_> {
    /// Reads on past an end marker, as `tar --ignore-zeros` does: another archive may follow, and
    /// a compressed stream's checksum is at its very end.
    fn tar(&mut self, input: impl Read) -> io::Result<()> {
        let (mut input, mut block) = (Metered { input, budget: self.budget }, Vec::new());
        loop {
            self.tar_members(block.as_slice().chain(&mut input))?;
            loop {
                block.clear();
                if input.by_ref().take(BLOCK).read_to_end(&mut block)? == 0 {
                    return Ok(());
                } else if is_tar_header(&block) {
                    break;
                } else if block.iter().any(|&byte| byte != 0) {
                    return Err(io::Error::other("it is damaged: data follows its end marker"));
                }
            }
        }
    }

    /// Up to an end marker, which must come.
    fn tar_members(&mut self, input: impl Read) -> io::Result<()> {
        let mut archive = tar::Archive::new(input.chain(CutShort));
        for member in archive.entries()? {
            let mut member = member?;
            let Some(header) = Header::of_tar(&mut member)? else { continue };
            let (name, size) = (&header.name, member.size());
            let (whole_size, budget) = (Header::pax_sparse_size(&mut member)?, self.budget);
            // Holes are not in the stream, which alone is metered so far.
            self.listing.add(&header, || match whole_size {
                Some(size) => {
                    let input = sparse::fill(member, size)?;
                    self.spool.add(name, size, Metered { input, budget })
                }
                None if member.header().entry_type().is_gnu_sparse() => {
                    self.spool.add(name, size, Metered { input: member, budget })
                }
                None => self.spool.add(name, size, member),
            })?;
        }
        Ok(())
    }

    /// A member's CRC is checked when it has been read to its end.
    fn zip(&mut self, input: Input) -> io::Result<()> {
        let mut archive = zip::ZipArchive::new(input)?;
        for index in 0..archive.len() {
            let mut member = archive.by_index(index)?;
            let (header, size) = (Header::of_zip(&mut member)?, member.size());
            let content = Metered { input: member, budget: self.budget };
            self.listing.add(&header, || self.spool.add(&header.name, size, content))?;
        }
        Ok(())
    }
}

impl Spool<'_> {
    fn add(&mut self, name: &[u8], size: u64, content: impl Read) -> io::Result<Digest> {
        if size > MOST_BYTES - self.length {
            let most = text::size(MOST_BYTES);
            return Err(io::Error::other(format!("it unpacks to more than {most}")));
        }
        let mut digester = Digester::new(self.file.as_ref());
        let length = io::copy(&mut content.take(size + 1), &mut digester)?;
        if length != size {
            return refuse(name, "is cut short, or longer than it says");
        }
        let digest = digester.finish().0;
        let slice = Slice { file: self.file.clone(), offset: self.length, length };
        self.store.insert(digest, Blob::Slice(slice));
        self.length += length;
        Ok(digest)
    }
}
