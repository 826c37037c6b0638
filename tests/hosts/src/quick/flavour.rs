//! The shells and tools that a host may have.

use std::ffi::OsString;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::{cache, tool};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavour {
    /// dash, with the machine's GNU tools.
    Dash,
    /// `sh` and every tool are BusyBox applets, and there is nothing else.
    BusyBox,
}

impl Flavour {
    pub const ALL: [Flavour; 2] = [Flavour::Dash, Flavour::BusyBox];

    /// A PATH whose `sh` and tools are of this flavour. It also serves for a local shell.
    pub fn path(self) -> OsString {
        static DASH: LazyLock<OsString> = LazyLock::new(|| {
            let mut path = links_to(&tool::find("dash"), &["sh"]).into_os_string();
            path.push(format!(":{}", tool::SYSTEM_PATH));
            path
        });
        static BUSYBOX: LazyLock<OsString> = LazyLock::new(|| {
            let applets = tool::stdout_of(tool::command("busybox").arg("--list"));
            links_to(&tool::find("busybox"), &applets.lines().collect::<Vec<_>>()).into()
        });
        match self {
            Flavour::Dash => DASH.clone(),
            Flavour::BusyBox => BUSYBOX.clone(),
        }
    }
}

/// A cached folder in which each of `names` is a link to `program`.
fn links_to(program: &Path, names: &[&str]) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    (program, names).hash(&mut hasher);
    let cache = cache::folder();
    let folder = cache.join(format!("links-{:016x}", hasher.finish()));
    if !folder.is_dir() {
        fs::create_dir_all(&cache).expect("create the cache folder");
        let draft = tempfile::tempdir_in(&cache).expect("create a folder in the cache");
        for name in names {
            symlink(program, draft.path().join(name)).expect("link a tool");
        }
        // Losing the race to another test process is fine: its folder is the same.
        if let Err(error) = fs::rename(draft.path(), &folder) {
            assert!(folder.is_dir(), "cannot create {}: {error}", folder.display());
        }
    }
    folder
}
