//! Lists a zip on the host from the directory at its end.

use std::io;
use std::time::UNIX_EPOCH;

use bstr::ByteSlice;
use plan_core::text;
use zip::read::ZipFile;
use zip::{CompressionMethod, ExtraField, ZipArchive};

use super::on_host::{Archive, Index, Listed};
use super::patchwork::Patchwork;
use crate::archive::{Extent, Header, LONGEST_PATH, Shape, refuse};
use crate::model::{Host, Stop};
use crate::probe::{LARGEST_READ, Output};

/// Room for the end record and the longest comment. The directory of a small zip fits too.
pub const TAIL: u64 = 68 << 10;
/// Stands in for the header before a member's content, of which the parser needs nothing else.
const BLANK_HEADER: &[u8] = b"PK\x03\x04";
const DIRECTORY_ENTRY: usize = 46;

/// Whose program prints the members.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tool {
    /// It prints links' targets too.
    InfoZip,
    /// It goes by where members lie, and not by the directory.
    Libarchive,
    /// It checks the CRC only of what it inflates.
    BusyBox,
}

/// Prints the tool's name and the last `bytes` of the archive.
pub fn script(bytes: u64) -> String {
    format!("echo \"zip $(zip_tool)\"; tail -c {bytes} <\"$archive\"")
}

pub fn index(host: &mut Host<'_>, archive: &Archive, output: &Output) -> Result<Index, Stop> {
    let (tool, mut parts) = received(archive, output)?;
    if ZipArchive::new(&parts).is_err()
        && let Some(start) = parts.first_miss.get()
    {
        if archive.size - start > LARGEST_READ as u64 {
            let limit = text::size(LARGEST_READ as u64);
            return Err(archive.error(format!("its directory is larger than {limit}")));
        }
        let length = archive.size - start;
        parts = received(archive, archive.ask(host, &format!("zip {length}"), &script(length))?)?.1;
    }
    let links = links(&parts).map_err(|error| archive.error(error))?;
    if !links.is_empty() {
        let read = |(start, length): &(u64, u64)| {
            format!("dd if=\"$archive\" bs=1 skip={start} count={length} 2>/dev/null\n")
        };
        let places = links.iter().map(|(start, length)| format!(" {start}+{length}"));
        let name = format!("bytes{}", String::from_iter(places));
        let mut bytes =
            &archive.ask(host, &name, &links.iter().map(read).collect::<String>())?.stdout[..];
        for (start, length) in links {
            let piece = bytes.split_off(..length as usize);
            let piece = piece.ok_or_else(|| archive.error("it is cut short"))?;
            parts.pieces.insert(start, piece.into());
        }
    }
    members(&parts, tool).map_err(|error| archive.error(error))
}

fn received(archive: &Archive, output: &Output) -> Result<(Tool, Patchwork), Stop> {
    let (line, tail) = output.stdout.split_once_str("\n").unwrap_or_default();
    let tool = match line {
        b"zip info" => Tool::InfoZip,
        b"zip bsd" => Tool::Libarchive,
        b"zip busybox" => Tool::BusyBox,
        _ => return Err(archive.error("the host has neither unzip nor bsdtar")),
    };
    let start = archive.size.checked_sub(tail.len() as u64).filter(|_| output.status == 0);
    let pieces = [(start.ok_or_else(|| archive.error(output.complaint()))?, tail.to_vec())].into();
    let length = archive.size;
    Ok((tool, Patchwork { pieces, length, filler: BLANK_HEADER, ..Patchwork::default() }))
}

/// The start and the length of each link that the host has not sent. Its content is its target.
fn links(parts: &Patchwork) -> io::Result<Vec<(u64, u64)>> {
    let mut zip = ZipArchive::new(parts)?;
    let sent = parts.pieces.keys().next().copied().unwrap_or_default();
    let mut starts = vec![(sent, false)];
    for index in 0..zip.len() {
        let member = zip.by_index_raw(index)?;
        starts.push((member.header_start().min(sent), member.is_symlink()));
    }
    starts.sort_unstable();
    let links = starts.windows(2).filter(|pair| pair[0].1 && pair[0].0 < pair[1].0);
    Ok(links.map(|pair| (pair[0].0, (pair[1].0 - pair[0].0).min(4 * LONGEST_PATH))).collect())
}

/// Something that the tool prints.
struct Printed {
    /// Where it is in the directory, and in the archive.
    places: (u64, u64),
    size: u64,
    entry: Option<usize>,
}

fn members(parts: &Patchwork, tool: Tool) -> io::Result<Index> {
    let mut zip = ZipArchive::new(parts)?;
    let (mut entries, mut listed) = (Vec::new(), std::collections::HashMap::new());
    for index in 0..zip.len() {
        let mut member = zip.by_index_raw(index)?;
        if member.encrypted() {
            return refuse(member.name_raw(), "is encrypted");
        } else if member.is_symlink() {
            drop(member);
            member = zip.by_index(index)?;
        }
        listed.insert(member.central_header_start(), (index, member.header_start()));
        let is_unchecked =
            tool == Tool::BusyBox && member.compression() == CompressionMethod::Stored;
        entries.push(Listed {
            header: Header::of_zip(&mut member)?,
            extent: None,
            size: member.size(),
            modified: modified(&member),
            unchecked_crc: is_unchecked.then(|| member.crc32()),
        });
    }
    let mut printed = Vec::new();
    for (place, raw) in directory(parts, zip.central_directory_start()) {
        let field = |at: usize| u64::from(u32::from_le_bytes([0, 1, 2, 3].map(|it| raw[at + it])));
        // The parser keeps only the last member of a name, but the tool prints them all.
        let (entry, start) = listed.get(&place).map_or((None, field(42)), |it| (Some(it.0), it.1));
        let size = entry.map_or(field(24), |index| entries[index].size);
        let is_link = (field(38) >> 16) & 0o170_000 == 0o120_000;
        if !is_link || tool == Tool::InfoZip {
            printed.push(Printed { places: (place, start), size, entry });
        }
    }
    printed.sort_by_key(|it| if tool == Tool::Libarchive { it.places.1 } else { it.places.0 });
    let mut offset: u64 = 0;
    for Printed { size, entry, .. } in printed {
        if let Some(entry) = entry.map(|index| &mut entries[index])
            && matches!(entry.header.shape, Shape::File { .. })
        {
            entry.extent = Some(Extent { offset, length: size, is_sparse: false });
        }
        offset = offset.checked_add(size).ok_or(io::ErrorKind::FileTooLarge)?;
    }
    let command = match tool {
        Tool::InfoZip => "zip_stream info",
        Tool::Libarchive => "zip_stream bsd",
        Tool::BusyBox => "zip_stream busybox",
    };
    Ok(Index { entries, command, length: offset })
}

/// The fixed part of each entry, with its place.
fn directory(parts: &Patchwork, mut place: u64) -> impl Iterator<Item = (u64, &[u8])> {
    let tail = parts.pieces.last_key_value();
    std::iter::from_fn(move || {
        let (start, tail) = tail?;
        let raw = tail.get(place.checked_sub(*start)? as usize..)?.get(..DIRECTORY_ENTRY)?;
        let lengths = [28, 30, 32].map(|at| u64::from(u16::from_le_bytes([raw[at], raw[at + 1]])));
        let own = place;
        place += DIRECTORY_ENTRY as u64 + lengths.iter().sum::<u64>();
        raw.starts_with(b"PK\x01\x02").then_some((own, raw))
    })
}

/// A plain time in a zip has no zone, and is taken for UTC.
fn modified(member: &ZipFile<'_, &Patchwork>) -> Option<u64> {
    let exact = member.extra_data_fields().find_map(|field| match field {
        ExtraField::ExtendedTimestamp(times) => times.mod_time(),
        _ => None,
    });
    exact.map(u64::from).or_else(|| {
        let plain = humantime::parse_rfc3339_weak(&member.last_modified()?.to_string()).ok()?;
        Some(plain.duration_since(UNIX_EPOCH).ok()?.as_secs())
    })
}
