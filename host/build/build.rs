//! Lists the SDKs' sources for `include_bytes!`, so that they travel inside the binary, and builds the
//! standard modules and the interpreter of playbooks for the same.

#[path = "src/cargo.rs"]
mod cargo;
#[allow(dead_code)]
#[path = "src/folders.rs"]
mod folders;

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
    "ansible/Cargo.lock",
    "ansible/Cargo.toml",
    "ansible/src",
    // The interpreter of playbooks is built on these.
    "../Cargo.toml",
    "../host/core/Cargo.toml",
    "../host/core/src",
    "../host/data/Cargo.toml",
    "../host/data/src",
];

fn main() -> io::Result<()> {
    let folder = |name| PathBuf::from(env::var_os(name).expect("cargo sets it"));
    let sdks = folder("CARGO_MANIFEST_DIR").join("../../guest-sdk");
    let mut table = String::new();
    for name in SHIPPED {
        println!("cargo::rerun-if-changed={}", sdks.join(name).display());
        list(&sdks, name, &mut table)?;
    }
    let (modules, out) = (sdks.join("modules"), folder("OUT_DIR"));
    // Not the whole folder, which may hold a `target`.
    for name in names_in(&modules)? {
        println!("cargo::rerun-if-changed={}", modules.join(&name).display());
        list(&sdks, &format!("modules/{name}"), &mut table)?;
    }
    fs::write(out.join("sdks.rs"), format!("&[\n{table}]\n"))?;
    fs::write(out.join("modules.rs"), format!("&[\n{}]\n", build_guests(&sdks, &out)?))
}

/// Gives the lines of their table, which has none if they cannot be built here.
fn build_guests(sdks: &Path, out: &Path) -> io::Result<String> {
    println!("cargo::rerun-if-env-changed=PLAN_TOOLS_DIR");
    // Beside the profile's other folders, so that `check`, `build` and `test` share one build.
    let target = out.ancestors().nth(3).unwrap_or(out).join("standard-modules");
    for workspace in ["modules", "ansible"].map(|name| sdks.join(name)) {
        let Some(mut cargo) = cargo::with_target(folders::tools().as_deref(), &workspace) else {
            let problem =
                format!("Rust lacks its {} target, which scripts/setup installs", cargo::TARGET);
            if env::var_os("CARGO_FEATURE_BUILT_MODULES").is_some() {
                return Err(io::Error::other(problem));
            }
            println!(
                "cargo::warning={problem}. The standard modules and the interpreter of playbooks will be built on their first use."
            );
            return Ok(String::new());
        };
        // These are for the host's build.
        for name in [
            "CARGO_ENCODED_RUSTFLAGS",
            "RUSTFLAGS",
            "RUSTC_WORKSPACE_WRAPPER",
            "CARGO_BUILD_TARGET",
        ] {
            cargo.env_remove(name);
        }
        cargo.args(["build", "--release", "--locked", "--target", cargo::TARGET]);
        if !cargo.arg("--target-dir").arg(&target).current_dir(&workspace).status()?.success() {
            return Err(io::Error::other(format!("{} does not build", workspace.display())));
        }
    }
    let modules = sdks.join("modules");
    let names = names_in(&modules)?
        .into_iter()
        .filter(|it| modules.join(it).join("description.json").exists());
    let mut table = String::new();
    for name in names.map(|name| format!("standard_{name}")).chain(["plan_ansible".to_owned()]) {
        let (file, built) = (format!("{name}.wasm"), target.join(cargo::TARGET).join("release"));
        fs::copy(built.join(&file), out.join(&file))?;
        table += &format!("    ({name:?}, include_bytes!({:?})),\n", out.join(file));
    }
    Ok(table)
}

fn list(sdks: &Path, name: &str, table: &mut String) -> io::Result<()> {
    let path = sdks.join(name);
    if !path.is_dir() {
        *table += &format!("    ({name:?}, include_bytes!({path:?})),\n");
        return Ok(());
    }
    names_in(&path)?.iter().try_for_each(|inner| list(sdks, &format!("{name}/{inner}"), table))
}

fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    let entries = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().display().to_string()));
    let mut names = entries.collect::<io::Result<Vec<String>>>()?;
    // Tools leave their caches beside the sources, and the two scripts are for this repository.
    names.retain(|name| {
        !name.starts_with('.') && !["__pycache__", "lint", "setup", "target"].contains(&&**name)
    });
    names.retain(|name| !name.ends_with("_test.go"));
    names.sort();
    Ok(names)
}
