//! Python deploys. The interpreter reads their sources as it runs, so an edit builds nothing.

pub mod inventory;
pub mod others;
mod private;
mod sources;
mod statements;
mod vendor;

use std::path::Path;
use std::process::Command;

use plan_core::{Diagnostic, text};
use plan_sandbox::{Bundle, Inputs, Project, Services};

use super::interpreter::{self, Interpreter};
use super::{Guest, Purpose, owned_files, sdk, toolchain};
use crate::render::diagnostics;
use crate::terminal;

/// As in `guest-sdk/python/requirements.txt`.
const VERSION: &str = "0.25.1";
const CATALOGUE: &[u8] = include_bytes!("../../../../../guest-sdk/python/plan/_catalogue.json");
const HASH_SEED: &str =
    include_str!("../../../../../guest-sdk/python/plan_interpreter/hash_seed.wat");
const MOST_SHIPPED: u64 = 256 << 20;

pub fn load(deploy: &Path, project: &Project, purpose: Purpose) -> Result<Guest, Diagnostic> {
    let entry = interpreter::entry(deploy, project)?;
    interpreter::refresh_for_editors(project, &entry, "pyproject.toml", "python");
    let interpreter = python();
    let wasm = interpreter.load()?;
    let mut bundle = vendor::compiled(project, &wasm, interpreter.key());
    if purpose == Purpose::Ship {
        // Which modules a deploy imports is known only as it runs, so all are taken.
        let mut names = sources::find(project, "")?;
        names.insert(entry.clone());
        let mut shipped = sources::read(project, names, MOST_SHIPPED)?;
        let is_wanted = |name: &str| name == entry || project.is_listed(Path::new(name));
        let left_out = private::remove(&mut shipped, is_wanted);
        private::refuse_passwords_in_config(&shipped)?;
        if !left_out.is_empty() {
            let names = text::list(&left_out, 20);
            let warning =
                Diagnostic::new(format!("left out, since they may hold passwords: {names}"))
                    .hint("to ship one, list it in `allow` under [project] in plan.toml");
            terminal::stderr(&diagnostics::warning(&warning));
        }
        sources::carry(&shipped, &mut bundle);
    }
    bundle.insert("entry", entry);
    bundle.insert("catalogue", CATALOGUE);
    Ok(Guest { wasm, bundle })
}

fn python() -> Interpreter {
    let is_built_in = |name: &str| name.ends_with(".py") || name.ends_with(".wat");
    Interpreter {
        language: "Python",
        tool: format!("componentize-py {VERSION}"),
        sources: sdk::files("python").filter(|(name, _)| is_built_in(name)).collect(),
        command,
    }
}

/// Runs the interpreter once, for no host. The inner error is the guest's own.
fn run_alone<S: Services>(
    wasm: &[u8],
    request: Bundle,
    inputs: &Inputs,
    services: S,
) -> Result<(S, Result<(), Diagnostic>), Diagnostic> {
    let sandbox = super::sandbox(1)?;
    let compiling = || terminal::stderr("compiling the interpreter for this machine, once\n");
    let guest = sandbox.load(wasm, &inputs.limits, compiling)?.with_bundle(request);
    let runtime = tokio::runtime::Handle::current();
    Ok(tokio::task::block_in_place(|| runtime.block_on(guest.run(inputs, services))))
}

pub fn template(_name: &str) -> Vec<(String, String)> {
    let files = [
        ("deploy.py", include_str!("../../../../../guest-sdk/python/template/deploy.py")),
        ("pyproject.toml", include_str!("../../../../../guest-sdk/python/template/pyproject.toml")),
    ];
    owned_files(&files)
}

fn command(scratch: &Path) -> Result<Command, Diagnostic> {
    let mut found = interpreter::candidates("python/bin", "componentize-py");
    let program = found.find(|path| interpreter::has_version(path, VERSION)).ok_or_else(|| {
        let folder = toolchain::quoted_tools_path("python");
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
    command.args(["--wit-path", "wit", "--world", "module", "componentize", "plan_interpreter"]);
    command.args(["--output", "interpreter.wasm"]);
    Ok(command)
}

#[test]
fn the_set_up_script_installs_the_version_that_is_needed() {
    let requirements = include_str!("../../../../../guest-sdk/python/requirements.txt");
    assert!(requirements.lines().any(|line| line == format!("componentize-py=={VERSION}")));
}
