use plan_core::Diagnostic;

use super::keyring::{convert, convert_script, fingerprints_script};
use crate::backend::posix::fetch_command;
use crate::model::{Body, Follow, Host, Kind, Operation, Place, Prefetch, Stop, WriteOptions};
use crate::operations::packages::shared::command::is_url;
use crate::operations::packages::shared::config;
use crate::schema::ProjectFile;
use crate::{HostPath, Sources};

fields! {
    /// Stores a repository's signing key, for the `signed-by` option of `apt.repo`.
    ///
    /// It does not use `apt-key`, and needs gpg on the host only for `keyid`. What is not a public
    /// key is refused. A key from a URL or a keyserver is fetched only if the file is missing, or
    /// holds other keys than `keyid`.
    pub struct Key {
        /// The file, ending in `.gpg` or `.asc`. A bare name is put in `/etc/apt/keyrings`. An
        /// armoured key is made binary for `.gpg`.
        #[needs(Code)] dest: String,
        /// An http, https or ftp URL that the host fetches, or a file of the project.
        #[needs(Nothing)] src: Option<ProjectFile> = None,
        /// Fetch `keyid` from this server instead, such as `hkps://keyserver.ubuntu.com`.
        #[needs(Nothing)] keyserver: Option<String> = None,
        /// Whole fingerprints. The file must hold these keys and no others, or it is not stored.
        #[needs(Nothing)] keyid: Vec<String> = Vec::new(),
        /// Whether the file should be there.
        present: bool = true,
        /// `src` is a path on the host.
        remote_src: bool = false,
    }
}

impl Operation for Key {
    fn prepare(&mut self, sources: &dyn Sources) -> Result<(), Diagnostic> {
        let name = self.dest.rsplit('/').next().unwrap_or_default();
        config::check_file_name("dest", name)?;
        if !name.ends_with(".gpg") && !self.is_armoured()
            || name != self.dest && !self.dest.starts_with('/')
        {
            return Err(Diagnostic::new(
                "`dest` must be a name or an absolute path that ends in `.gpg` or `.asc`",
            ));
        }
        for id in &mut self.keyid {
            *id = id.trim_start_matches("0x").replace(' ', "").to_ascii_uppercase();
            if ![40, 64].contains(&id.len()) || hex::decode(&id).is_err() {
                return Err(Diagnostic::new(
                    "`keyid` must be a whole fingerprint, of 40 or 64 hex digits",
                )
                .hint("anyone can make a key with a given short id"));
            }
        }
        self.keyid.sort();
        self.keyid.dedup();
        if !self.present {
            self.src = None;
            return Ok(());
        }
        if self.src.is_some() == self.keyserver.is_some()
            || self.src.is_none() && self.keyid.is_empty()
        {
            return Err(Diagnostic::new("give either `src`, or `keyserver` and `keyid`"));
        }
        let name = self.src.as_ref().map(ProjectFile::name).transpose()?;
        if let Some(name) = name.filter(|name| !is_url(name) && !self.remote_src) {
            self.src = Some(ProjectFile::File(sources.file(name)?));
        }
        Ok(())
    }

    fn subject(&self) -> String {
        self.path().to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        if !self.present {
            let place = host.paths().own_subject(&self.path(), Follow::No, Prefetch::Nothing)?;
            return config::remove(host, &place);
        }
        let place = host.paths().own_subject(&self.path(), Follow::Yes, Prefetch::Digest);
        let source =
            self.on_host().map(|path| host.paths().consult(&path, Follow::Yes, Prefetch::Contents));
        let script = "for tool in curl wget gpg; do command -v $tool; done";
        let (place, tools) = together!(place, host.settled_output("apt.key_tools", script))?;
        let tools = tools.text();
        let has = |tool: &str| tools.lines().any(|path| path.rsplit('/').next() == Some(tool));
        if !self.keyid.is_empty() && !has("gpg") {
            return Err(Stop::error("the host has no gpg, which checks `keyid`"));
        }
        let body = match self.fetch() {
            Some(fetch) => {
                let command = convert_script(&fetch, self.is_armoured());
                let body = Body::Download { command, checksum: None };
                if self.is_current(host, &place, &body)? {
                    return Ok(());
                }
                if !has("curl") && !has("wget") {
                    return Err(Stop::error("the host has neither curl nor wget"));
                }
                body
            }
            None => {
                let src = self.src.as_ref().ok_or_else(|| Stop::error("give a `src`"))?;
                let key = match source.transpose()? {
                    Some(Place { node: None, path, .. }) => {
                        return Err(Stop::error(format!("{path} does not exist")));
                    }
                    Some(source) => host.paths().contents(&source)?.to_vec(),
                    None => host.blobs().read(src.digest()?)?.to_vec(),
                };
                Body::bytes(convert(&key, self.is_armoured()).map_err(|it| it.context("`src`"))?)
            }
        };
        let validate = (!self.keyid.is_empty()).then(|| {
            let (found, wanted) = (fingerprints_script("%s"), self.keyid.join(" "));
            format!("found=$({found}); [ \"$found\" = '{wanted}' ] || {{ echo \"it holds the keys: $found\" >&2; exit 1; }}")
        });
        let options = WriteOptions { validate: validate.as_deref(), ..WriteOptions::default() };
        config::write(host, &place, body, options)
    }
}

impl Key {
    fn path(&self) -> HostPath {
        match self.dest.starts_with('/') {
            true => HostPath::new(&self.dest),
            false => HostPath::new("/etc/apt/keyrings").join(&self.dest),
        }
    }

    fn is_armoured(&self) -> bool {
        self.dest.ends_with(".asc")
    }

    fn on_host(&self) -> Option<HostPath> {
        let name = self.src.as_ref().filter(|_| self.remote_src)?.name().ok()?;
        (!is_url(name)).then(|| HostPath::new(name))
    }

    /// Shell text that prints the key, unless it is a file.
    fn fetch(&self) -> Option<String> {
        if let Some(ProjectFile::Named(url)) = &self.src
            && is_url(url)
        {
            return Some(fetch_command(url));
        }
        let server = self.keyserver.as_ref()?.trim_end_matches('/');
        let base = match server.split_once("://") {
            Some(("hkp", rest)) if !rest.contains(':') => format!("http://{rest}:11371"),
            Some(("hkp" | "http", rest)) => format!("http://{rest}"),
            Some((_, rest)) => format!("https://{rest}"),
            None => format!("https://{server}"),
        };
        let url = |id| format!("{base}/pks/lookup?op=get&options=mr&search=0x{id}");
        let one = |id| format!("({}) && echo", fetch_command(&url(id)));
        Some(self.keyid.iter().map(one).collect::<Vec<_>>().join(" && "))
    }

    fn is_current(&self, host: &mut Host<'_>, place: &Place, wanted: &Body) -> Result<bool, Stop> {
        Ok(match place.kind() {
            // What `curl | gpg --dearmor` leaves when the download fails.
            Some(Kind::File(Body::OnHost { size: 0 })) => false,
            Some(Kind::File(_)) if self.keyid.is_empty() => true,
            Some(Kind::File(body @ Body::OnHost { .. })) => {
                let path = place.path.quoted();
                // An unreadable file is an error, not one without the keys.
                let (_, found) = together!(
                    host.paths().digest(&place.path, body),
                    host.output(format!("gpg.fingerprints {path}"), fingerprints_script(&path))
                )?;
                found.text().trim() == self.keyid.join(" ")
            }
            Some(Kind::File(body)) => body == wanted,
            _ => false,
        })
    }
}
