//! Lists an archive of the project, and spools its files into one unnamed temporary file.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use plan_core::{Digester, text};
use plan_ops::{Manifest, ManifestEntry, ManifestKind};

use super::{Blob, Slice, Store};

const MOST_BYTES: u64 = 16 << 30;
const MOST_MEMBERS: usize = 1_000_000;
const FOLDER: ManifestKind = ManifestKind::Directory { mode: 0o755 };

struct Unpacker<'a> {
    store: &'a Store,
    strip: usize,
    spool: Arc<File>,
    spooled: u64,
    members: BTreeMap<Vec<u8>, ManifestKind>,
}

pub fn read(path: &Path, strip: usize, store: &Store) -> io::Result<Manifest> {
    let mut unpacker = Unpacker {
        store,
        strip,
        spool: Arc::new(tempfile::tempfile()?),
        spooled: 0,
        members: BTreeMap::new(),
    };
    let mut input = BufReader::new(File::open(path)?);
    match input.fill_buf()? {
        [b'P', b'K', 3 | 5, 4 | 6, ..] => unpacker.zip(input),
        [0x1f, 0x8b, ..] => unpacker.tar(flate2::bufread::MultiGzDecoder::new(input)),
        [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41, ..] => {
            unpacker.tar(bzip2::bufread::MultiBzDecoder::new(input))
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
            unpacker.tar(lzma_rust2::XzReader::new(input, true))
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            unpacker.tar(ruzstd::decoding::StreamingDecoder::new(input).map_err(io::Error::other)?)
        }
        start if start.get(257..262) == Some(b"ustar") => unpacker.tar(input),
        _ => Err(io::Error::other("it is neither a tar nor a zip archive")),
    }?;
    unpacker.finish()
}

fn refuse<T>(name: &[u8], problem: &str) -> io::Result<T> {
    Err(io::Error::other(format!("its member `{}` {problem}", text::from_bytes(name))))
}

impl Unpacker<'_> {
    fn tar(&mut self, input: impl Read) -> io::Result<()> {
        let mut archive = tar::Archive::new(input);
        for member in archive.entries()? {
            let mut member = member?;
            let (name, kind) = (member.path_bytes().into_owned(), member.header().entry_type());
            let target = member.link_name_bytes().unwrap_or_default().into_owned();
            let kind = match kind {
                tar::EntryType::XGlobalHeader => continue,
                tar::EntryType::Directory => {
                    ManifestKind::Directory { mode: member.header().mode()? & 0o777 }
                }
                tar::EntryType::Symlink => ManifestKind::Link { target },
                tar::EntryType::Link => {
                    match self.relative(&target)?.and_then(|path| self.members.get(&path)) {
                        Some(file @ ManifestKind::File { .. }) => file.clone(),
                        _ => return refuse(&name, "is a hard link to no file of the archive"),
                    }
                }
                kind if kind.is_file() || kind.is_gnu_sparse() || kind.is_contiguous() => {
                    let (mode, size) = (member.header().mode()?, member.size());
                    self.file(&name, mode, size, &mut member)?
                }
                _ => return refuse(&name, "is a device or a pipe"),
            };
            self.add(&name, kind)?;
        }
        // A compressed stream's checksum is at its very end.
        io::copy(&mut archive.into_inner().take(1 << 30), &mut io::sink()).map(drop)
    }

    fn zip(&mut self, input: BufReader<File>) -> io::Result<()> {
        let mut archive = zip::ZipArchive::new(input)?;
        for index in 0..archive.len() {
            let mut member = archive.by_index(index)?;
            let (name, mode, size) =
                (member.name().as_bytes().to_vec(), member.unix_mode(), member.size());
            let kind = if member.is_dir() {
                mode.map_or(FOLDER, |mode| ManifestKind::Directory { mode: mode & 0o777 })
            } else if member.is_symlink() {
                let mut target = Vec::new();
                member.take(4096).read_to_end(&mut target)?;
                ManifestKind::Link { target }
            } else {
                self.file(&name, mode.unwrap_or(0o644), size, &mut member)?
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
        Ok(ManifestKind::File { mode: mode & 0o777, digest })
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
        if matches!(&kind, ManifestKind::Link { target } if target.is_empty() || target.contains(&0))
        {
            return refuse(name, "is a link without a proper target");
        }
        self.members.extend(self.relative(name)?.map(|path| (path, kind)));
        if self.members.len() > MOST_MEMBERS {
            return Err(io::Error::other(format!("it has more than {MOST_MEMBERS} members")));
        }
        Ok(())
    }

    /// Adds the folders that are only implied, and refuses a member that lies behind a link.
    fn finish(mut self) -> io::Result<Manifest> {
        for path in self.members.keys().cloned().collect::<Vec<Vec<u8>>>() {
            for slash in (0..path.len()).filter(|&index| path[index] == b'/') {
                if !matches!(
                    self.members.entry(path[..slash].to_vec()).or_insert(ManifestKind::Implied),
                    ManifestKind::Directory { .. } | ManifestKind::Implied
                ) {
                    return refuse(&path, "lies below something that is not a folder");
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
