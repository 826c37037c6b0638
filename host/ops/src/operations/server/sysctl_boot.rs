//! The files from which a boot sets kernel parameters.

use bstr::ByteSlice;

use crate::HostPath;
use crate::model::{Follow, Host, Kind, Prefetch, Stop, Together};
use crate::operations::systemd::manager::BOOTED;

pub const FOLDER: &str = "/etc/sysctl.d";
pub const MAIN_FILE: &str = "/etc/sysctl.conf";

/// A file hides those of its name in the later ones. `/run` is empty at boot.
const FOLDERS: [&str; 4] =
    [FOLDER, "/usr/local/lib/sysctl.d", "/usr/lib/sysctl.d", "/lib/sysctl.d"];

pub struct File {
    pub path: HostPath,
    /// Where that leads.
    pub real: HostPath,
    pub text: String,
}

pub struct Boot {
    /// In the order in which they are read.
    pub files: Vec<File>,
}

/// Whether a user would take it for a file that every boot reads.
pub fn seems_read(path: &HostPath) -> bool {
    *path == HostPath::new(MAIN_FILE) || path.parent() == HostPath::new(FOLDER)
}

fn name(path: &HostPath) -> &[u8] {
    path.components().next_back().unwrap_or_default()
}

fn rank(path: &HostPath) -> Option<usize> {
    FOLDERS.iter().position(|folder| path.parent() == HostPath::new(folder))
}

fn is_listed(path: &HostPath) -> bool {
    rank(path).is_some() && name(path).ends_with(b".conf") && !name(path).starts_with(b".")
}

impl Boot {
    /// systemd reads `/etc/sysctl.conf` only through a link in a folder. Other init systems read it last.
    pub fn read(host: &mut Host<'_>) -> Result<Boot, Stop> {
        host.paths().prefetch(&HostPath::new(MAIN_FILE), Prefetch::Contents);
        let folders = FOLDERS.map(HostPath::new);
        let (mut paths, is_systemd) = together!(
            host.paths().entries_of(&folders, |host, path| host.paths().children(path)),
            host.paths().exists(BOOTED)
        )?;
        paths.retain(is_listed);
        paths.sort_by(|one, other| name(one).cmp(name(other)));
        paths.dedup_by(|later, first| name(later) == name(first));
        paths.extend((!is_systemd).then(|| HostPath::new(MAIN_FILE)));
        let read = |path: HostPath| {
            let place = host.paths().consult(&path, Follow::Yes, Prefetch::Contents)?;
            let text = match place.kind() {
                Some(Kind::File(_)) => host.paths().contents(&place)?.to_str_lossy().into_owned(),
                // A link to /dev/null, say, sets nothing.
                _ => String::new(),
            };
            Ok(File { path, real: place.path, text })
        };
        Ok(Boot { files: paths.into_iter().map(read).readable()? })
    }

    /// Gives a file that is about to be made its place, if it has one. Returns the file that it hides.
    pub fn add(&mut self, path: &HostPath, real: &HostPath) -> Option<File> {
        let own_rank = rank(path).filter(|_| is_listed(path))?;
        let is_later = |file: &File| name(&file.path) >= name(path) || !is_listed(&file.path);
        let at = self.files.iter().position(is_later).unwrap_or(self.files.len());
        let file = File { path: path.clone(), real: real.clone(), text: String::new() };
        let namesake = self.files.get(at).filter(|file| name(&file.path) == name(path));
        match namesake.and_then(|namesake| rank(&namesake.path)) {
            Some(other) if other <= own_rank => None,
            Some(_) => Some(std::mem::replace(&mut self.files[at], file)),
            None => {
                self.files.insert(at, file);
                None
            }
        }
    }

    pub fn reads(&self, real: &HostPath) -> bool {
        self.files.iter().any(|file| file.real == *real)
    }
}
