use plan_core::Diagnostic;

use super::manager::REPOSITORIES;
use crate::backend::posix::fetch_command;
use crate::model::{Body, Follow, Host, Kind, Operation, Prefetch, Stop, WriteOptions};
use crate::operations::packages::shared::command::is_url;
use crate::operations::packages::shared::config;
use crate::schema::Name;
use crate::{HostPath, Sources};

fields! {
    /// Gives dnf or yum a repository, as a file of its own in `/etc/yum.repos.d`, or removes that file.
    pub struct Repo {
        /// The repository's id, which names the file. Or the URL of a `.repo` file, which the host
        /// fetches if it has none of that name.
        #[needs(Code)] src: String,
        /// Whether it should be there.
        present: bool = true,
        /// Where its packages are. It may hold dnf's variables, such as `$basearch`.
        #[needs(Nothing)] baseurl: Option<Name> = None,
        /// Its name for people. By default, its id.
        #[needs(Nothing)] description: Option<Name> = None,
        /// Whether it is used.
        enabled: bool = true,
        /// Whether its packages must be signed.
        gpgcheck: bool = true,
        /// The URLs of the keys that sign them. dnf imports these at the first install.
        #[needs(Nothing)] gpgkey: Vec<Name> = Vec::new(),
    }
}

/// A page that is served in the file's place would stop every dnf command.
const HAS_SECTION: &str = r"grep -q '^\[.*\]' %s";

impl Operation for Repo {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        if !is_url(&self.src) {
            config::check_file_name("src", &self.src)?;
            return match self.present && self.baseurl.is_none() {
                true => Err(Diagnostic::new("give a `baseurl`, or a URL as `src`")),
                false => Ok(()),
            };
        }
        let is_described =
            self.baseurl.is_some() || self.description.is_some() || !self.gpgkey.is_empty();
        if is_described || !self.enabled || !self.gpgcheck {
            return Err(Diagnostic::new(
                "a URL as `src` gives the whole file, so it takes no settings",
            ));
        }
        if !self.name().ends_with(".repo") {
            return Err(Diagnostic::new("a URL as `src` must name a `.repo` file")
                .hint("the packages' own URL is `baseurl`"));
        }
        config::check_file_name("src", self.name())
    }

    fn subject(&self) -> String {
        self.path().to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let follow = if self.present { Follow::Yes } else { Follow::No };
        let place = host.paths().own_subject(&self.path(), follow, Prefetch::Digest)?;
        match &self.baseurl {
            _ if !self.present => config::remove(host, &place),
            Some(Name(url)) => {
                // It keeps the URL as it spells it, with a slash at the end or without.
                let other = url.strip_suffix('/').map_or_else(|| format!("{url}/"), str::to_owned);
                let [given, other] =
                    [url, &other].map(|url| Body::bytes(self.text(url).into_bytes()));
                let has_other = match place.kind() {
                    Some(Kind::File(old)) => {
                        host.paths().digest(&place.path, old)? == other.digest()
                    }
                    _ => false,
                };
                let body = if has_other { other } else { given };
                config::write(host, &place, body, WriteOptions::default())
            }
            None if matches!(place.kind(), Some(Kind::File(_))) => Ok(()),
            None => {
                let body = Body::Download { command: fetch_command(&self.src), checksum: None };
                let options =
                    WriteOptions { validate: Some(HAS_SECTION), ..WriteOptions::default() };
                config::write(host, &place, body, options)
            }
        }
    }
}

impl Repo {
    fn name(&self) -> &str {
        let path = self.src.split(['?', '#']).next().unwrap_or_default();
        path.rsplit('/').next().unwrap_or_default()
    }

    fn path(&self) -> HostPath {
        config::path_in(REPOSITORIES, self.name(), ".repo")
    }

    fn text(&self, baseurl: &str) -> String {
        let id = &self.src;
        let name = self.description.as_ref().map_or(id, |Name(name)| name);
        let (enabled, gpgcheck) = (u8::from(self.enabled), u8::from(self.gpgcheck));
        let mut text = format!(
            "[{id}]\nname={name}\nbaseurl={baseurl}\nenabled={enabled}\ngpgcheck={gpgcheck}\n"
        );
        if !self.gpgkey.is_empty() {
            let keys: Vec<&str> = self.gpgkey.iter().map(|Name(url)| url.as_str()).collect();
            text += &format!("gpgkey={}\n", keys.join(" "));
        }
        text
    }
}
