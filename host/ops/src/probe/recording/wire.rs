//! Format 2 of a recording: JSON that maps each question to its answer. A new field needs a default.

use std::collections::BTreeMap;
use std::sync::Arc;

use plan_core::{Digest, Elevation, Privilege, shell};
use serde::{Deserialize, Serialize};

use crate::HostPath;
use crate::filesystem::{DefaultAcl, Found, Identity, Owner};
use crate::probe::{self, Output, Probe};

#[derive(Deserialize)]
pub struct Version {
    pub format: u32,
}

#[derive(Serialize, Deserialize)]
pub struct File {
    pub format: u32,
    pub host: String,
    pub shell: Shell,
    pub answers: BTreeMap<String, Answer>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shell {
    Posix,
    PowerShell,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Identity {
        user: Account,
        group: Account,
        groups: Vec<Account>,
        umask: u32,
        folder: Bytes,
        home: Bytes,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        bsd: bool,
    },
    Absent,
    Found {
        mode: u32,
        user: Account,
        group: Account,
        size: u64,
        hard_links: u64,
        modified: i64,
        stamp: String,
        signature: String,
        writable: bool,
        target: Bytes,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        default_acl: Option<u32>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        unread_acl: bool,
    },
    Sha256(#[serde(with = "hex")] [u8; 32]),
    Contents(Bytes),
    Paths {
        paths: Vec<Bytes>,
        complete: bool,
    },
    Output {
        status: i32,
        stdout: Bytes,
        stderr: Bytes,
    },
    Failed(String),
}

#[derive(Serialize, Deserialize)]
pub struct Account {
    name: String,
    id: Option<u32>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Bytes {
    Text(String),
    Other {
        #[serde(with = "hex")]
        hex: Vec<u8>,
    },
}

/// Such as `sudo root: stat /etc/motd`. Each part is quoted, so two questions never share a key.
pub fn key(who: &Privilege, probe: &Probe) -> String {
    key_with(who, probe, |name, _| format!("probe {name}"))
}

/// `own` gives the words for a script of `plan`'s own, from its name and the words for its text.
pub fn key_with(who: &Privilege, probe: &Probe, own: fn(&str, String) -> String) -> String {
    let quote = |bytes: &[u8]| shell::quote(bytes.escape_ascii().to_string());
    let about = |verb: &str, path: &HostPath| format!("{verb} {}", quote(&path.key()));
    let question = match probe {
        Probe::Identity => "identity".to_owned(),
        Probe::Mounts => "mounts".to_owned(),
        Probe::Stat(path) => about("stat", path),
        Probe::Digest(path) => about("sha256", path),
        Probe::Contents(path) => about("contents", path),
        Probe::Children(path) => about("children", path),
        Probe::Descendants(path) => about("descendants", path),
        Probe::Downloaded(name) => about("downloaded", name),
        Probe::Script(script) => own(&script.name, format!("script {}", script.text)),
        Probe::Command { command, name, stdin, options, is_fact } => {
            let mut words = vec![if *is_fact { "fact" } else { "guard" }.to_owned()];
            words.extend(options.chdir.as_ref().map(|folder| about("in", folder)));
            words.extend(
                options
                    .env
                    .iter()
                    .map(|(name, value)| format!("{name}={}", quote(value.as_bytes()))),
            );
            words.extend(stdin.iter().map(|input| format!("< {}", quote(input))));
            let command = name.as_ref().map_or(command.clone(), |name| own(name, command.clone()));
            format!("{}: {command}", words.join(" "))
        }
    };
    let user = |user: &Option<String>| quote(user.as_deref().unwrap_or("root").as_bytes());
    let elevation = match &who.elevation {
        Some(Elevation::Sudo { user: name }) => format!("sudo {}: ", user(name)),
        Some(Elevation::Doas { user: name }) => format!("doas {}: ", user(name)),
        None => String::new(),
    };
    let su = who.su_user.as_ref().map(|_| format!("su {}: ", user(&who.su_user)));
    elevation + &su.unwrap_or_default() + &question
}

impl Bytes {
    fn of(bytes: impl AsRef<[u8]>) -> Bytes {
        String::from_utf8(bytes.as_ref().to_vec())
            .map_or_else(|error| Bytes::Other { hex: error.into_bytes() }, Bytes::Text)
    }

    fn bytes(self) -> Vec<u8> {
        match self {
            Bytes::Text(text) => text.into_bytes(),
            Bytes::Other { hex } => hex,
        }
    }

    fn path(self) -> HostPath {
        HostPath::new(self.bytes())
    }
}

impl Account {
    fn of(owner: &Owner) -> Account {
        Account { name: owner.name.to_string(), id: owner.id }
    }

    fn owner(self) -> Owner {
        Owner { name: self.name.into(), id: self.id }
    }
}

impl From<&probe::Answer> for Answer {
    fn from(answer: &probe::Answer) -> Answer {
        match answer {
            probe::Answer::Identity(it) => Answer::Identity {
                user: Account::of(&it.user),
                group: Account::of(&it.group),
                groups: it.groups.iter().map(Account::of).collect(),
                umask: it.umask,
                folder: Bytes::of(&it.folder),
                home: Bytes::of(&it.home),
                bsd: it.is_bsd,
            },
            probe::Answer::Absent => Answer::Absent,
            probe::Answer::Found(it) => Answer::Found {
                mode: it.raw_mode,
                user: Account::of(&it.user),
                group: Account::of(&it.group),
                size: it.size,
                hard_links: it.hard_links,
                modified: it.modified,
                stamp: it.stamp.clone(),
                signature: it.signature.clone(),
                writable: it.writable,
                target: Bytes::of(&it.target),
                default_acl: match it.default_acl {
                    DefaultAcl::Allows(bits) => Some(bits),
                    _ => None,
                },
                unread_acl: it.default_acl == DefaultAcl::Unread,
            },
            probe::Answer::Digest(digest) => Answer::Sha256(digest.0),
            probe::Answer::Contents(bytes) => Answer::Contents(Bytes::of(bytes)),
            probe::Answer::Paths { paths, complete } => {
                Answer::Paths { paths: paths.iter().map(Bytes::of).collect(), complete: *complete }
            }
            probe::Answer::Output(it) => Answer::Output {
                status: it.status,
                stdout: Bytes::of(&it.stdout),
                stderr: Bytes::of(&it.stderr),
            },
            probe::Answer::Failed(why) => Answer::Failed(why.clone()),
        }
    }
}

impl From<Answer> for probe::Answer {
    fn from(answer: Answer) -> probe::Answer {
        match answer {
            Answer::Identity { user, group, groups, umask, folder, home, bsd } => {
                probe::Answer::Identity(Arc::new(Identity {
                    user: user.owner(),
                    group: group.owner(),
                    groups: groups.into_iter().map(Account::owner).collect(),
                    umask,
                    folder: folder.path(),
                    home: home.path(),
                    is_bsd: bsd,
                }))
            }
            Answer::Absent => probe::Answer::Absent,
            Answer::Found {
                mode,
                user,
                group,
                size,
                hard_links,
                modified,
                stamp,
                signature,
                writable,
                target,
                default_acl,
                unread_acl,
            } => probe::Answer::Found(Arc::new(Found {
                raw_mode: mode,
                user: user.owner(),
                group: group.owner(),
                size,
                hard_links,
                modified,
                stamp,
                signature,
                writable,
                target: target.path(),
                default_acl: match default_acl {
                    Some(bits) => DefaultAcl::Allows(bits),
                    None if unread_acl => DefaultAcl::Unread,
                    None => DefaultAcl::None,
                },
            })),
            Answer::Sha256(digest) => probe::Answer::Digest(Digest(digest)),
            Answer::Contents(bytes) => probe::Answer::Contents(bytes.bytes().into()),
            Answer::Paths { paths, complete } => probe::Answer::Paths {
                paths: paths.into_iter().map(Bytes::path).collect(),
                complete,
            },
            Answer::Output { status, stdout, stderr } => probe::Answer::Output(Arc::new(Output {
                status,
                stdout: stdout.bytes(),
                stderr: stderr.bytes(),
            })),
            Answer::Failed(why) => probe::Answer::Failed(why),
        }
    }
}
