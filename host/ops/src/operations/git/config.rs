use plan_core::shell::quote;
use plan_core::{Diagnostic, Verb};

use super::runner::Git;
use crate::model::{FileType, Follow, Host, Operation, Prefetch, Stop, Text, Topic};
use crate::probe::CONFIDENTIAL;
use crate::schema::Name;
use crate::{HostPath, Sources};

/// The values of each key in each file.
pub const SETTINGS: Topic<Vec<String>> = Topic::new("git setting");

fields! {
    /// Sets or removes a git setting: of the user that the step runs as, a repository or the system.
    ///
    /// As root, git runs as the owner of `repo`. The value is an argument of `git config`, so
    /// process lists show it.
    pub struct Config {
        /// Such as `user.name`.
        #[needs(Code)] key: Name,
        /// The value. To remove every value, leave it out.
        #[needs(Nothing)] value: Option<String> = None,
        /// Whether it should be set.
        present: bool = true,
        /// Keep the key's other values.
        multi_value: bool = false,
        /// The repository whose setting it is.
        #[needs(Write)] repo: Option<HostPath> = None,
        /// Make it a setting of the whole system.
        system: bool = false,
    }
}

impl Operation for Config {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        let key = &self.key.0;
        let is_word = |word: &str| {
            !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
        };
        let parts = key.split_once('.').zip(key.rsplit_once('.'));
        let Some(((section, _), (_, name))) = parts.filter(|((section, _), (_, name))| {
            is_word(section) && is_word(name) && name.starts_with(char::is_alphabetic)
        }) else {
            return Err(Diagnostic::new(format!("`{key}` is not a key like `user.name`")));
        };
        // Only a subsection, between the two, has a case.
        let middle = &key[section.len()..key.len() - name.len()];
        self.key = Name(format!("{}{middle}{}", section.to_lowercase(), name.to_lowercase()));
        if self.present && self.value.is_none() {
            return Err(Diagnostic::new("give a `value`"));
        }
        if self.system && self.repo.is_some() {
            return Err(Diagnostic::new("give `repo` or `system`, not both"));
        }
        Ok(())
    }

    fn subject(&self) -> String {
        self.key.to_string()
    }

    fn text(&self) -> Option<Text<'_>> {
        Some(Text { arguments: &["value"], ..Text::default() })
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let (git, config, file) = self.scope(host)?;
        let (word, key) = (quote(&self.key), format!("{file}:{}", self.key));
        let old = match SETTINGS.get(host, &key) {
            Some(expected) => expected,
            _ => {
                host.paths().wait_for_writer(&file);
                let script = format!("{CONFIDENTIAL}{config} --null --get-all {word}");
                let output = git.ask(host, &format!("config {key}"), &script)?;
                // A file that cannot be read gives the status of a missing key, but with a warning.
                if output.status != 1 || !output.stderr.is_empty() {
                    output.succeeded("git config")?;
                }
                output.text().split_terminator('\0').map(str::to_owned).collect()
            }
        };
        let mut new = old.clone();
        let arguments = match (&self.value, self.present) {
            (Some(value), true) if self.multi_value => {
                new.extend((!old.contains(value)).then(|| value.clone()));
                format!("--add -- {word} {}", quote(value))
            }
            (Some(value), true) => {
                new = vec![value.clone()];
                format!("--replace-all -- {word} {}", quote(value))
            }
            (Some(value), false) => {
                new.retain(|other| other != value);
                format!("--unset-all -- {word} {}", quote(exactly(value)))
            }
            (None, _) => {
                new.clear();
                format!("--unset-all -- {word}")
            }
        };
        if new == old {
            return Ok(());
        }
        if self.system {
            host.only_root_may("change the system's git settings")?;
        }
        // A value may be a token, so only the diff has it.
        host.reason(match (self.present, old.len()) {
            (false, count) => Verb::Remove.counted(count - new.len(), "value"),
            (true, 0) => Verb::Set.into(),
            (true, _) if self.multi_value => Verb::Add.counted(1, "value"),
            (true, count) => Verb::Replace.counted(count, "value"),
        });
        let [before, after] =
            [&old, &new].map(|values| String::from_iter(values.iter().flat_map(|it| [it, "\n"])));
        host.replaces(format!("{} in {file}", self.key), &before);
        host.files().note_private_diff(&self.key.0, before.as_bytes(), after.as_bytes())?;
        git.run(host, &format!("{config} {arguments}"));
        SETTINGS.set(host, &key, new);
        Ok(())
    }
}

impl Config {
    /// Who runs git, the start of its command, and the file that usually holds the settings.
    fn scope(&self, host: &mut Host<'_>) -> Result<(Git, String, HostPath), Stop> {
        let git = Git::as_user(host, None);
        let Some(repo) = &self.repo else {
            let (flag, file) = match self.system {
                true => ("--system", HostPath::new("/etc/gitconfig")),
                false => ("--global", host.identity()?.home.join(".gitconfig")),
            };
            return Ok((git?, format!("git config {flag}"), file));
        };
        let place = host.paths().consult(repo, Follow::Yes, Prefetch::Nothing)?;
        let Some(node) = &place.node else { return Err(place.is_not(FileType::Directory).into()) };
        let git = Git::as_user(host, Some(&node.user))?.inside(&place.path);
        Ok((git, "git config --local".to_owned(), place.path.join(".git/config")))
    }
}

/// A POSIX extended regular expression. `--fixed-value` would need git 2.30.
fn exactly(value: &str) -> String {
    let escaped =
        value.chars().flat_map(|c| [r"\.[(){*+?|^$".contains(c).then_some('\\'), Some(c)]);
    format!("^{}$", escaped.flatten().collect::<String>())
}
