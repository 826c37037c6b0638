//! Finding what `build-image` made.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::tool;

const BUILD_IMAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/build-image");

/// The folder that holds `root`, the system that hosts boot, and `key`, which logs in to it.
pub(super) fn folder() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    let folder =
        FOLDER.get_or_init(|| tool::stdout_of(Command::new(BUILD_IMAGE).arg("--path")).into());
    assert!(
        folder.is_dir(),
        "the image for full test hosts is missing or out of date: run {BUILD_IMAGE} as root"
    );
    folder
}
