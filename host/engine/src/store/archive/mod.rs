//! Lists an archive of the project, and spools its files into one unnamed temporary file.

mod decompress;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use plan_core::{Digester, text};
use plan_ops::{Manifest, ManifestEntry, ManifestKind};
use plan_sandbox::Budget;

use self::decompress::{Decompressor, Input, peek};
use super::{Blob, Slice, Store};

const MOST_BYTES: u64 = 16 << 30;
const MOST_MEMBERS: usize = 1_000_000;
/// Tar's unit. A block of zeros ends an archive.
const BLOCK: u64 = 512;
const LONGEST_PATH: u64 = 4096;
/// Roughly what a member takes in memory, apart from its path.
const MEMBER_BYTES: u64 = 100;
const FOLDER: ManifestKind = ManifestKind::Directory { mode: 0o755 };

struct Unpacker<'a> {
    store: &'a Store,
    budget: &'a Budget,
    strip: usize,
    spool: Arc<File>,
    spooled: u64,
    members: BTreeMap<Vec<u8>, ManifestKind>,
}

pub fn read(path: &Path, strip: usize, store: &Store, budget: &Budget) -> io::Result<Manifest> {
    let mut unpacker = Unpacker {
        store,
        budget,
        strip,
        spool: Arc::new(tempfile::tempfile()?),
        spooled: 0,
        members: BTreeMap::new(),
    };
    let mut input = BufReader::new(File::open(path)?);
    let unpacked = match &peek(&mut input, BLOCK)?[..] {
        start if is_tar_header(start) => unpacker.tar(input),
        [b'P', b'K', 3 | 5, 4 | 6, ..] => unpacker.zip(input),
        start => match Decompressor::open(input, budget)? {
            Some(decompressor) if start.first().is_some_and(|&byte| byte != 0) => {
                unpacker.tar(decompressor)
            }
            _ => Err(io::Error::other("it is neither a tar nor a zip archive")),
        },
    };
    unpacked.map_err(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => io::Error::other("it is cut short"),
        _ => error,
    })?;
    unpacker.finish()
}

fn is_tar_header(block: &[u8]) -> bool {
    block.get(257..262) == Some(b"ustar")
}

/// The `tar` crate would take such a member's map of holes for content, under a made-up name.
fn is_pax_sparse(member: &mut tar::Entry<'_, impl Read>) -> io::Result<bool> {
    let mut records = member.pax_extensions()?.into_iter().flatten().flatten();
    Ok(records.any(|record| record.key_bytes().starts_with(b"GNU.sparse.")))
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

fn refuse<T>(name: &[u8], problem: &str) -> io::Result<T> {
    Err(io::Error::other(format!("its member `{}` {problem}", text::from_bytes(name))))
}

impl<'a> Unpacker<'a> {
    fn metered<R>(&self, input: R) -> Metered<'a, R> {
        Metered { input, budget: self.budget }
    }

    /// Reads on past an end marker, as `tar --ignore-zeros` does: another archive may follow, and
    /// a compressed stream's checksum is at its very end.
    fn tar(&mut self, input: impl Read) -> io::Result<()> {
        let (mut input, mut block) = (self.metered(input), Vec::new());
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
            let (name, kind) = (member.path_bytes().into_owned(), member.header().entry_type());
            let target = member.link_name_bytes().unwrap_or_default().into_owned();
            let kind = match kind {
                tar::EntryType::XGlobalHeader => continue,
                _ if is_pax_sparse(&mut member)? => {
                    return refuse(&name, "is sparse in the PAX way: pack it with `--format=gnu`");
                }
                // Old tars mark a folder only by the slash.
                kind if kind.is_dir() || kind.is_file() && name.ends_with(b"/") => {
                    ManifestKind::directory(member.header().mode()?)
                }
                tar::EntryType::Symlink => ManifestKind::Link { target },
                tar::EntryType::Link => {
                    match self.relative(&target)?.and_then(|path| self.members.get(&path)) {
                        Some(file @ ManifestKind::File { .. }) => file.clone(),
                        _ => return refuse(&name, "is a hard link to no file of the archive"),
                    }
                }
                kind if kind.is_file() || kind.is_contiguous() => {
                    self.file(&name, member.header().mode()?, member.size(), &mut member)?
                }
                // Its holes are not in the stream, which alone is metered so far.
                kind if kind.is_gnu_sparse() => {
                    let (mode, size) = (member.header().mode()?, member.size());
                    self.file(&name, mode, size, &mut self.metered(member))?
                }
                _ => return refuse(&name, "is a device or a pipe"),
            };
            self.add(&name, kind)?;
        }
        Ok(())
    }

    /// A member's CRC is checked when it has been read to its end.
    fn zip(&mut self, input: Input) -> io::Result<()> {
        let mut archive = zip::ZipArchive::new(input)?;
        for index in 0..archive.len() {
            let member = archive.by_index(index)?;
            // Many tools write UTF-8 without the flag that says so.
            let name = str::from_utf8(member.name_raw()).unwrap_or(member.name());
            let (name, mode, size) = (name.as_bytes().to_vec(), member.unix_mode(), member.size());
            let kind = if member.is_dir() {
                mode.map_or(FOLDER, ManifestKind::directory)
            } else if member.is_symlink() {
                let mut target = Vec::new();
                self.metered(member).take(LONGEST_PATH).read_to_end(&mut target)?;
                ManifestKind::Link { target }
            } else {
                self.file(&name, mode.unwrap_or(0o644), size, &mut self.metered(member))?
            };
            self.add(&name, kind)?;
        }
        Ok(())
    }

    fn file(
        &mut self,
        name: &[u8],
        mode: u32,
        size: u64,
        content: &mut dyn Read,
    ) -> io::Result<ManifestKind> {
        if size > MOST_BYTES - self.spooled {
            return Err(io::Error::other(format!(
                "it unpacks to more than {}",
                text::size(MOST_BYTES)
            )));
        }
        let mut digester = Digester::new(self.spool.as_ref());
        let length = io::copy(&mut content.take(size + 1), &mut digester)?;
        if length != size {
            return refuse(name, "is cut short, or longer than it says");
        }
        let digest = digester.finish().0;
        self.store.insert(
            digest,
            Blob::Slice(Slice { file: self.spool.clone(), offset: self.spooled, length }),
        );
        self.spooled += length;
        Ok(ManifestKind::file(mode, digest))
    }

    /// `None` where nothing is left after stripping. As for tar, a leading `./` counts as a name.
    fn relative(&self, name: &[u8]) -> io::Result<Option<Vec<u8>>> {
        let parts: Vec<&[u8]> =
            name.split(|&byte| byte == b'/').filter(|part| !part.is_empty()).collect();
        if parts.contains(&&b".."[..]) || name.contains(&0) {
            return refuse(name, "would land outside the destination");
        }
        let parts: Vec<&[u8]> =
            parts.into_iter().skip(self.strip).filter(|part| *part != b".").collect();
        Ok((!parts.is_empty()).then(|| parts.join(&b'/')))
    }

    fn add(&mut self, name: &[u8], kind: ManifestKind) -> io::Result<()> {
        let target = if let ManifestKind::Link { target } = &kind { Some(target) } else { None };
        if target
            .is_some_and(|it| !(1..LONGEST_PATH).contains(&(it.len() as u64)) || it.contains(&0))
        {
            return refuse(name, "is a link without a proper target");
        } else if name.len() as u64 > LONGEST_PATH {
            return refuse(&name[..80], "has a longer path than any host allows");
        }
        match self.relative(name)? {
            Some(path) => self.insert(path, kind),
            None => Ok(()),
        }
    }

    fn insert(&mut self, path: Vec<u8>, kind: ManifestKind) -> io::Result<()> {
        self.budget.spend(path.len() as u64 + MEMBER_BYTES)?;
        self.members.insert(path, kind);
        if self.members.len() > MOST_MEMBERS {
            return Err(io::Error::other(format!("it has more than {MOST_MEMBERS} members")));
        }
        Ok(())
    }

    /// Adds the folders that are only implied, and refuses a member that lies behind a link.
    fn finish(mut self) -> io::Result<Manifest> {
        for path in self.members.keys().cloned().collect::<Vec<Vec<u8>>>() {
            for slash in (0..path.len()).rev().filter(|&index| path[index] == b'/') {
                match self.members.get(&path[..slash]) {
                    None => self.insert(path[..slash].to_vec(), ManifestKind::Implied)?,
                    // Those above it are added in its own turn, or have been.
                    Some(ManifestKind::Directory { .. } | ManifestKind::Implied) => break,
                    Some(_) => return refuse(&path, "lies below something that is not a folder"),
                }
            }
        }
        Ok(Manifest {
            entries: self
                .members
                .into_iter()
                .map(|(path, kind)| ManifestEntry { path, kind })
                .collect(),
        })
    }
}
