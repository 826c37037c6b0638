//! Lists a tar on the host from its headers alone. What `tar -t` prints differs from tar to tar,
//! and cannot tell every name from a link's target.

use std::io;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bstr::ByteSlice;
use plan_core::shell::{quote, without_comments};

use super::on_host::{Index, Listed};
use super::patchwork::Patchwork;
use crate::archive::{BLOCK, Extent, Header, Shape, Stream, is_tar_header};
use crate::probe::Output;

pub const STREAM: &str = "tar_stream";

/// Takes a few processes, however many members there are. Some BSDs have no `base64` but OpenSSL's.
pub fn script() -> String {
    format!(
        r#"tool_exists awk || {{ echo 'the host has no awk' >&2; echo {failed}; exit; }}
encode() {{
if base64 -w 4096 </dev/null >/dev/null 2>&1; then base64 -w 4096
elif base64 </dev/null >/dev/null 2>&1; then base64 | fold -w 4096
else openssl base64; fi || echo {failed} >&5
}}
{{ {{ {STREAM} || echo {failed} >&5; }} | encode | awk {}; }} 5>&1"#,
        quote(without_comments(include_str!("headers.awk"))),
        failed = Stream::FAILED,
    )
}

/// `None` if the file does not start as a tar does.
pub fn index(output: &Output) -> io::Result<Option<Index>> {
    let mut headers = Patchwork::default();
    let mut length = None;
    for (first, rest) in output.stdout.lines().filter_map(|line| line.split_once_str(" ")) {
        match first {
            b"end" => length = number(rest),
            _ => headers.pieces.extend(block(first, rest)),
        }
    }
    let has_failed = output.stdout.contains_str(format!("{}\n", Stream::FAILED));
    if headers.pieces.get(&0).map_or(!has_failed, |first| !is_tar_header(first)) {
        return Ok(None);
    } else if has_failed && (length.is_some() || headers.pieces.is_empty()) {
        return Err(io::Error::other(output.complaint()));
    }
    let length = length.ok_or_else(|| io::Error::other("it is damaged: a header is missing"))?;
    headers.length = length - length % BLOCK;
    let (entries, end) = entries(&headers)?;
    if headers.pieces.range(end..).next().is_some() {
        return Err(io::Error::other("it is damaged: data follows its end marker"));
    } else if end.saturating_add(BLOCK) > length {
        return Err(io::Error::other("it is cut short"));
    }
    Ok(Some(Index { entries, command: STREAM, length }))
}

fn number(digits: &[u8]) -> Option<u64> {
    digits.to_str().ok()?.parse().ok()
}

/// A line of `headers.awk`. Base64 goes by threes, so its digits may start before the block.
fn block(place: &[u8], digits: &[u8]) -> Option<(u64, Vec<u8>)> {
    let start = number(place)?.checked_mul(BLOCK)?;
    let bytes = STANDARD.decode(digits.replace("_", "A".repeat(16)).replace("=", "A")).ok()?;
    Some((start, bytes.get((start % 3) as usize..)?.get(..BLOCK as usize)?.to_vec()))
}

/// With where the last of them ends. It reads on past an end marker, since another tar may follow.
fn entries(headers: &Patchwork) -> io::Result<(Vec<Listed>, u64)> {
    let mut archive = tar::Archive::new(headers);
    archive.set_ignore_zeros(true);
    let (mut entries, mut end) = (Vec::new(), 0);
    for entry in archive.entries_with_seek()? {
        let mut entry = entry?;
        let (offset, is_gnu_sparse) =
            (headers.position.get(), entry.header().entry_type().is_gnu_sparse());
        let stored = if is_gnu_sparse { entry.header().entry_size()? } else { entry.size() };
        let start = headers.pieces.range(end..).next().map_or(end, |(start, _)| *start);
        end = offset.saturating_add(stored.div_ceil(BLOCK).saturating_mul(BLOCK));
        let Some(header) = Header::of_tar(&mut entry)? else { continue };
        let size = Header::pax_sparse_size(&mut entry)?;
        let extent = match is_gnu_sparse || size.is_some() {
            true => Extent { offset: start, length: end - start, is_sparse: true },
            false => Extent { offset, length: stored, is_sparse: false },
        };
        entries.push(Listed {
            extent: matches!(header.shape, Shape::File { .. }).then_some(extent),
            size: size.unwrap_or(entry.size()),
            modified: entry.header().mtime().ok(),
            unchecked_crc: None,
            header,
        });
    }
    Ok((entries, end))
}
