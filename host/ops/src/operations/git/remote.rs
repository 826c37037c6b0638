//! What a remote has. `ls-remote` tells that without writing anything.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use plan_core::Diagnostic;
use plan_core::shell::{quote, quote_all};

use super::runner::Git;
use crate::HostPath;
use crate::model::{Host, Stop};
use crate::operations::service;

/// A pending change to a path with one of these in it may be what opens the way to a remote.
const ACCESS: [&str; 6] = ["ssh", "git", ".netrc", "/etc/hosts", "resolv.conf", "cert"];

#[derive(Debug, PartialEq, Eq)]
pub enum Reference {
    Branch(String),
    Tag(String),
    Commit,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Target {
    pub reference: Reference,
    pub commit: String,
}

impl Target {
    /// If `name` is a commit's id, which takes no remote to resolve.
    pub fn of_commit(name: &str) -> Option<Target> {
        is_commit(name)
            .then(|| Target { reference: Reference::Commit, commit: name.to_ascii_lowercase() })
    }

    pub fn describe(&self) -> String {
        match &self.reference {
            Reference::Branch(name) | Reference::Tag(name) => {
                format!("{name} at {}", short(&self.commit))
            }
            Reference::Commit => short(&self.commit).to_owned(),
        }
    }
}

pub fn short(commit: &str) -> &str {
    commit.get(..10).unwrap_or(commit)
}

pub fn is_commit(name: &str) -> bool {
    [40, 64].contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether two URLs differ in no more than slashes at their ends.
pub fn is_same_url(one: &str, other: &str) -> bool {
    one.trim_end_matches('/') == other.trim_end_matches('/')
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tip {
    pub object: String,
    /// What an annotated tag leads to. Otherwise the same as `object`.
    pub commit: String,
}

/// A repository's references, by their full names.
#[derive(Default)]
pub struct References {
    tips: BTreeMap<String, Tip>,
    default_branch: Option<String>,
}

impl References {
    /// Reads what `git ls-remote --symref` or `git show-ref -d` prints.
    pub fn parse(listing: &str) -> References {
        let mut all = References::default();
        for line in listing.lines() {
            match line.split([' ', '\t']).collect::<Vec<_>>()[..] {
                ["ref:", name, "HEAD"] => {
                    let branch = name.strip_prefix("refs/heads/");
                    all.default_branch = branch.filter(|it| !it.starts_with('-')).map(Into::into);
                }
                [id, name] if is_commit(id) => {
                    // An annotated tag is listed twice, and `^{}` marks its commit.
                    let peeled = name.strip_suffix("^{}");
                    let tip = all.tips.entry(peeled.unwrap_or(name).to_owned()).or_default();
                    if peeled.is_none() {
                        tip.object = id.to_owned();
                    }
                    tip.commit = id.to_owned();
                }
                _ => {}
            }
        }
        all
    }

    /// Asks `src` for its tags, its default branch, and `branch`.
    pub fn of_remote(
        host: &mut Host<'_>,
        git: &Git,
        src: &str,
        branch: Option<&str>,
    ) -> Result<References, Stop> {
        let local = Some(src.trim_start_matches("file://")).filter(|path| path.starts_with('/'));
        if let Some(folder) = local.map(HostPath::new) {
            host.paths()
                .wait_for_changes_to(|path| *path == folder || path.below(&folder).is_some());
        }
        let branch = quote_all(branch.map(|name| format!("refs/heads/{name}")));
        let command =
            format!("git ls-remote --symref -- {} HEAD 'refs/tags/*' {branch}", quote(src));
        let output = git.ask(host, &format!("remote {} {branch}", quote(src)), &command)?;
        if output.status != 0 {
            host.paths().wait_for_changes_to(|path| {
                ACCESS.iter().any(|word| path.bytes().contains_str(word))
            });
            super::config::SETTINGS.wait_for(host, "");
            service::RUNNING.wait_for(host, "");
            service::ENABLED.wait_for(host, "");
            return Err(Stop::error(format!("cannot read {src}: {}", output.complaint())));
        }
        Ok(References::parse(&output.text()))
    }

    pub fn get(&self, full_name: &str) -> Option<&Tip> {
        self.tips.get(full_name)
    }

    pub fn tag(&self, name: &str) -> Option<&Tip> {
        self.get(&format!("refs/tags/{name}"))
    }

    /// Those whose names start with `folder`, by the rest of their names.
    pub fn below<'a>(&'a self, folder: &'a str) -> impl Iterator<Item = (&'a str, &'a Tip)> {
        self.tips.iter().filter_map(move |(name, tip)| Some((name.strip_prefix(folder)?, tip)))
    }

    /// Without a `name`, the default branch. `src` is for messages.
    pub fn resolve(&self, src: &str, name: Option<&str>) -> Result<Target, Diagnostic> {
        let target = |full: &str, reference: Reference| {
            Some(Target { reference, commit: self.get(full)?.commit.clone() })
        };
        let Some(name) = name else {
            let branch = self.default_branch.clone();
            return target("HEAD", branch.map_or(Reference::Commit, Reference::Branch)).ok_or_else(
                || Diagnostic::new(format!("{src} has no default branch")).hint("give a `branch`"),
            );
        };
        Target::of_commit(name)
            .or_else(|| target(&format!("refs/heads/{name}"), Reference::Branch(name.into())))
            .or_else(|| target(&format!("refs/tags/{name}"), Reference::Tag(name.into())))
            .ok_or_else(|| {
                Diagnostic::new(format!("{src} has no branch or tag `{name}`"))
                    .hint("a commit is given by its full id")
            })
    }
}
