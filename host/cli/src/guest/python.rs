//! Python deploys. The interpreter reads their sources as it runs, so an edit builds nothing.

use std::path::{Path, PathBuf};
use std::process::Command;

use plan_core::{Diagnostic, text};
use plan_sandbox::{Bundle, Project};

use super::interpreter::{self, Interpreter};
use super::{Guest, Purpose, sdk};

/// As in `guest-sdk/python/requirements.txt`.
const VERSION: &str = "0.25.1";
const CATALOGUE: &[u8] = include_bytes!("../../../../guest-sdk/python/plan/_catalogue.json");
const HASH_SEED: &str = include_str!("../../../../guest-sdk/python/plan_interpreter/hash_seed.wat");
const MOST_SOURCE: u64 = 256 << 20;

pub fn load(deploy: &Path, project: &Project, purpose: Purpose) -> Result<Guest, Diagnostic> {
    let entry = interpreter::entry(deploy, project)?;
    interpreter::refresh_for_editors(project, &entry, "pyproject.toml", "python");
    let mut bundle = Bundle::default();
    if purpose == Purpose::Ship {
        carry_sources(project, &entry, &mut bundle)?;
    }
    bundle.insert("entry", entry);
    bundle.insert("catalogue", CATALOGUE);
    let is_built_in = |name: &str| name.ends_with(".py") || name.ends_with(".wat");
    let interpreter = Interpreter {
        language: "Python",
        tool: format!("componentize-py {VERSION}"),
        sources: sdk::files("python").filter(|(name, _)| is_built_in(name)).collect(),
        command,
    };
    Ok(Guest { wasm: interpreter.load()?, bundle })
}

pub fn template(_name: &str) -> Vec<(String, String)> {
    let files = [
        ("deploy.py", include_str!("../../../../guest-sdk/python/template/deploy.py")),
        ("pyproject.toml", include_str!("../../../../guest-sdk/python/template/pyproject.toml")),
    ];
    files.map(|(path, content)| (path.to_owned(), content.to_owned())).into()
}

fn command(scratch: &Path) -> Result<Command, Diagnostic> {
    let mut found = interpreter::candidates("python/bin", "componentize-py");
    let program = found.find(|path| interpreter::has_version(path, VERSION)).ok_or_else(|| {
        let folder = interpreter::install_folder("python");
        Diagnostic::new(format!("a Python deploy needs componentize-py {VERSION}, once")).hint(format!(
            "install it with: python3 -m venv {folder} && {folder}/bin/pip install componentize-py=={VERSION}"
        ))
    })?;
    let library = wat::parse_str(HASH_SEED).expect("the SDK's own WebAssembly is valid");
    interpreter::write(scratch, "hash_seed.cpython-314-wasm32-wasi.so", &library)?;
    // It would otherwise link in whatever the user's own environment has installed.
    interpreter::write(scratch, "empty/lib/site-packages/.keep", b"")?;
    let mut command = Command::new(program);
    command.env("VIRTUAL_ENV", scratch.join("empty"));
    command.args(["--wit-path", "wit", "--world", "deploy", "componentize", "plan_interpreter"]);
    command.args(["--output", "interpreter.wasm"]);
    Ok(command)
}

/// Which modules a deploy imports is known only as it runs, so all of the project's are taken.
fn carry_sources(project: &Project, entry: &str, bundle: &mut Bundle) -> Result<(), Diagnostic> {
    let mut names = vec![entry.to_owned()];
    find_sources(project, "", &mut Vec::new(), &mut names)?;
    names.sort();
    names.dedup();
    let mut size = 0;
    for name in &names {
        let path = Path::new(name);
        let source = project.read(path, MOST_SOURCE).map_err(|refusal| refusal.explain(path))?;
        size += source.len() as u64;
        if size > MOST_SOURCE {
            let limit = text::size(MOST_SOURCE);
            return Err(Diagnostic::new(format!("the project has more than {limit} of Python"))
                .at(project.root().display()));
        }
        bundle.insert(format!("source/{name}"), source);
    }
    bundle.insert("sources", names.join("\0"));
    Ok(())
}

/// `folder` is empty or ends in `/`. `above` has the real folders that lead to it.
fn find_sources(
    project: &Project,
    folder: &str,
    above: &mut Vec<PathBuf>,
    found: &mut Vec<String>,
) -> Result<(), Diagnostic> {
    let path = Path::new(folder);
    let real = project.resolve(path).map_err(|refusal| refusal.explain(path))?;
    let is_tools = |marker: &str| !folder.is_empty() && real.join(marker).exists();
    // A link may lead back up. The markers are those of a virtual environment and of a cache.
    if above.contains(&real) || is_tools("pyvenv.cfg") || is_tools("CACHEDIR.TAG") {
        return Ok(());
    }
    above.push(real.clone());
    for name in project.visible_entries(path).map_err(|refusal| refusal.explain(path))? {
        if name.starts_with('.') || name == "node_modules" {
            continue;
        }
        if real.join(&name).is_dir() {
            find_sources(project, &format!("{folder}{name}/"), above, found)?;
        } else if name.ends_with(".py") && real.join(&name).is_file() {
            found.push(format!("{folder}{name}"));
        }
    }
    above.pop();
    Ok(())
}

#[test]
fn the_set_up_script_installs_the_version_that_is_needed() {
    let requirements = include_str!("../../../../guest-sdk/python/requirements.txt");
    assert!(requirements.lines().any(|line| line == format!("componentize-py=={VERSION}")));
}
