use std::collections::BTreeMap;

use plan_core::Diagnostic;

use super::place::{Ownership, check_validate, complete_dest};
use crate::backend::posix::fetch_command_with;
use crate::model::{
    Body, Checksum, Follow, Host, Kind, Operation, Place, Prefetch, Stop, WriteOptions,
};
use crate::operations::packages::shared::command::is_url;
use crate::probe::CONFIDENTIAL;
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
        /// The URL of a list of checksums, as `sha256sum` and its like print them. The host reads it while planning too.
        #[needs(Url)] checksums: Option<String> = None,
        /// Where the file is there and no checksum is given, fetch it while planning too, store nothing, and compare.
        compare: bool = false,
        /// If `dest` is a directory, put the file in it, under the last name in the URL's path.
        into_folder: bool = false,
        /// Do nothing if this path exists.
        #[needs(Read)] creates: Option<HostPath> = None,
        /// Headers for the request. Process lists on the host show them.
        #[needs(Code)] headers: BTreeMap<String, String> = BTreeMap::new(),
        /// With `false`, accept any certificate.
        verify_tls: bool = true,
        /// Keep the old file beside the new one, with the time as a suffix.
        backup: bool = false,
    }
}

impl Operation for Download {
    fn prepare(&mut self, sources: &dyn Sources) -> Result<(), Diagnostic> {
        GivenMode::settle(&mut self.mode, None, sources)?;
        if !is_url(&self.src) {
            return Err(Diagnostic::new("`src` must be an http, https or ftp URL"));
        }
        if self
            .checksums
            .as_ref()
            .is_some_and(|url| !is_url(url) || self.checksums().next().is_some())
        {
            return Err(Diagnostic::new("`checksums` must be a URL, and the only checksum"));
        }
        if self.headers.iter().any(|(name, value)| {
            name.starts_with('@') || format!("{name}{value}").contains(char::is_control)
        }) {
            return Err(Diagnostic::new("each of `headers` must be a name and one line"));
        }
        let name = self.into_folder.then(|| self.name().to_owned());
        complete_dest(&mut self.dest, name.as_deref())?;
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
        if let Some(path) = &self.creates
            && host.paths().locate(path, Follow::Yes, Prefetch::Nothing)?.node.is_some()
        {
            return Ok(());
        }
        let want = if self.sha256sum.is_some() { Prefetch::Digest } else { Prefetch::Nothing };
        let (place, attributes, can_fetch) = together!(
            self.place(host, want),
            self.owner.attributes(host, None),
            host.backend().can_fetch(host)
        )?;

        let checksum = match &self.checksums {
            Some(url) => Some(self.listed_checksum(host, url)?),
            None => self.checksums().next().map(|(checksum, _)| checksum),
        };
        let body =
            Body::Download { command: self.fetch(host, &self.src), checksum: checksum.clone() };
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
            WriteOptions { validate: self.validate.as_deref(), backup: self.backup, edit: &[] };
        host.files().ensure_file(&place, body, &attributes, options)
    }
}

const TOOLS: [(&str, usize); 5] =
    [("sha256sum", 64), ("sha384sum", 96), ("sha512sum", 128), ("sha1sum", 40), ("md5sum", 32)];

impl Download {
    fn name(&self) -> &str {
        let path = self.src.split(['?', '#']).next().unwrap_or_default();
        path.rsplit('/')
            .next()
            .filter(|name| !["", ".", ".."].contains(name))
            .unwrap_or("index.html")
    }

    fn place(&self, host: &mut Host<'_>, want: Prefetch) -> Result<Place, Stop> {
        let is_folder = self.into_folder
            && host.paths().locate(&self.dest, Follow::Yes, want)?.kind() == Some(&Kind::Directory);
        let path = if is_folder { &self.dest.join(self.name()) } else { &self.dest };
        host.paths().subject(path, Follow::Yes, want)
    }

    fn fetch(&self, host: &Host<'_>, url: &str) -> String {
        match self.headers.is_empty() && self.verify_tls {
            true => host.backend().fetch(url),
            false => fetch_command_with(url, &self.headers, self.verify_tls),
        }
    }

    /// A list of one checksum need not name its file.
    fn listed_checksum(&self, host: &mut Host<'_>, url: &str) -> Result<Checksum, Stop> {
        let script = format!("( {} )", self.fetch(host, url));
        let list = host
            .output(format!("checksums for {}", self.dest), script)?
            .succeeded("fetching the checksums")?;
        let rows = Vec::from_iter(list.lines().map(|line| Vec::from_iter(line.split_whitespace())));
        let is_own = |row: &&Vec<&str>| match row[..] {
            [_] => rows.len() == 1,
            [_, name] => name.trim_start_matches('*').trim_start_matches("./") == self.name(),
            _ => false,
        };
        let hex = rows
            .iter()
            .find(is_own)
            .map(|row| row[0].to_ascii_lowercase())
            .filter(|it| hex::decode(it).is_ok());
        let checksum = hex.and_then(|hex| {
            Some(Checksum { tool: TOOLS.iter().find(|it| it.1 == hex.len())?.0, hex })
        });
        checksum.ok_or_else(|| {
            Stop::error(format!("the list of checksums has none for {}", self.name()))
        })
    }

    /// Whether the URL now gives the file that is at `place`.
    fn is_served(&self, host: &mut Host<'_>, place: &Place, body: &Body) -> Result<bool, Stop> {
        let script = format!(
            "{CONFIDENTIAL}{{ {{ ( {} ) || echo failed >&3; }} | tool_sum sha256; }} 3>&1",
            self.fetch(host, &self.src)
        );
        let (digest, served) = together!(
            host.paths().digest(&place.path, body),
            host.output(format!("served for {}", place.path), script)
        )?;
        if served.stdout.starts_with(b"failed") {
            return Err(Stop::error(format!("cannot fetch it: {}", served.complaint())));
        }
        Ok(digest.is_some_and(|digest| served.text().starts_with(&digest.to_string())))
    }

    /// Each with the number of digits that it must have.
    fn checksums(&self) -> impl Iterator<Item = (Checksum, usize)> {
        let all = [&self.sha256sum, &self.sha384sum, &self.sha512sum, &self.sha1sum, &self.md5sum];
        all.into_iter().zip(TOOLS).filter_map(|(hex, (tool, digits))| {
            Some((Checksum { tool, hex: hex.clone()? }, digits))
        })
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
            (None, _) if self.compare && !self.force => self.is_served(host, place, body)?,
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
