//! A user's `authorized_keys`, edited a key at a time.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use plan_core::{Change, Diagnostic, Verb};

use super::authorized_key::AuthorizedKey;
use super::shared_keys;
use super::strict_modes::Reader;
use crate::HostPath;
use crate::model::{Account, Attributes, Body, Follow, Host, Prefetch, Stop, WriteOptions};
use crate::operations::files::edit::lines::Lines;
use crate::operations::server::accounts::tools::warn_of_lockout;
use crate::schema::Mode;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    Add,
    Only,
    Remove,
}

/// Gives each key an item of its own. An error quotes nothing, since it may be a private key.
pub fn normalise(items: &mut Vec<String>) -> Result<(), Diagnostic> {
    let mut keys: Vec<String> = Vec::new();
    for (number, item) in (1..).zip(items.iter()) {
        let lines = item.lines().map(str::trim);
        let lines: Vec<&str> =
            lines.filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
        let is_key = |line: &&str| material(line.as_bytes()).is_some() && !line.contains('\r');
        if lines.is_empty() || !lines.iter().all(is_key) {
            let hint = match item.contains("PRIVATE KEY") {
                true => "it is a private key: give the text of its `.pub` file",
                false => "give the text of a `.pub` file, like `ssh-ed25519 AAAA… comment`",
            };
            let problem = format!("item {number} of `public_keys` is not a public key");
            return Err(Diagnostic::new(problem).hint(hint));
        }
        for line in lines {
            if !keys.iter().any(|key| key == line) {
                keys.push(line.to_owned());
            }
        }
    }
    *items = keys;
    Ok(())
}

/// The Base64 part of a line, which tells one key from another. Options may stand before its type.
pub(super) fn material(line: &[u8]) -> Option<&[u8]> {
    let line = Some(line.trim_ascii()).filter(|line| !line.starts_with(b"#"))?;
    let (mut quoted, mut escaped) = (false, false);
    let words = line.split(|&byte| {
        quoted ^= byte == b'"' && !escaped;
        escaped = byte == b'\\';
        !quoted && byte.is_ascii_whitespace()
    });
    let words: Vec<&[u8]> = words.filter(|word| !word.is_empty()).take(3).collect();
    let is_key = |pair: &&[&[u8]]| {
        ["ssh-", "ecdsa-", "sk-", "rsa-"].iter().any(|start| pair[0].starts_with_str(start))
            && pair[1].starts_with(b"AAAA")
            && pair[1].iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte))
    };
    words.windows(2).find(is_key).map(|pair| pair[1])
}

/// The new file, and what was done.
fn edit(old: &[u8], keys: &[String], goal: Goal) -> Result<(Vec<u8>, Vec<Change>), Diagnostic> {
    let mut file = Lines::parse(old)?;
    let keys: Vec<&[u8]> = keys.iter().map(String::as_bytes).collect();
    let mut missing = if goal == Goal::Remove { Vec::new() } else { keys.clone() };
    missing.retain(|key| file.lines.iter().all(|line| line.text.trim_ascii() != *key));
    let (mut updated, before) = (0, file.lines.len());
    file.lines.retain_mut(|line| {
        let text = line.text.trim_ascii();
        let is_same_key = |key: &&[u8]| material(key) == material(text);
        if text.is_empty() || text.starts_with(b"#") || goal != Goal::Remove && keys.contains(&text)
        {
            return true;
        }
        if let Some(index) = missing.iter().position(is_same_key) {
            line.text = missing.remove(index);
            updated += 1;
            return true;
        }
        // A second line for a given key would undo the options of the first.
        goal != Goal::Only && !keys.iter().any(is_same_key)
    });
    let end = file.lines.len();
    let counts =
        [(Verb::Add, missing.len()), (Verb::Update, updated), (Verb::Remove, before - end)];
    file.splice(end..end, missing);
    let done = counts.iter().filter(|(_, count)| *count > 0);
    Ok((file.into_bytes(), done.map(|(verb, count)| verb.counted(*count, "key")).collect()))
}

pub struct KeyFile<'a> {
    pub account: &'a Account,
    pub path: HostPath,
    /// The owner and group of what has to be created.
    pub attributes: Attributes,
}

impl KeyFile<'_> {
    /// Each key is a thing of its own, since one that is dropped from the deploy still lets its holder in.
    fn note_keys(
        &self,
        host: &mut Host<'_>,
        file: &HostPath,
        keys: &[String],
        [old, new]: [&[u8]; 2],
    ) {
        let user = &self.account.name;
        let thing = |line: &[u8]| AuthorizedKey::thing(line, user, file);
        let [before, after] =
            [old, new].map(|it| BTreeSet::from_iter(it.lines().filter_map(thing)));
        before.difference(&after).for_each(|gone| host.manages(gone.clone(), false));
        for (line, key) in keys.iter().filter_map(|it| Some((it, thing(it.as_bytes())?))) {
            host.manages(key.clone(), after.contains(&key));
            if after.contains(&key) && !before.contains(&key) {
                host.makes(key, AuthorizedKey::removal(line, user, &self.path));
            }
        }
    }

    pub fn ensure(&self, host: &mut Host<'_>, keys: &[String], goal: Goal) -> Result<(), Stop> {
        let place = host.paths().own_subject(&self.path, Follow::Yes, Prefetch::Contents)?;
        let old = host.paths().contents_or_empty(&place)?;
        let (new, what) = edit(&old, keys, goal).map_err(|error| error.context(&place.path))?;
        self.note_keys(host, &place.path, keys, [&old, &new]);
        let mut attributes = Attributes::default();
        let adds = goal != Goal::Remove && !keys.is_empty();
        if adds || *new != *old {
            shared_keys::refuse(host, self.account, &place)?;
        }
        if adds {
            attributes = Reader::new(host, self.account, &self.path)?.open_way_to(host, &place)?;
        }
        if *new == *old {
            return match place.node {
                Some(_) => host.files().ensure_attributes(&place, &attributes),
                None => Ok(()),
            };
        }
        let kept: Vec<&[u8]> = new.lines().filter_map(material).collect();
        if old.lines().filter_map(material).any(|key| !kept.contains(&key)) {
            warn_of_lockout(host, &self.account.name, "loses a key")?;
        }
        if place.node.is_none() {
            let folder =
                host.paths().consult(&self.path.parent(), Follow::Yes, Prefetch::Nothing)?;
            // A folder outside the home may serve other users too.
            let is_own =
                self.account.home_path().is_ok_and(|home| self.path.below(&home).is_some());
            if is_own && folder.node.is_none() {
                host.files().ensure_parents(&folder, &attributes, false)?;
                host.files()
                    .ensure_directory(&folder, &self.attributes.with_mode(Some(Mode(0o700))))?;
            } else {
                host.files().ensure_parents(&place, &attributes, !is_own)?;
            }
            attributes = self.attributes.with_mode(Some(Mode(0o600)));
        }
        let options = WriteOptions { edit: &what, ..WriteOptions::default() };
        host.files().ensure_file(&place, Body::bytes(new), &attributes, options)?;
        if place.node.is_none() {
            what.into_iter().for_each(|change| host.reason(change));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(old: &str, key: &str, goal: Goal) -> (String, Vec<Change>) {
        let (new, what) = edit(old.as_bytes(), &[key.to_owned()], goal).unwrap();
        (String::from_utf8(new).unwrap(), what)
    }

    #[test]
    fn a_key_inside_an_option_or_a_comment_is_not_the_key() {
        let line = br#"command="echo \" ssh-rsa AAAAx",no-pty ssh-rsa AAAAy ssh-rsa AAAAz"#;
        assert_eq!(material(line), Some(&b"AAAAy"[..]));
        assert_eq!(material(b"# ssh-rsa AAAAx"), None);
    }

    #[test]
    fn new_options_replace_every_line_of_the_key() {
        let old = "ssh-rsa AAAAx a\n# note\nssh-rsa AAAAy\nssh-rsa AAAAx b";
        let (new, what) = edited(old, "restrict ssh-rsa AAAAx", Goal::Add);
        assert_eq!(new, "restrict ssh-rsa AAAAx\n# note\nssh-rsa AAAAy\n");
        assert_eq!(what, [Verb::Update.counted(1, "key"), Verb::Remove.counted(1, "key")]);
    }

    #[test]
    fn a_last_line_without_an_ending_stays_whole() {
        let (new, _) = edited("ssh-rsa AAAAy", "ssh-rsa AAAAx", Goal::Add);
        assert_eq!(new, "ssh-rsa AAAAy\nssh-rsa AAAAx\n");
    }
}
