//! Keeps a deploy from the passwords of inventories and cloud files that its run was not given.
//!
//! A file that spells one out is judged when it is reached, wherever it is. A file that an inventory
//! only takes one from is found by a search of the places where inventories are kept.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use plan_inventory::Unread;
use plan_sandbox::Project;

use crate::guest::Purpose;
use crate::guest::python::others as python;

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

pub fn withhold(project: Project, purpose: Purpose) -> Project {
    let mut files = Vec::new();
    search(&project, project.root(), 0, false, &mut files);
    let (programs, data): (Vec<_>, Vec<_>) = files.iter().partition(|(path, _)| is_python(path));
    let mut withheld = sources_of_passwords(project.root(), &data);
    // A build leaves out Python's inventories itself, with the modules that only they import.
    if purpose == Purpose::Ship {
        return project.withholding(&withheld, |path| !is_python(path) && holds_password(path));
    }
    withheld.extend(python::sources_of_passwords(project.root(), &programs, &files));
    project.withholding(&withheld, holds_password)
}

fn is_python(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("py"))
}

fn holds_password(path: &Path) -> bool {
    text(path).is_some_and(|text| match is_python(path) {
        true => python::holds_password(path, &text),
        false => {
            logins(path, &text).holds_password(&BTreeSet::new())
                || Unread::sets_secret_data(path, &text)
        }
    })
}

fn logins(path: &Path, text: &str) -> Unread {
    let as_inventory = || Unread::may_log_in(text).then(|| Unread::of(path, text));
    plan_cloud::credentials_in(path, text).or_else(as_inventory).unwrap_or_default()
}

/// The files that hold a password or a variable that one is made from, and those that it is looked up in. Keys too.
fn sources_of_passwords(root: &Path, files: &[&(PathBuf, String)]) -> Vec<PathBuf> {
    let mut read: Vec<Unread> = files.iter().map(|(path, text)| logins(path, text)).collect();
    let mut names = BTreeSet::new();
    loop {
        let mut new: BTreeSet<String> = read.iter().flat_map(|it| it.references(&names)).collect();
        new.retain(|name| !names.contains(name));
        if new.is_empty() {
            break;
        }
        if names.is_empty() {
            let unparsed = read.iter_mut().zip(files).filter(|(it, _)| it.0.is_empty());
            unparsed.for_each(|(it, (path, text))| *it = Unread::of(path, text));
        }
        names.extend(new);
    }
    let mut found = Vec::new();
    for (variables, (path, _)) in read.iter().zip(files) {
        found.extend(variables.holds_password(&names).then(|| path.clone()));
        found.extend(variables.key_files(path).into_iter().filter(|key| is_private_key(key)));
        for name in variables.references(&names).iter().filter(|it| it.contains(['.', '/'])) {
            let folders = path.ancestors().skip(1).take_while(|folder| folder.starts_with(root));
            found.extend(folders.map(|folder| folder.join(name.trim_start_matches('/'))));
        }
    }
    found
}

pub fn is_private_key(path: &Path) -> bool {
    text(path).is_some_and(|text| text.contains("PRIVATE KEY"))
}

fn search(
    project: &Project,
    folder: &Path,
    depth: usize,
    is_theirs: bool,
    files: &mut Vec<(PathBuf, String)>,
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
fn text(path: &Path) -> Option<String> {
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
