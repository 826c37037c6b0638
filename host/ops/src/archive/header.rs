//! What an archive says of one member, apart from its content.

use std::io::{self, Read};

use plan_core::text;
use zip::read::HasZipMetadata;

use super::LONGEST_PATH;

const MADE_ON_UNIX: u8 = 3;

pub struct Header {
    /// As the archive has it.
    pub name: Vec<u8>,
    pub shape: Shape,
}

pub enum Shape {
    Directory {
        mode: u32,
    },
    File {
        mode: u32,
    },
    Link {
        target: Vec<u8>,
    },
    /// Another name for an earlier member.
    HardLink {
        target: Vec<u8>,
    },
}

pub fn refuse<T>(name: &[u8], problem: &str) -> io::Result<T> {
    Err(io::Error::other(format!("its member `{}` {problem}", text::from_bytes(name))))
}

/// By its checksum, since the oldest format has no magic word.
pub fn is_tar_header(block: &[u8]) -> bool {
    let mut archive = tar::Archive::new(block);
    archive.entries().is_ok_and(|all| all.raw(true).next().is_some_and(|first| first.is_ok()))
}

impl Header {
    /// `None` for an entry that is about the whole archive.
    pub fn of_tar(entry: &mut tar::Entry<'_, impl Read>) -> io::Result<Option<Header>> {
        let kind = entry.header().entry_type();
        if kind.is_pax_global_extensions() || kind.as_byte() == b'V' {
            return Ok(None);
        }
        // A sparse file of the PAX format is stored under a made-up name.
        let mut records = entry.pax_extensions()?.into_iter().flatten().flatten();
        let real = records.find(|record| record.key_bytes() == b"GNU.sparse.name");
        let real = real.map(|record| record.value_bytes().to_vec());
        let name = real.unwrap_or_else(|| entry.path_bytes().into_owned());
        let target = entry.link_name_bytes().unwrap_or_default().into_owned();
        let shape = match kind {
            // Old tars mark a folder only by the slash.
            _ if kind.is_dir() || kind.is_file() && name.ends_with(b"/") => {
                Shape::Directory { mode: entry.header().mode()? }
            }
            tar::EntryType::Symlink => Shape::Link { target },
            tar::EntryType::Link => Shape::HardLink { target },
            _ if kind.is_file() || kind.is_contiguous() || kind.is_gnu_sparse() => {
                Shape::File { mode: entry.header().mode()? }
            }
            _ => return refuse(&name, "is a device or a pipe"),
        };
        Ok(Some(Header { name, shape }))
    }

    /// Reads the member only if it is a link.
    pub fn of_zip(member: &mut zip::read::ZipFile<'_, impl Read>) -> io::Result<Header> {
        // Many tools write UTF-8 without the flag that says so.
        let name = str::from_utf8(member.name_raw()).unwrap_or(member.name());
        // Some tools on Windows write its own separator.
        let is_from_unix = u8::from(member.get_metadata().system) == MADE_ON_UNIX;
        let name = match is_from_unix || name.contains('/') {
            true => name.as_bytes().to_vec(),
            false => name.replace('\\', "/").into_bytes(),
        };
        // Others claim to be on Unix, and give no mode.
        let mode = member.unix_mode().filter(|mode| *mode != 0);
        let shape = if name.ends_with(b"/") || member.is_dir() && !is_from_unix {
            Shape::Directory { mode: mode.unwrap_or(0o755) }
        } else if member.is_symlink() {
            let mut target = Vec::new();
            member.take(LONGEST_PATH).read_to_end(&mut target)?;
            Shape::Link { target }
        } else {
            Shape::File { mode: mode.unwrap_or(0o644) }
        };
        Ok(Header { name, shape })
    }

    /// The whole size of a sparse file of the PAX format, which the `tar` crate does not fill in.
    pub fn pax_sparse_size(entry: &mut tar::Entry<'_, impl Read>) -> io::Result<Option<u64>> {
        let mut records = entry.pax_extensions()?.into_iter().flatten().flatten();
        let size = records
            .find(|it| matches!(it.key_bytes(), b"GNU.sparse.realsize" | b"GNU.sparse.size"));
        size.map(|it| it.value().unwrap_or_default().parse().map_err(io::Error::other)).transpose()
    }
}
