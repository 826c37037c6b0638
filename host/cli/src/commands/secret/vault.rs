//! A secrets file that is open for a change, with the lines of `plan.toml` that go with it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use plan_core::Diagnostic;
use plan_sandbox::Project;
use plan_secrets::{Contents, Keys, Name, Recipient, SecretFile, Source};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table};

use super::FileArgs;
use crate::config::{self, Config};
use crate::render::diagnostics;
use crate::{operator, terminal};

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
    _lock: File,
}

impl Vault {
    pub fn open(
        project: &Path,
        secret: Option<&Name>,
        args: &FileArgs,
    ) -> Result<Vault, Diagnostic> {
        let root = Config::find(project)?.root;
        Project::open(&root, &[], &[])?;
        let _lock = lock(&root)?;
        // Whoever held the lock may have changed it.
        let config = Config::find(&root)?;
        let name = choose_file(&config, secret, args.file.as_deref())?;
        let keys = Keys::find(operator::for_secrets());
        let contents = SecretFile(root.join(&name)).read(&keys)?;
        let listed = config.secret_files.get(&name).map(|file| file.recipients.clone());
        let mut recipients = listed.unwrap_or_default();
        for given in &args.recipient {
            for recipient in read_recipients(given)? {
                if !recipients.contains(&recipient) {
                    recipients.push(recipient);
                }
            }
        }
        match (recipients.is_empty(), &contents) {
            (false, _) => {}
            (true, None) => recipients.push(keys.own_recipient()?),
            // An age file does not say whom it is for, and a guess could lock someone out.
            (true, Some(_)) => {
                let problem = format!("plan.toml lists no recipients for {}", name.display());
                return Err(Diagnostic::new(problem).hint("name them all with `--recipient`"));
            }
        }
        let (is_new, contents) = (contents.is_none(), contents.unwrap_or_default());
        let former = contents.names().cloned().collect();
        Ok(Vault { config, name, contents, recipients, former, is_new, keys, _lock })
    }

    pub fn existing(self) -> Result<Vault, Diagnostic> {
        match self.is_new {
            true => Err(Diagnostic::new(format!("{} does not exist", self.name.display()))),
            false => Ok(self),
        }
    }

    pub fn remove(&mut self, name: &Name) -> Result<(), Diagnostic> {
        if self.former.insert(name.clone()) {
            self.config.open_secrets().source(name.as_str())?;
        }
        self.contents.remove(name);
        Ok(())
    }

    pub fn save(&self) -> Result<(), Diagnostic> {
        let path = self.config.root.join(config::FILE);
        let settings = self.settings(&path)?;
        SecretFile(self.config.root.join(&self.name)).write(&self.contents, &self.recipients)?;
        if let Some(text) = settings {
            plan_secrets::replace(&path, text.as_bytes()).map_err(|error| {
                Diagnostic::new(format!("cannot write {}: {error}", path.display()))
            })?;
        }
        if !self.keys.recipients().iter().any(|own| self.recipients.contains(own)) {
            let warning = format!("no key of yours can open {} now", self.name.display());
            terminal::stderr(&diagnostics::warning(&Diagnostic::new(warning)));
        }
        Ok(())
    }

    /// The new text of `plan.toml`, if it must change.
    fn settings(&self, path: &Path) -> Result<Option<String>, Diagnostic> {
        let old =
            if path.exists() { plan_inventory::read_text(path)? } else { "format = 1\n".into() };
        let unreadable =
            |_| Diagnostic::new("this file is no longer valid TOML").at(path.display());
        let mut document: DocumentMut = old.parse().map_err(unreadable)?;
        let (file, defined) = (self.name.to_string_lossy(), &self.config.secrets);
        for name in self.contents.names().filter(|name| !defined.contains_key(*name)) {
            document.entry("secrets").or_insert(toml_edit::table())[name.as_str()] =
                toml_edit::value(InlineTable::from_iter([("file", &*file)]));
        }
        let own = Source::File(self.name.clone());
        for name in self.former.iter().filter(|name| defined.get(*name) == Some(&own)) {
            let table = document.get_mut("secrets").and_then(Item::as_table_like_mut);
            if let Some(table) = table.filter(|_| self.contents.get(name.as_str()).is_none()) {
                table.remove(name.as_str());
            }
        }
        let listed = self.config.secret_files.get(&self.name).map_or(0, |it| it.recipients.len());
        for recipient in &self.recipients[listed..] {
            add_recipient(&mut document, &file, recipient);
        }
        let new = Some(document.to_string()).filter(|new| *new != old);
        let has_crlf = fs::read(path).is_ok_and(|bytes| bytes.contains(&b'\r'));
        Ok(new.map(|new| if has_crlf { new.replace('\n', "\r\n") } else { new }))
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
fn lock(root: &Path) -> Result<File, Diagnostic> {
    let lock = || {
        let folder = File::open(root)?;
        if matches!(folder.try_lock(), Err(fs::TryLockError::WouldBlock)) {
            terminal::stderr("Waiting for another `plan secret` in this project.\n");
            folder.lock()?;
        }
        std::io::Result::Ok(folder)
    };
    lock().map_err(|error| Diagnostic::new(format!("cannot lock {}: {error}", root.display())))
}

fn choose_file(
    config: &Config,
    secret: Option<&Name>,
    given: Option<&Path>,
) -> Result<PathBuf, Diagnostic> {
    let given = given.map(|path| path.strip_prefix(".").unwrap_or(path));
    if let Some((name, source)) = secret.and_then(|name| config.secrets.get_key_value(name)) {
        return match source {
            Source::File(path) if given.is_none_or(|given| given == path) => Ok(path.clone()),
            _ => Err(Diagnostic::new(format!("plan.toml takes `{name}` from another source"))
                .hint("change or remove its line under [secrets] first")),
        };
    }
    let used = config.secrets.values().filter_map(|source| match source {
        Source::File(path) => Some(path),
        _ => None,
    });
    let known: BTreeSet<&PathBuf> = used.chain(config.secret_files.keys()).collect();
    match (given, known.first()) {
        (Some(path), _) => Ok(path.to_owned()),
        (None, None) => Ok(USUAL_FILE.into()),
        (None, Some(&only)) if known.len() == 1 => Ok(only.clone()),
        _ => Err(Diagnostic::new("this project has several secrets files")
            .hint("choose one with `--file`")),
    }
}

/// What is not a key is never quoted: it may be a private one.
fn read_recipients(given: &str) -> Result<Vec<Recipient>, Diagnostic> {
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
    match keys.collect::<Result<Vec<Recipient>, Diagnostic>>()? {
        keys if keys.is_empty() => Err(Diagnostic::new(format!("{given} holds no public key"))),
        keys => Ok(keys),
    }
}
