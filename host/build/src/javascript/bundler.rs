//! Runs esbuild, and holds what it read to what a deploy may read.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use plan_core::{Diagnostic, Result, text};
use plan_sandbox::{Bundle, Project};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::places::SourceMap;
use crate::{interpreter, sdk};

/// The editor's settings. esbuild takes `paths` and the like from them too.
pub const SETTINGS: [&str; 2] = ["tsconfig.json", "jsconfig.json"];

const BUNDLING: &[&str] = &[
    "--bundle",
    "--format=esm",
    "--platform=neutral",
    "--main-fields=module,main",
    // A `sideEffects: false` in the project's package.json would drop the whole deploy.
    "--ignore-annotations",
    // Each bundle is the body of a function, which the interpreter evaluates.
    "--banner:js=(async function(planBridge){\"use strict\";",
    "--footer:js=})",
    "--supported:import-meta=false",
    "--log-override:import-is-undefined=error",
];

const OUTPUT: &[&str] = &[
    "--target=es2024",
    // This drops the comments that name this machine's paths. Short lines are quick to look up.
    "--minify-whitespace",
    "--legal-comments=none",
    "--line-limit=200",
    "--sourcemap=linked",
    "--sources-content=false",
    "--color=false",
    "--log-level=error",
    "--log-limit=1",
];

#[derive(Deserialize)]
struct Metafile {
    /// By their path from the project folder.
    inputs: BTreeMap<String, Input>,
}

#[derive(Deserialize)]
struct Input {
    imports: Vec<Import>,
}

#[derive(Deserialize)]
struct Import {
    path: String,
}

pub fn bundle(esbuild: &Path, project: &Project, entry: &str) -> Result<Bundle> {
    let guard = interpreter::scratch_with(sdk::files("typescript"))?;
    let scratch = guard.path().canonicalize().unwrap_or_else(|_| guard.path().to_owned());
    let (root, deploy) = (project.root(), project.root().join(entry));
    // Through an import, so that what the deploy exports is dropped.
    let import = format!("import {};", serde_json::Value::from(deploy.to_string_lossy()));
    interpreter::write(&scratch, "deploy.js", import.as_bytes())?;
    interpreter::write(&scratch, "tsconfig.json", b"{}")?;
    // Left to itself, esbuild would look for settings above the project too.
    let folders = deploy.ancestors().skip(1).take_while(|folder| folder.starts_with(root));
    let mut settings = folders.flat_map(|folder| SETTINGS.map(|name| folder.join(name)));
    let settings = settings.find(|path| project.resolve_file(path).is_ok());

    let run = |flags: &[&str], paths: &[(&str, &Path)]| {
        let mut command = Command::new(esbuild);
        command.args(OUTPUT).args(flags).current_dir(root).env_remove("NODE_PATH");
        command.args(
            paths.iter().map(|(flag, path)| format!("{flag}{}", scratch.join(path).display())),
        );
        let output = command.stdin(Stdio::null()).output().map_err(|error| failed(&error))?;
        if output.status.success() {
            return Ok(());
        }
        let sdk = format!("{}/index.ts", scratch.file_name().unwrap_or_default().display());
        Err(explain(&text::from_bytes(&output.stderr), &sdk).at(entry))
    };
    let read = |name: &str| fs::read_to_string(scratch.join(name)).map_err(|error| failed(&error));
    let paths = [
        ("program=", Path::new("launcher/main.ts")),
        ("deploy=", Path::new("deploy.js")),
        ("--alias:plan=", Path::new("index.ts")),
        ("--outdir=", Path::new("out")),
        ("--metafile=", Path::new("meta.json")),
        ("--tsconfig=", settings.as_deref().unwrap_or(Path::new("tsconfig.json"))),
    ];
    run(BUNDLING, &paths)?;
    confine(&parse(&read("meta.json")?)?, project, &scratch)?;

    // The launcher can see an async function fail unawaited only once it is rewritten with plain
    // promises. esbuild will not do that beside a top-level `await`, which by now is in a function.
    let mut code = "out/deploy.js";
    if read(code)?.matches("async").nth(1).is_some() {
        let paths = [("", Path::new(code)), ("--outfile=", Path::new("out/rewritten.js"))];
        run(&["--supported:async-await=false", "--tsconfig-raw={}"], &paths)?;
        code = "out/rewritten.js";
    }

    let map: SourceMap = parse(&read(&format!("{code}.map"))?)?;
    let places = map.table(|source| {
        let real = scratch.join("out").join(source).canonicalize().ok()?;
        let is_users = !real.starts_with(&scratch) && project.admit(&real).is_ok();
        is_users.then(|| real.strip_prefix(root).unwrap_or(&real).display().to_string())
    });
    let mut bundle = Bundle::default();
    bundle.insert("places", places.ok_or_else(|| failed(&"its source map is not valid"))?);
    bundle.insert("program", read("out/program.js")?);
    bundle.insert("deploy", read(code)?);
    Ok(bundle)
}

fn failed(why: &dyn std::fmt::Display) -> Diagnostic {
    Diagnostic::new(format!("esbuild could not bundle the deploy: {why}"))
}

fn parse<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| failed(&error))
}

/// esbuild runs outside the sandbox, so an import could otherwise fetch a key for the deploy.
fn confine(meta: &Metafile, project: &Project, scratch: &Path) -> Result<()> {
    for name in meta.inputs.keys() {
        let is_there = project.root().join(name).exists();
        if !is_there && (name.starts_with("<data:") || name.starts_with("(disabled):")) {
            continue;
        }
        // Import attributes follow the name.
        let bare = name.rsplit_once(" with { ").filter(|_| !is_there).map_or(&**name, |it| it.0);
        let path = Path::new(bare);
        if project.root().join(path).canonicalize().is_ok_and(|real| real.starts_with(scratch)) {
            continue;
        }
        if let Err(refusal) = project.resolve(path) {
            let imports = |input: &Input| input.imports.iter().any(|import| import.path == *name);
            let importer = meta.inputs.iter().find(|(_, input)| imports(input));
            return Err(refusal.explain(path).at(importer.map_or("", |(name, _)| name)));
        }
    }
    Ok(())
}

/// Takes the first error's message and place. Its quoted line could be of a file that is secret.
fn explain(printed: &str, sdk: &str) -> Diagnostic {
    let mut lines = printed.lines().map(str::trim).filter(|line| !line.is_empty());
    let Some((_, message)) = lines.find_map(|line| line.split_once("[ERROR] ")) else {
        return failed(&text::tail(printed.as_bytes(), 10));
    };
    let words = message.split('"').map(|word| if word.ends_with(sdk) { "plan" } else { word });
    let mut error = Diagnostic::new(words.collect::<Vec<&str>>().join("\""));
    let place = lines.next().and_then(|line| line.strip_suffix(':')?.rsplit_once(':'));
    if let Some((file_and_line, _column)) = place {
        error = error.at(file_and_line);
    }
    if printed.contains("is built into node") {
        return error
            .hint("a deploy has none of Node's modules: `project` reads the project's files");
    }
    match lines.find(|line| line.starts_with("Did you mean")) {
        Some(hint) => error.hint(hint.replacen('D', "d", 1)),
        None => error,
    }
}
