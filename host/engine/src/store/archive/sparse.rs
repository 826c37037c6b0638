//! Fills in the holes of a sparse file in the PAX format, which bsdtar writes unasked.

use std::io::{self, BufRead, BufReader, Read};

use plan_ops::archive::BLOCK;

const MOST_EXTENTS: u64 = 1 << 20;

struct Filled<R> {
    data: R,
    /// Where each extent of data starts and ends, the last one first.
    extents: Vec<(u64, u64)>,
    position: u64,
}

pub fn fill(mut member: tar::Entry<'_, impl Read>, size: u64) -> io::Result<impl Read> {
    let (mut map, mut is_map_in_data) = (Vec::new(), false);
    for record in member.pax_extensions()?.into_iter().flatten().flatten() {
        match record.key_bytes() {
            b"GNU.sparse.major" => is_map_in_data = true,
            b"GNU.sparse.map" | b"GNU.sparse.offset" | b"GNU.sparse.numbytes" => {
                for digits in record.value().unwrap_or_default().split(',') {
                    map.push(number(digits)?);
                }
            }
            _ => {}
        }
    }
    let mut data = BufReader::new(member);
    if is_map_in_data {
        map = read_map(&mut data)?;
    }
    let extents = map.chunks_exact(2).map(|pair| (pair[0], pair[0].saturating_add(pair[1])));
    let extents: Vec<(u64, u64)> = extents.chain([(size, size)]).rev().collect();
    match extents.windows(2).all(|pair| pair[1].1 <= pair[0].0) {
        true => Ok(Filled { data, extents, position: 0 }),
        false => Err(damaged()),
    }
}

/// A count, and each extent's start and length: a line each, padded to whole blocks.
fn read_map(data: &mut impl BufRead) -> io::Result<Vec<u64>> {
    let mut length = 0;
    let mut next = || {
        let mut line = String::new();
        length += data.take(32).read_line(&mut line)? as u64;
        number(line.trim_end())
    };
    let count = Some(next()?).filter(|count| *count <= MOST_EXTENTS).ok_or_else(damaged)?;
    let map = (0..2 * count).map(|_| next()).collect::<io::Result<Vec<u64>>>()?;
    io::copy(&mut data.take(length.next_multiple_of(BLOCK) - length), &mut io::sink())?;
    Ok(map)
}

fn number(digits: &str) -> io::Result<u64> {
    digits.parse().map_err(|_| damaged())
}

fn damaged() -> io::Error {
    io::Error::other("it is damaged: a sparse file has no proper map")
}

impl<R: Read> Read for Filled<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.extents.pop_if(|(_, end)| *end <= self.position).is_some() {}
        let count = match self.extents.last() {
            None => 0,
            Some(&(start, _)) if self.position < start => {
                io::repeat(0).take(start - self.position).read(buffer)?
            }
            Some(&(_, end)) => self.data.by_ref().take(end - self.position).read(buffer)?,
        };
        self.position += count as u64;
        Ok(count)
    }
}
