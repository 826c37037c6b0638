//! A secrets file that is open for a change, with the lines of `plan.toml` that go with it.

mod scratch;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use plan_core::{Diagnostic, Notifier, Result};
use plan_sandbox::Project;
use plan_secrets::{Contents, Keys, Name, Recipient, SecretFile, Source};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table};

pub use self::scratch::Scratch;
use crate::config::{self, Config, with_endings_of};
use crate::frontend::Frontend;

const USUAL_FILE: &str = "secrets.age";

pub struct Vault {
    config: Config,
    /// From the project folder.
    pub name: PathBuf,
    pub contents: Contents,
    /// Those of `plan.toml`, and then the new ones.
    pub recipients: Vec<Recipient>,
    /// The names that the file held, and any other that is to leave `plan.toml` unless it holds it.
    former: BTreeSet<Name>,
    is_new: bool,
    keys: Keys,
    notifier: Notifier,
    _lock: File,
}

impl Vault {
    /// The file is the one that is named, or that holds `secret`, or the only one. Each of `added` is
    /// a public key, or a file of them.
    pub fn open(
        project: &Path,
        secret: Option<&Name>,
        file: Option<&Path>,
        added: &[String],
        Frontend { notifier, terminal }: Frontend,
    ) -> Result<Vault> {
        let root = Config::find(project)?.root;
        Project::open(&root, &[], &[])?;
        let _lock = lock(&root, notifier)?;
        // Whoever held the lock may have changed it.
        let config = Config::find(&root)?;
        let name = choose_file(&config, secret, file)?;
        let keys = Keys::find(terminal());
        let contents = SecretFile(root.join(&name)).read(&keys)?;
        let listed = config.secret_files.get(&name).map(|file| file.recipients.clone());
        let mut recipients = listed.unwrap_or_default();
        // An age file does not say whom it is for, and a guess could lock someone out.
        if recipients.is_empty() && added.is_empty() && contents.is_some() {
            let problem = format!("plan.toml lists no recipients for {}", name.display());
            return Err(Diagnostic::new(problem).hint("name them all with `--recipient`"));
        }
        match recipients.is_empty().then(|| keys.own_recipient()) {
            Some(own) if added.is_empty() => recipients.push(own?),
            own => recipients.extend(own.and_then(Result::ok)),
        }
        for given in added {
            for recipient in read_recipients(given)? {
                if !recipients.contains(&recipient) {
                    recipients.push(recipient);
                }
            }
        }
        let (is_new, contents) = (contents.is_none(), contents.unwrap_or_default());
        let former = contents.names().cloned().collect();
        Ok(Vault { config, name, contents, recipients, former, is_new, keys, notifier, _lock })
    }

    pub fn existing(self) -> Result<Vault> {
        match self.is_new {
            true => Err(Diagnostic::new(format!("{} does not exist", self.name.display()))),
            false => Ok(self),
        }
    }

    pub fn remove(&mut self, name: &Name) -> Result<()> {
        if self.former.insert(name.clone()) {
            let secrets = self.config.unasked_secrets();
            secrets.source(name.as_str()).map_err(|error| Diagnostic { hint: None, ..error })?;
        }
        self.contents.remove(name);
        Ok(())
    }

    pub fn save(&self) -> Result<()> {
        let path = self.config.root.join(config::FILE);
        let settings = self.settings(&path)?;
        if !self.is_needless() {
            SecretFile(self.config.root.join(&self.name))
                .write(&self.contents, &self.recipients)?;
        }
        if let Some(text) = settings {
            plan_secrets::replace(&path, text.as_bytes())
                .map_err(|error| Diagnostic::cannot("write", &path, error))?;
        }
        if !self.keys.recipients().iter().any(|own| self.recipients.contains(own)) {
            let warning = format!("no key of yours can open {} now", self.name.display());
            self.notifier.warn(&Diagnostic::new(warning));
        }
        Ok(())
    }

    /// Only a line of `plan.toml` is being removed, for a file that was never made.
    fn is_needless(&self) -> bool {
        self.is_new && !self.former.is_empty()
    }

    /// The new text of `plan.toml`, if it must change.
    fn settings(&self, path: &Path) -> Result<Option<String>> {
        let old = self.config.text()?;
        let unreadable =
            |_| Diagnostic::new("this file is no longer valid TOML").at(path.display());
        let mut document: DocumentMut = old.parse().map_err(unreadable)?;
        let (file, defined) = (self.name.to_string_lossy(), &self.config.secrets);
        for name in self.contents.names().filter(|name| !defined.contains_key(*name)) {
            document.entry("secrets").or_insert(toml_edit::table())[name.as_str()] =
                toml_edit::value(InlineTable::from_iter([("file", &*file)]));
        }
        let own = place(&self.config, &self.name);
        let is_here = |name: &&Name| matches!(defined.get(*name), Some(Source::File(path)) if place(&self.config, path) == own);
        for name in self.former.iter().filter(is_here) {
            let table = document.get_mut("secrets").and_then(Item::as_table_like_mut);
            if let Some(table) = table.filter(|_| self.contents.get(name.as_str()).is_none()) {
                table.remove(name.as_str());
            }
        }
        let listed = self.config.secret_files.get(&self.name).map_or(0, |it| it.recipients.len());
        for recipient in self.recipients[listed..].iter().filter(|_| !self.is_needless()) {
            add_recipient(&mut document, &file, recipient);
        }
        let new = Some(document.to_string()).filter(|new| *new != old);
        Ok(new.map(|new| with_endings_of(path, new)))
    }
}

fn add_recipient(document: &mut DocumentMut, file: &str, recipient: &Recipient) {
    let mut unseen = Table::new();
    unseen.set_implicit(true);
    let files = document.entry("secret_files").or_insert(unseen.into());
    let settings = files[file].or_insert(toml_edit::table());
    if let Some(keys) = settings["recipients"].or_insert(Array::new().into()).as_array_mut() {
        // A comment after the last key is part of what trails the list, and must stay on its line.
        let before = keys.trailing().as_str().unwrap_or_default().trim_end().to_owned() + "\n  ";
        keys.push_formatted(toml_edit::Value::from(recipient.to_string()).decorated(before, ""));
        keys.set_trailing("\n");
        keys.set_trailing_comma(true);
    }
}

/// Two changes at once would lose one of them.
fn lock(root: &Path, notifier: Notifier) -> Result<File> {
    let lock = || {
        let folder = File::open(root)?;
        if matches!(folder.try_lock(), Err(fs::TryLockError::WouldBlock)) {
            notifier.say("Waiting for another `plan secret` in this project.");
            folder.lock()?;
        }
        std::io::Result::Ok(folder)
    };
    lock().map_err(|error| Diagnostic::cannot("lock", root, error))
}

fn choose_file(config: &Config, secret: Option<&Name>, given: Option<&Path>) -> Result<PathBuf> {
    let used = config.secrets.values().filter_map(|source| match source {
        Source::File(path) => Some(path),
        _ => None,
    });
    // One file may be spelt in several ways. The spelling that has its recipients comes last, and wins.
    let known: BTreeMap<PathBuf, &PathBuf> =
        used.chain(config.secret_files.keys()).map(|path| (place(config, path), path)).collect();
    let given = given.map(|path| place(config, path));
    let chosen = match (secret.and_then(|name| config.secrets.get_key_value(name)), given) {
        (Some((_, Source::File(path))), given)
            if given.as_ref().is_none_or(|it| *it == place(config, path)) =>
        {
            place(config, path)
        }
        (Some((name, _)), _) => {
            return Err(Diagnostic::new(format!("plan.toml takes `{name}` from another source"))
                .hint("change or remove its line under [secrets] first"));
        }
        (None, Some(given)) => given,
        (None, None) if known.len() > 1 => {
            return Err(Diagnostic::new("this project has several secrets files")
                .hint("choose one with `--file`"));
        }
        (None, None) => {
            known.keys().next().cloned().unwrap_or_else(|| config.root.join(USUAL_FILE))
        }
    };
    let short = chosen.strip_prefix(&config.root).unwrap_or(&chosen);
    Ok(known.get(&chosen).map_or(short, |path| path).to_owned())
}

/// Where a secrets file really is, or will be.
fn place(config: &Config, path: &Path) -> PathBuf {
    let whole = config.root.join(path);
    let in_real_folder = || Some(whole.parent()?.canonicalize().ok()?.join(whole.file_name()?));
    let real = whole.canonicalize().ok().or_else(in_real_folder);
    real.unwrap_or_else(|| whole.components().collect())
}

/// What is not a key is never quoted: it may be a private one.
fn read_recipients(given: &str) -> Result<Vec<Recipient>> {
    if !Path::new(given).is_file() {
        let wrong = |why| Diagnostic::new(format!("a `--recipient` is not a file, and {why}"));
        return Ok(vec![given.parse().map_err(wrong)?]);
    }
    let text = plan_inventory::read_text(Path::new(given))?;
    let lines = (1..).zip(text.lines().map(str::trim));
    let recipient = |(number, line): (u32, &str)| {
        let wrong =
            |why| Diagnostic::new(format!("this line {why}")).at(format!("{given}:{number}"));
        line.parse().map_err(wrong)
    };
    let keys = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).map(recipient);
    match keys.collect::<Result<Vec<Recipient>>>()? {
        keys if keys.is_empty() => Err(Diagnostic::new(format!("{given} holds no public key"))),
        keys => Ok(keys),
    }
}
