//! A package that is given as a file: on the host, or at a URL.

use plan_core::Diagnostic;
use plan_core::shell::quote;

use super::command::{is_url, stdout_of};
use crate::HostPath;
use crate::backend::posix::fetch_command;
use crate::model::{FileType, Follow, Host, Kind, Prefetch, Stop};

pub struct PackageFile<'a> {
    pub src: &'a str,
    pub sha256sum: &'a Option<String>,
    /// Such as `deb`. A manager takes a word for a file only if it ends so.
    pub extension: &'a str,
}

impl PackageFile<'_> {
    pub fn check(&self) -> Result<(), Diagnostic> {
        let is_path =
            self.src.starts_with('/') && self.src.ends_with(&format!(".{}", self.extension));
        if !is_path && !self.is_remote() {
            return Err(Diagnostic::new(format!(
                "`src` must be a URL, or an absolute path on the host that ends in `.{}`",
                self.extension
            ))
            .hint("put a file of the project there with `files.put`"));
        }
        match self.sha256sum {
            Some(_) if is_path => Err(Diagnostic::new("`sha256sum` is for a URL")),
            Some(sum) if sum.len() != 64 || hex::decode(sum).is_err() => {
                Err(Diagnostic::new("`sha256sum` must be 64 hex digits"))
            }
            _ => Ok(()),
        }
    }

    pub fn is_remote(&self) -> bool {
        is_url(self.src)
    }

    /// The three words that `reader` prints, given the file as its input. Both formats have their
    /// header first, so of a URL only the start is fetched, and nothing is stored.
    pub fn header(
        &self,
        host: &mut Host<'_>,
        tool: &str,
        reader: &str,
    ) -> Result<[String; 3], Stop> {
        let script = if self.is_remote() {
            format!(
                "command -v curl >/dev/null || command -v wget >/dev/null || {{ echo 'the host has neither curl nor wget' >&2; exit 1; }}\n({}) | {{ {reader}; }}",
                fetch_command(self.src)
            )
        } else {
            let place =
                host.paths().consult(&HostPath::new(self.src), Follow::Yes, Prefetch::Nothing)?;
            if !host.paths().is_untouched(&place.path) && place.node.is_some() {
                host.paths().wait_for_writer(&place.path);
                return Err(Stop::error(format!("{} has yet to be written", place.path)));
            }
            if !matches!(place.kind(), Some(Kind::File(_))) {
                return Err(place.is_not(FileType::File).into());
            }
            format!("{{ {reader}; }} <{}", place.path.quoted())
        };
        let output = host.output(format!("{}.header {}", self.extension, self.src), script)?;
        if output.status != 127 && (output.status != 0 || output.stdout.is_empty()) {
            let said = String::from_utf8_lossy(&output.stderr);
            let cause = said.lines().next().unwrap_or("it has no header");
            return Err(Stop::error(format!("cannot read the package {}: {cause}", self.src)));
        }
        let words = Vec::from_iter(stdout_of(output, tool)?.split_whitespace().map(str::to_owned));
        let unnamed = |_| Stop::error(format!("{} names no package and version", self.src));
        words.try_into().map_err(unnamed)
    }

    /// The shell word for the file, within [`PackageFile::around`].
    pub fn word(&self) -> String {
        if self.is_remote() { "\"$file\"".to_owned() } else { quote(self.src) }
    }

    /// Runs `command` with the file in place.
    pub fn around(&self, command: String) -> String {
        if !self.is_remote() {
            return command;
        }
        let verify = self.sha256sum.as_ref().map(|sum| {
            format!(
                "[ \"$(sha256sum <\"$file\")\" = '{}  -' ] || {{ echo 'the download does not match its SHA-256' >&2; exit 1; }}\n",
                sum.to_ascii_lowercase()
            )
        });
        format!(
            "folder=$(mktemp -d) || exit; trap 'rm -rf \"$folder\"' EXIT; file=$folder/package.{}\n({}) >\"$file\" || exit\n{}({command})",
            self.extension,
            fetch_command(self.src),
            verify.unwrap_or_default()
        )
    }
}
