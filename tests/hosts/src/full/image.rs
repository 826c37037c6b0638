//! The systems that a full host can boot, and the images that `build-image` made of them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::tool;

const BUILD_IMAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/build-image");

/// One for each file in `systems/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    Debian12,
    Debian13,
    /// With uutils and sudo-rs.
    Debian13Rust,
    /// The newest of everything, with uutils, sudo-rs and dnf5.
    DebianSid,
}

impl System {
    pub const ALL: [Self; 4] =
        [Self::Debian12, Self::Debian13, Self::Debian13Rust, Self::DebianSid];

    pub fn name(self) -> &'static str {
        match self {
            Self::Debian12 => "debian-12",
            Self::Debian13 => "debian-13",
            Self::Debian13Rust => "debian-13-rust",
            Self::DebianSid => "debian-sid",
        }
    }

    #[track_caller]
    pub fn named(name: &str) -> Self {
        let found = Self::ALL.into_iter().find(|system| system.name() == name);
        found.unwrap_or_else(|| panic!("{name:?} is none of {:?}", Self::ALL.map(Self::name)))
    }

    /// The systems that `PLAN_TEST_SYSTEM` asks for: one by its name, or `all`.
    pub fn asked() -> Option<Vec<Self>> {
        let name = std::env::var("PLAN_TEST_SYSTEM").ok()?;
        Some(if name == "all" { Self::ALL.into() } else { vec![Self::named(&name)] })
    }

    /// What a test gets that names none.
    pub fn usual() -> Self {
        Self::asked().map_or(Self::Debian12, |asked| asked[0])
    }

    /// The folder that holds `root`, which hosts boot, and `key`, which logs in to it.
    pub(super) fn image(self) -> &'static Path {
        static FOLDERS: [OnceLock<PathBuf>; System::ALL.len()] = [const { OnceLock::new() }; _];
        let folder = FOLDERS[self as usize].get_or_init(|| {
            tool::stdout_of(Command::new(BUILD_IMAGE).args(["--path", self.name()])).into()
        });
        assert!(
            folder.is_dir(),
            "the image of {} is missing or out of date: run {BUILD_IMAGE} as root",
            self.name()
        );
        folder
    }
}
