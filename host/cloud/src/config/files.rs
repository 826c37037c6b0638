//! Finds salt-cloud's files in a folder, and splits them into blocks.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use plan_core::{Diagnostic, Result};
use plan_data::Place;
use plan_data::yaml::{self, Pair};

use crate::settings::{Block, scalar};

pub const NAMES: [&str; 5] =
    ["cloud", "cloud.providers", "cloud.providers.d", "cloud.profiles", "cloud.profiles.d"];

pub type Blocks = IndexMap<String, Block>;

pub struct Files {
    pub folder: PathBuf,
    pub paths: Vec<PathBuf>,
    pub defaults: Block,
    pub providers: Blocks,
    pub profiles: Blocks,
}

/// The first of the usual folders that holds any of the files.
pub fn usual_folder() -> Result<PathBuf> {
    let folders = [".", "cloud", "/etc/salt"].map(PathBuf::from);
    folders.into_iter().find(|folder| has_files(folder)).ok_or_else(|| {
        Diagnostic::new("there are no cloud files here, in ./cloud or in /etc/salt")
            .hint("name their folder with `--config`")
    })
}

fn has_files(folder: &Path) -> bool {
    folder.join(NAMES[0]).is_file() || NAMES[1..].iter().any(|name| folder.join(name).exists())
}

impl Files {
    pub fn read(folder: &Path, warnings: &mut Vec<Diagnostic>) -> Result<Files> {
        if !has_files(folder) {
            let message = format!("{} is not a folder of cloud files", folder.display());
            return Err(Diagnostic::new(message).hint(format!("they are {}", NAMES.join(", "))));
        }
        let mut paths = Vec::new();
        let mut read = |files: Vec<PathBuf>| -> Result<Vec<Pair>> {
            let mut entries = Vec::new();
            for path in files.into_iter().filter(|path| !path.is_dir() && path.exists()) {
                let text = plan_inventory::read_text(&path)?;
                entries.extend(top_level(&text, &Place::file(&path), warnings)?);
                paths.push(path);
            }
            Ok(entries)
        };
        let main = folder.join("cloud");
        let defaults = Block::new("cloud", &Place::file(&main), &read(vec![main.clone()])?);
        let mut section = |key: &'static str, noun: &str| {
            let mut entries = match defaults.get(key) {
                Some(entry) => body(entry, &format!("`{key}`"))?.to_vec(),
                None => Vec::new(),
            };
            entries.extend(read(vec![folder.join(format!("cloud.{key}"))])?);
            entries.extend(read(conf_files(&folder.join(format!("cloud.{key}.d")))?)?);
            blocks(&entries, noun)
        };
        let providers = section("providers", "provider")?;
        let profiles = section("profiles", "profile")?;
        Ok(Files { folder: folder.to_owned(), paths, defaults, providers, profiles })
    }
}

fn conf_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed = std::fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = match listed {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        listed => listed.map_err(|error| Diagnostic::cannot("read", folder, error))?,
    };
    // An editor's lock file, or the `._name.conf` that macOS leaves, is no configuration.
    let is_hidden = |path: &Path| path.file_name().is_some_and(|n| n.as_encoded_bytes()[0] == b'.');
    paths
        .retain(|path| path.extension().is_some_and(|ending| ending == "conf") && !is_hidden(path));
    paths.sort();
    Ok(paths)
}

pub fn top_level(text: &str, source: &Place, warnings: &mut Vec<Diagnostic>) -> Result<Vec<Pair>> {
    if plan_inventory::is_vault(text) {
        let error = source
            .diagnostic("the file is encrypted with Ansible Vault, which plan does not decrypt");
        return Err(error.hint("write credentials as `{secret: NAME}`: see `plan secret --help`"));
    }
    let Some(document) = yaml::parse(text, source, plan_inventory::is_password, warnings)? else {
        return Ok(Vec::new());
    };
    // Salt refuses a repeated key too.
    document.refuse_all_losses()?;
    let wrong = || document.place.diagnostic("the file must be a map of `name: value`");
    Ok(document.entries().ok_or_else(wrong)?.to_vec())
}

/// salt-cloud also takes a list that holds the map.
pub fn body<'a>(entry: &'a Pair, what: &str) -> Result<&'a [Pair]> {
    let node = if let [only] = entry.items() { only } else { &entry.node };
    node.entries().ok_or_else(|| entry.place.diagnostic(format!("{what} must be one map")))
}

fn blocks(entries: &[Pair], noun: &str) -> Result<Blocks> {
    let mut blocks = Blocks::new();
    for entry in entries {
        let what = format!("the {noun} `{}`", entry.key);
        let block = Block::new(&entry.key, &entry.place, body(entry, &what)?);
        if let Some(earlier) = blocks.insert(entry.key.clone(), block) {
            let error = entry.place.diagnostic(format!("{what} is defined twice"));
            return Err(error.note(format!("the other is at {}", earlier.place)));
        }
    }
    Ok(blocks)
}

/// The block that an entry names, as `NAME` or as salt-cloud's `NAME:DRIVER`.
pub fn named<'a>(blocks: &'a Blocks, entry: &Pair, noun: &str) -> Result<&'a Block> {
    let wrong = || entry.place.diagnostic(format!("`{}` must name a {noun}", entry.key));
    let name = scalar(&entry.node).ok_or_else(wrong)?;
    let short = name.split_once(':').and_then(|(short, _)| blocks.get(short));
    blocks.get(name).or(short).ok_or_else(|| no_such(blocks, name, noun).at(&entry.place))
}

pub fn no_such(blocks: &Blocks, name: &str, noun: &str) -> Diagnostic {
    Diagnostic::new(format!("there is no {noun} `{name}`"))
        .suggest(name, blocks.keys().map(String::as_str))
}

/// A block after all that it extends, the weakest first.
pub fn lineage<'a>(blocks: &'a Blocks, block: &'a Block, noun: &str) -> Result<Vec<&'a Block>> {
    let mut lineage = vec![block];
    while let Some(extends) = lineage[0].get("extends") {
        let parent = named(blocks, extends, noun)?;
        if lineage.iter().any(|known| known.name == parent.name) {
            let message = format!("the {noun} `{}` extends itself", parent.name);
            return Err(extends.place.diagnostic(message));
        }
        lineage.insert(0, parent);
    }
    Ok(lineage)
}
