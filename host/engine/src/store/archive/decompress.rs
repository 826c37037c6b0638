//! The bytes of a tar archive, from however many gzip members, bzip2 or xz streams or zstd frames.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use bzip2::bufread::BzDecoder;
use flate2::bufread::GzDecoder;
use lzma_rust2::XzReader;
use plan_core::text;
use plan_sandbox::Budget;
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

pub type Input = BufReader<File>;

/// A checksum follows its data, so nothing that was read counts until the end has been reached.
pub struct Decompressor<'a> {
    part: Option<Part>,
    budget: &'a Budget,
}

/// Each decoder reads one member, stream or frame, and leaves the input just past it.
enum Part {
    Gzip(Box<GzDecoder<Input>>),
    Bzip2(BzDecoder<Input>),
    Xz(Box<XzReader<Whole>>),
    Zstd(Box<StreamingDecoder<Input, FrameDecoder>>),
}

impl<'a> Decompressor<'a> {
    /// `None` if the input is in none of these formats.
    pub fn open(input: Input, budget: &'a Budget) -> io::Result<Option<Decompressor<'a>>> {
        let mut decompressor = Decompressor { part: None, budget };
        Ok(decompressor.start(input)?.then_some(decompressor))
    }

    /// Starts on the next part, unless the input has ended. False if something else comes.
    fn start(&mut self, mut input: Input) -> io::Result<bool> {
        self.part = Some(loop {
            let start = peek(&mut input, 64)?;
            match start[..] {
                [] => return Ok(true),
                [0x1f, 0x8b, ..] => break Part::Gzip(Box::new(GzDecoder::new(input))),
                [b'B', b'Z', b'h', b'1'..=b'9', ..] => break Part::Bzip2(BzDecoder::new(input)),
                [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
                    self.admit_window(xz_dictionary(&start).unwrap_or(0))?;
                    break Part::Xz(Box::new(XzReader::new(Whole(input), false)));
                }
                [0x28, 0xb5, 0x2f, 0xfd, flags, window, ..] => {
                    let frame = StreamingDecoder::new(input).map_err(io::Error::other)?;
                    let is_one_segment = flags & 0x20 != 0;
                    self.admit_window(match is_one_segment {
                        true => frame.decoder.content_size(),
                        false => (8 + u64::from(window & 7)) << (7 + (window >> 3)),
                    })?;
                    break Part::Zstd(Box::new(frame));
                }
                // A skippable zstd frame, as pzstd and seekable archives have.
                [0x50..=0x5f, 0x2a, 0x4d, 0x18, a, b, c, d, ..] => {
                    let length = 8 + u64::from(u32::from_le_bytes([a, b, c, d]));
                    if io::copy(&mut input.by_ref().take(length), &mut io::sink())? < length {
                        return Err(io::ErrorKind::UnexpectedEof.into());
                    }
                }
                // Padding, which a tar that writes to a pipe may add.
                [0, ..] => {
                    let zeros = input.fill_buf()?.iter().take_while(|&&byte| byte == 0).count();
                    input.consume(zeros);
                }
                _ => return Ok(false),
            }
            self.budget.spend(0)?;
        });
        Ok(true)
    }

    fn admit_window(&self, bytes: u64) -> io::Result<()> {
        if bytes <= self.budget.memory() {
            return Ok(());
        }
        Err(io::Error::other(format!(
            "its compression needs {} of memory, and the limit `memory` is {}",
            text::size(bytes),
            text::size(self.budget.memory())
        )))
    }
}

impl Read for Decompressor<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(mut part) = self.part.take_if(|_| !buffer.is_empty()) {
            let read = part.read(buffer)?;
            if read > 0 {
                self.part = Some(part);
                return Ok(read);
            }
            self.budget.spend(0)?;
            if !self.start(part.finish()?)? {
                return Err(io::Error::other("something else follows its compressed data"));
            }
        }
        Ok(0)
    }
}

impl Part {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Part::Gzip(decoder) => decoder.read(buffer),
            Part::Bzip2(decoder) => decoder.read(buffer),
            Part::Xz(decoder) => decoder.read(buffer),
            Part::Zstd(decoder) => decoder.read(buffer),
        }
    }

    /// Only zstd's decoder leaves its checks to the caller.
    fn finish(self) -> io::Result<Input> {
        Ok(match self {
            Part::Gzip(decoder) => decoder.into_inner(),
            Part::Bzip2(decoder) => decoder.into_inner(),
            Part::Xz(decoder) => decoder.into_inner().0,
            Part::Zstd(decoder) => {
                let (input, frame) = decoder.into_parts();
                let stated = frame.get_checksum_from_data();
                if stated.is_some() && stated != frame.get_calculated_checksum() {
                    return Err(io::Error::other("its zstd checksum does not match"));
                }
                input
            }
        })
    }
}

/// Of a stream's first block, whose header ends in LZMA2's id, 1, the size, padding and a CRC.
fn xz_dictionary(stream: &[u8]) -> Option<u64> {
    let header = stream.get(12..12 + 4 * usize::from(*stream.get(12)?))?;
    let filter = header.windows(3).rfind(|filter| filter[..2] == [0x21, 1])?;
    let code = filter[2].min(40);
    Some((2 + u64::from(code & 1)) << (11 + code / 2))
}

/// Up to `length` of the next bytes, which stay to be read.
pub fn peek(input: &mut Input, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.by_ref().take(length).read_to_end(&mut bytes)?;
    input.seek_relative(-(bytes.len() as i64))?;
    Ok(bytes)
}

/// Fills every read. The xz decoder takes a short one, at the edge of a buffer, for damage.
struct Whole(Input);

impl Read for Whole {
    fn read(&mut self, mut buffer: &mut [u8]) -> io::Result<usize> {
        let mut wanted = self.0.by_ref().take(buffer.len() as u64);
        io::copy(&mut wanted, &mut buffer).map(|read| read as usize)
    }
}
