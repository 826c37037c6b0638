//! Lists the SDKs' sources for `include_bytes!`, so that they travel inside the binary.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// Files and folders below `guest-sdk/`. The first name of each is its language.
#[rustfmt::skip]
const SHIPPED: &[&str] = &[
    "python/plan",
    "python/plan_interpreter",
    "python/pyinfra",
    "rust/Cargo.toml",
    "rust/src",
    "go",
    "c",
    "typescript/index.ts",
    "typescript/launcher",
    "typescript/src",
];

fn main() -> io::Result<()> {
    let folder = |name| PathBuf::from(env::var_os(name).expect("cargo sets it"));
    let sdks = folder("CARGO_MANIFEST_DIR").join("../../guest-sdk");
    let mut table = String::new();
    for name in SHIPPED {
        println!("cargo::rerun-if-changed={}", sdks.join(name).display());
        list(&sdks, name, &mut table)?;
    }
    fs::write(folder("OUT_DIR").join("sdks.rs"), format!("&[\n{table}]\n"))
}

fn list(sdks: &Path, name: &str, table: &mut String) -> io::Result<()> {
    let path = sdks.join(name);
    if !path.is_dir() {
        *table += &format!("    ({name:?}, include_bytes!({path:?})),\n");
        return Ok(());
    }
    let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.file_name().display().to_string()));
    let mut names = entries.collect::<io::Result<Vec<String>>>()?;
    // Tools leave their caches beside the sources, and the two scripts are for this repository.
    names.retain(|name| {
        !name.starts_with('.') && !["__pycache__", "lint", "setup"].contains(&&**name)
    });
    names.retain(|name| !name.ends_with("_test.go"));
    names.sort();
    names.iter().try_for_each(|inner| list(sdks, &format!("{name}/{inner}"), table))
}
