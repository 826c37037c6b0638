//! An archive that is on the host. The host sends its headers and a digest of each file, and the
//! members are then planned as those of a project's archive are.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io;
use std::sync::Arc;

use bstr::ByteSlice;
use plan_core::{Digest, Verb};
use rustc_hash::FxHashMap;

use super::{Unarchive, tar, zip};
use crate::archive::{Extent, Header, Listing, Member, NOT_AN_ARCHIVE, Stream, is_named_zip};
use crate::backend::posix::Sink;
use crate::model::{Body, FileType, Follow, Host, Kind, Prefetch, Stop};
use crate::probe::Output;
use crate::{HostPath, Manifest};

pub struct Archive {
    pub path: HostPath,
    pub size: u64,
    is_private: bool,
}

pub struct Index {
    pub entries: Vec<Listed>,
    /// What prints the stream in which the files lie, and how long that is.
    pub command: &'static str,
    pub length: u64,
}

pub struct Listed {
    pub header: Header,
    /// Of a file.
    pub extent: Option<Extent>,
    pub size: u64,
    pub modified: Option<u64>,
    /// What the content must add up to, where the host's tool does not see to that.
    pub unchecked_crc: Option<u32>,
}

pub fn plan(step: &Unarchive, host: &mut Host<'_>) -> Result<(), Stop> {
    host.paths().covers_tree();
    // It also leaves `dest` in doubt if the archive is missing.
    let (place, _, _) = together!(
        host.paths().locate(&HostPath::new(step.src.name()?), Follow::Yes, Prefetch::Nothing),
        host.paths().subject(&step.dest, Follow::Yes, Prefetch::Nothing),
        Ok(host.accounts().attributes(&step.user, &step.group, None))
    )?;
    let size = match place.kind() {
        Some(Kind::File(Body::OnHost { size })) => *size,
        Some(Kind::File(_)) => return plan_unseen(step, host, &place.path),
        _ => return Err(place.is_not(FileType::File).into()),
    };
    let is_private = host.files().rely_on_archive(&place)?;
    let archive = Archive { path: place.path, size, is_private };
    let index = archive.index(host)?;
    let stream = Arc::new(archive.stream(index.command));
    let digests = archive.digests(host, &stream, &index)?;

    let mut listing = Listing::new(step.strip_components, &|_| Ok(()));
    let (mut by_path, mut by_digest) = (FxHashMap::default(), FxHashMap::default());
    for Listed { header, extent, size, modified, .. } in &index.entries {
        let member = extent.map(|extent| {
            let (stream, digest) = (stream.clone(), digests[&extent]);
            Arc::new(Member { stream, extent, size: *size, digest, modified: *modified })
        });
        let digest = || Ok(member.as_ref().ok_or(io::ErrorKind::InvalidData)?.digest);
        let path = listing.add(header, digest).map_err(|error| archive.error(error))?;
        by_digest.extend(member.clone().map(|member| (member.digest, member)));
        by_path.extend(path.zip(member));
    }
    let manifest = listing.finish().map_err(|error| archive.error(error))?;
    let manifest = step.chosen(&manifest)?.unwrap_or(manifest);
    // A hard link has no content of its own.
    let body = |path: &[u8], digest: Digest| {
        let own = by_path.get(path).filter(|member| member.digest == digest);
        Body::Member(own.unwrap_or(&by_digest[&digest]).clone())
    };
    host.files().diffing_members_together(|host| step.tree(&manifest, &body).plan(host))
}

/// An earlier step brings the archive. Apply looks again once it is there, and plans its members.
fn plan_unseen(step: &Unarchive, host: &mut Host<'_>, archive: &HostPath) -> Result<(), Stop> {
    let (nothing, body) = (Manifest::default(), |_: &[u8], digest| Body::Blob(digest));
    let (dest, _) = step.tree(&nothing, &body).ensure_root(host)?;
    if step.creates.is_none() && !host.paths().is_new_directory(&dest.path) {
        host.paths().wait_for_writer(archive);
    }
    host.trace.volatile = true;
    host.reason(Verb::Unpack.named(archive));
    host.commands().run("false");
    host.files().predict_unknown(&dest);
    Ok(())
}

impl Archive {
    pub fn error(&self, problem: impl Display) -> Stop {
        Stop::error(format!("cannot read {}: {problem}", self.path))
    }

    fn stream(&self, command: &'static str) -> Stream {
        Stream { archive: self.path.clone(), command, is_private: self.is_private }
    }

    pub fn ask<'a>(
        &self,
        host: &mut Host<'a>,
        part: &str,
        script: &str,
    ) -> Result<&'a Output, Stop> {
        let name = format!("archive.{part} {}", self.path.quoted());
        host.settled_output(name, self.stream(tar::STREAM).prelude() + script)
    }

    fn index(&self, host: &mut Host<'_>) -> Result<Index, Stop> {
        let (tar, zip) = (tar::script(), zip::script(zip::TAIL));
        let either = format!("case $(magic) in 504b0304 | 504b0506) {zip} ;; *) {tar} ;; esac");
        let output = self.ask(host, "index", &either)?;
        if output.stdout.starts_with(b"zip ") {
            return zip::index(host, self, output);
        }
        match tar::index(output).map_err(|error| self.error(error))? {
            Some(index) => Ok(index),
            None if is_named_zip(self.path.bytes()) => {
                let output = self.ask(host, "zip", &zip)?;
                zip::index(host, self, output)
            }
            None => Err(self.error(NOT_AN_ARCHIVE)),
        }
    }

    /// Reads the archive to its end, so that every checksum in it is checked.
    fn digests(
        &self,
        host: &mut Host<'_>,
        stream: &Stream,
        index: &Index,
    ) -> Result<BTreeMap<Extent, Digest>, Stop> {
        let files: BTreeMap<Extent, &Listed> =
            index.entries.iter().filter_map(|entry| Some((entry.extent?, entry))).collect();
        let (name, script) = stream.probe(Sink::Hash, files.keys().copied());
        let ((), output) =
            together!(self.check_crcs(host, stream, &files), host.settled_output(name, script))?;
        let lines: Vec<&[u8]> = output.stdout.lines().collect();
        let digests: Vec<Digest> =
            lines.iter().filter_map(|line| Digest::from_hex(line.get(..64)?)).collect();
        let end = files.keys().last().map_or(0, |last| last.offset + last.length);
        let rest = (index.length - end).to_string();
        match &lines[digests.len()..] {
            [last] if last.trim_ascii() == rest.as_bytes() && digests.len() == files.len() => {
                Ok(files.into_keys().zip(digests).collect())
            }
            _ if output.stderr.is_empty() => Err(self.error("it is damaged or cut short")),
            _ => Err(self.error(output.complaint())),
        }
    }

    fn check_crcs(
        &self,
        host: &mut Host<'_>,
        stream: &Stream,
        files: &BTreeMap<Extent, &Listed>,
    ) -> Result<(), Stop> {
        let unchecked = || files.iter().filter(|(_, it)| it.size > 0 && it.unchecked_crc.is_some());
        if unchecked().next().is_none() {
            return Ok(());
        }
        let (name, script) = stream.probe(Sink::Crc, unchecked().map(|(extent, _)| *extent));
        let mut lines = host.settled_output(name, script)?.stdout.lines();
        for (_, Listed { header, unchecked_crc, .. }) in unchecked() {
            let found = lines.next().and_then(|line| hex::decode(line.replace(" ", "")).ok());
            if found != unchecked_crc.map(|crc| crc.to_le_bytes().to_vec()) {
                let name = plan_core::text::from_bytes(&header.name);
                return Err(self.error(format!("its member `{name}` has a bad CRC")));
            }
        }
        Ok(())
    }
}
