use plan_core::Diagnostic;
use plan_core::powershell::Call;
use plan_core::shell::quote;

use super::shared::place::{check_validate, complete_dest};
use crate::catalogue::Operation;
use crate::model::{Body, Checksum, Follow, Host, Kind, Place, Stop, Want, WriteOptions};
use crate::probe::CONFIDENTIAL;
use crate::schema::{GivenMode, Name};
use crate::{HostPath, Sources, windows};

fields! {
    /// Has the host fetch a file, with its own curl or wget.
    ///
    /// With a checksum, a file that differs is fetched again, and a download that differs is thrown
    /// away. Without one, a file that exists is left alone.
    pub struct Download {
        /// An http, https or ftp URL.
        src: String => Url,
        /// The file on the host.
        dest: HostPath => Write,
        /// The owner, by name or id.
        user: Option<Name> = None => User,
        /// The group, by name or id.
        group: Option<Name> = None => Group,
        /// Such as "644", "u=rw,go=r" or "a+x".
        mode: Option<GivenMode> = None => Mode,
        /// The file's SHA-256, in hex.
        sha256sum: Option<String> = None => Nothing,
        /// The file's SHA-384, in hex.
        sha384sum: Option<String> = None => Nothing,
        /// The file's SHA-512, in hex.
        sha512sum: Option<String> = None => Nothing,
        /// The file's SHA-1, in hex.
        sha1sum: Option<String> = None => Nothing,
        /// The file's MD5, in hex.
        md5sum: Option<String> = None => Nothing,
        /// Fetch it on every run, when there is no checksum.
        force: bool = false => Nothing,
        /// Create the directories above it.
        create_remote_dir: bool = true => Nothing,
        /// A command that must accept the new file, `%s`, before it takes the old one's place.
        validate: Option<String> = None => Command,
    }
}

impl Operation for Download {
    fn prepare(&mut self, sources: &dyn Sources) -> Result<(), Diagnostic> {
        GivenMode::settle(&mut self.mode, None, sources)?;
        if !["http://", "https://", "ftp://"].iter().any(|scheme| self.src.starts_with(scheme)) {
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
        let want = if self.sha256sum.is_some() { Want::Digest } else { Want::Nothing };
        let (place, attributes, tools) = together!(
                host.subject(&self.dest, Follow::Yes, want),
                host.attributes(&self.user, &self.group, None),
                (!host.is_windows())
                    .then(|| host
                        .settled_output("download.tools", "command -v curl || command -v wget"))
                    .transpose()
            )?;
        let fetch = if host.is_windows() { windows::script::fetch } else { fetch_command };
        let body = Body::Download { command: fetch(&self.src), checksum: checksum.clone() };
        if self.is_current(host, &place, &body, checksum)? {
            let attributes = host.with_file_mode(&place, &attributes, &self.mode)?;
            return host.ensure_attributes(&place, &attributes);
        }
        if tools.is_some_and(|tools| tools.status != 0) && !host.identity()?.is_bsd {
            return Err(Stop::error("the host has neither curl nor wget"));
        }
        host.ensure_parents(&place, &attributes, self.create_remote_dir)?;
        let attributes = host.with_file_mode(&place, &attributes, &self.mode)?;
        let options =
            WriteOptions { validate: self.validate.as_deref(), ..WriteOptions::default() };
        host.ensure_file(&place, body, &attributes, options)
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
            _ if wanted.digest().is_some() => host.digest(&place.path, body)? == wanted.digest(),
            (Some(checksum), Body::OnHost { .. }) if host.is_windows() => {
                let call = Call::new("Send-Hash")
                    .text(place.path.for_powershell())
                    .text(checksum.algorithm());
                host.call(call, &format!("reading {}", place.path))? == checksum.hex
            }
            (Some(Checksum { tool, hex }), Body::OnHost { .. }) => {
                let (algorithm, path) = (tool.trim_end_matches("sum"), place.path.quoted());
                let output = host.output(
                    format!("checksum {algorithm} {path}"),
                    format!("{CONFIDENTIAL}tool_sum {algorithm} < {path}"),
                )?;
                if output.status != 0 {
                    return Err(Stop::error(format!(
                        "cannot read {}: {}",
                        place.path,
                        output.complaint()
                    )));
                }
                output.stdout.starts_with(hex.as_bytes())
            }
            _ => body == wanted,
        })
    }
}

/// Prints the file. curl and GNU wget give up on a server that has gone silent for a minute.
/// BusyBox's wget is not told to, since some builds of it crash on `-T`. FreeBSD comes with
/// `fetch`, and the other BSDs with an `ftp` that takes any URL.
pub fn fetch_command(url: &str) -> String {
    format!(
        "if command -v curl >/dev/null; then exec curl -gfsSL --connect-timeout 60 -y 60 -Y 1 {0}
elif wget --version >/dev/null 2>&1; then exec wget -nv -T 60 -t 1 -O - {0}
elif command -v wget >/dev/null; then exec wget -q -O - {0}
elif command -v fetch >/dev/null; then exec fetch -q -T 60 -o - {0}
else case $(uname -s) in *BSD) exec ftp -V -o - {0};; esac; echo 'the host has neither curl nor wget' >&2; exit 127; fi",
        quote(escaped(url))
    )
}

/// As a browser sends it. curl refuses a space, and tools differ on what is not ASCII.
fn escaped(url: &str) -> String {
    let path = url.match_indices('/').nth(2).map_or(url.len(), |(at, _)| at);
    let escape = |byte: u8| match byte.is_ascii_graphic() {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    url[..path].to_owned() + &url[path..].bytes().map(escape).collect::<String>()
}
