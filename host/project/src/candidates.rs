//! Finds the files that may be inventories, in the places where those are kept.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use plan_sandbox::Project;

const LARGEST: u64 = 16 << 20;
/// All that is below these is searched.
const FOLDERS: [&str; 7] = [
    "cloud.profiles.d",
    "cloud.providers.d",
    "group_data",
    "group_vars",
    "host_vars",
    "inventories",
    "inventory",
];
/// How many folders down those are looked for, and how many any other file.
const DEEPEST_FOLDER: usize = 4;
const DEEPEST_FILE: usize = 1;
const TOOLS_FOLDERS: [&str; 3] = ["__pycache__", "node_modules", "vendor"];
/// An inventory may have any extension, but documents, templates, code and media are none.
const OTHER_EXTENSIONS: &str = "adoc c cc cpp css csv dist example gif go gz h htm html ico j2 java jinja jinja2 \
    jpeg jpg js jsx md mjs pdf php png ps1 pyc pyi rb rs rst sample scss sh so sql svg tar tf tmpl tpl ts tsx \
    wasm webp woff woff2 xml zip";

/// A path, and the file's text.
pub type Candidate = (PathBuf, String);

pub fn find(project: &Project) -> Vec<Candidate> {
    let mut files = Vec::new();
    search(project, project.root(), 0, false, &mut files);
    files
}

pub fn is_python(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("py"))
}

pub fn is_private_key(path: &Path) -> bool {
    text(path).is_some_and(|text| text.contains("PRIVATE KEY"))
}

fn search(
    project: &Project,
    folder: &Path,
    depth: usize,
    is_theirs: bool,
    files: &mut Vec<Candidate>,
) {
    let has = |names: [&str; 2]| names.iter().any(|name| folder.join(name).exists());
    if depth > 0 && has(["pyvenv.cfg", "CACHEDIR.TAG"]) {
        return;
    }
    let takes_files = is_theirs || depth <= DEEPEST_FILE || has(["group_vars", "host_vars"]);
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let (name, path) = (entry.file_name(), entry.path());
        let is_one_of = |names: &[&str]| names.iter().any(|it| name == *it);
        if name.as_encoded_bytes().starts_with(b".") || is_one_of(&TOOLS_FOLDERS) {
            continue;
        }
        // The run's own files are hidden already, and may be many. Those of its groups may
        // refer to another inventory's variables.
        let is_own = || {
            !path.iter().any(|it| it == "group_vars" || it == "group_data")
                && project.admit(&path).is_err()
        };
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            let is_theirs = is_theirs || is_one_of(&FOLDERS);
            if (is_theirs || depth < DEEPEST_FOLDER) && !(name == "host_vars" && is_own()) {
                search(project, &path, depth + 1, is_theirs, files);
            }
        } else if takes_files && may_be_inventory(&path) && (is_python(&path) || !is_own()) {
            files.extend(text(&path).map(|text| (path, text)));
        }
    }
}

fn may_be_inventory(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    !OTHER_EXTENSIONS.split_whitespace().any(|other| extension.eq_ignore_ascii_case(other))
}

/// `None` for what is large, binary or no file.
pub fn text(path: &Path) -> Option<String> {
    if !may_be_inventory(path)
        || !path.metadata().is_ok_and(|it| it.is_file() && it.len() < LARGEST)
    {
        return None;
    }
    let (mut file, mut bytes) = (File::open(path).ok()?, Vec::with_capacity(4096));
    (&mut file).take(4096).read_to_end(&mut bytes).ok()?;
    if bytes.contains(&0) {
        let is_utf16 = matches!(
            bytes[..],
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=0x7f, 0, 1..=0x7f, 0, ..]
        );
        return is_utf16.then(|| plan_inventory::read_text(path).ok())?;
    }
    if bytes.len() == 4096 {
        file.read_to_end(&mut bytes).ok()?;
    }
    Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}
