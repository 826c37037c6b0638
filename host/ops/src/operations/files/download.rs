use plan_core::Diagnostic;

use super::place::{Ownership, check_validate, complete_dest};
use crate::model::{
    Body, Checksum, Follow, Host, Kind, Operation, Place, Prefetch, Stop, WriteOptions,
};
use crate::operations::packages::shared::command::is_url;
use crate::schema::GivenMode;
use crate::{HostPath, Sources};

fields! {
    /// Has the host fetch a file, with its own curl or wget.
    ///
    /// With a checksum, a file that differs is fetched again, and a download that differs is thrown
    /// away. Without one, a file that exists is left alone.
    pub struct Download {
        /// An http, https or ftp URL.
        #[needs(Url)] src: String,
        /// The file on the host.
        #[needs(Write)] dest: HostPath,
        ..owner: Ownership,
        /// Such as "644", "u=rw,go=r" or "a+x".
        #[needs(Mode)] mode: Option<GivenMode> = None,
        /// The file's SHA-256, in hex.
        #[needs(Nothing)] sha256sum: Option<String> = None,
        /// The file's SHA-384, in hex.
        #[needs(Nothing)] sha384sum: Option<String> = None,
        /// The file's SHA-512, in hex.
        #[needs(Nothing)] sha512sum: Option<String> = None,
        /// The file's SHA-1, in hex.
        #[needs(Nothing)] sha1sum: Option<String> = None,
        /// The file's MD5, in hex.
        #[needs(Nothing)] md5sum: Option<String> = None,
        /// Fetch it on every run, when there is no checksum.
        force: bool = false,
        /// Create the directories above it.
        create_remote_dir: bool = true,
        /// A command that must accept the new file, `%s`, before it takes the old one's place.
        #[needs(Command)] validate: Option<String> = None,
    }
}

impl Operation for Download {
    fn prepare(&mut self, sources: &dyn Sources) -> Result<(), Diagnostic> {
        GivenMode::settle(&mut self.mode, None, sources)?;
        if !is_url(&self.src) {
            return Err(Diagnostic::new("`src` must be an http, https or ftp URL"));
        }
        complete_dest(&mut self.dest, None)?;
        let sums = [
            &mut self.sha256sum,
            &mut self.sha384sum,
            &mut self.sha512sum,
            &mut self.sha1sum,
            &mut self.md5sum,
        ];
        sums.into_iter().flatten().for_each(|hex| hex.make_ascii_lowercase());
        let given: Vec<(Checksum, usize)> = self.checksums().collect();
        match &given[..] {
            [_, _, ..] => Err(Diagnostic::new("give one checksum, not several")),
            [(Checksum { tool, hex }, digits)]
                if hex.len() != *digits || hex::decode(hex).is_err() =>
            {
                Err(Diagnostic::new(format!("`{tool}` must be {digits} hex digits")))
            }
            _ => check_validate(&self.validate),
        }
    }

    fn subject(&self) -> String {
        self.dest.to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let checksum = self.checksums().next().map(|(checksum, _)| checksum);
        let want = if self.sha256sum.is_some() { Prefetch::Digest } else { Prefetch::Nothing };
        let (place, attributes, can_fetch) = together!(
            host.paths().subject(&self.dest, Follow::Yes, want),
            self.owner.attributes(host, None),
            host.backend().can_fetch(host)
        )?;

        let body =
            Body::Download { command: host.backend().fetch(&self.src), checksum: checksum.clone() };
        if self.is_current(host, &place, &body, checksum)? {
            let attributes = host.files().with_file_mode(&place, &attributes, &self.mode)?;
            return host.files().ensure_attributes(&place, &attributes);
        }
        if !can_fetch && !host.identity()?.is_bsd {
            return Err(Stop::error("the host has neither curl nor wget"));
        }
        host.files().ensure_parents(&place, &attributes, self.create_remote_dir)?;
        let attributes = host.files().with_file_mode(&place, &attributes, &self.mode)?;
        let options =
            WriteOptions { validate: self.validate.as_deref(), ..WriteOptions::default() };
        host.files().ensure_file(&place, body, &attributes, options)
    }
}

impl Download {
    /// Each with the number of digits that it must have.
    fn checksums(&self) -> impl Iterator<Item = (Checksum, usize)> {
        let all = [
            ("sha256sum", &self.sha256sum, 64),
            ("sha384sum", &self.sha384sum, 96),
            ("sha512sum", &self.sha512sum, 128),
            ("sha1sum", &self.sha1sum, 40),
            ("md5sum", &self.md5sum, 32),
        ];
        all.into_iter()
            .filter_map(|(tool, hex, digits)| Some((Checksum { tool, hex: hex.clone()? }, digits)))
    }

    fn is_current(
        &self,
        host: &mut Host<'_>,
        place: &Place,
        wanted: &Body,
        checksum: Option<Checksum>,
    ) -> Result<bool, Stop> {
        let Some(Kind::File(body)) = place.kind() else { return Ok(false) };
        Ok(match (checksum, body) {
            (None, _) => !self.force,
            _ if wanted.digest().is_some() => {
                host.paths().digest(&place.path, body)? == wanted.digest()
            }
            (Some(checksum), Body::OnHost { .. }) => {
                host.backend().has_checksum(host, &place.path, &checksum)?
            }
            _ => body == wanted,
        })
    }
}
