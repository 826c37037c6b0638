//! What a remote has under a name. `ls-remote` tells that without writing anything.

use bstr::ByteSlice;
use plan_core::Diagnostic;
use plan_core::shell::{quote, quote_all};

use super::runner::Git;
use crate::HostPath;
use crate::model::{Host, Stop};
use crate::operations::server::shared::service;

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

/// Without a `name`, the remote's default branch.
pub fn resolve(
    host: &mut Host<'_>,
    git: &Git,
    src: &str,
    name: Option<&str>,
) -> Result<Target, Stop> {
    if let Some(commit) = name.filter(|name| is_commit(name)) {
        return Ok(Target { reference: Reference::Commit, commit: commit.to_ascii_lowercase() });
    }
    let local = Some(src.trim_start_matches("file://")).filter(|path| path.starts_with('/'));
    if let Some(folder) = local.map(HostPath::new) {
        host.doubt_after_changes_to(|path| *path == folder || path.below(&folder).is_some());
    }
    let patterns = name.map_or(vec!["HEAD".to_owned()], |name| {
        vec![
            format!("refs/heads/{name}"),
            format!("refs/tags/{name}"),
            format!("refs/tags/{name}^{{}}"),
        ]
    });
    let output = git
        .ask(host, &format!("git ls-remote --symref -- {} {}", quote(src), quote_all(patterns)))?;
    if output.status != 0 {
        host.doubt_after_changes_to(|path| {
            ACCESS.iter().any(|word| path.bytes().contains_str(word))
        });
        host.doubt_after_assumptions(super::config::KEYS);
        host.doubt_after_assumptions(service::KEYS);
        return Err(Stop::error(format!("cannot read {src}: {}", output.complaint())));
    }
    parse(&output.text(), name).ok_or_else(|| match name {
        Some(name) => Diagnostic::new(format!("{src} has no branch or tag `{name}`"))
            .hint("a commit is given by its full id")
            .into(),
        None => {
            Diagnostic::new(format!("{src} has no default branch")).hint("give a `branch`").into()
        }
    })
}

fn parse(listing: &str, name: Option<&str>) -> Option<Target> {
    let rows = || listing.lines().filter_map(|line| line.split_once('\t'));
    let target = |full: &str, reference: Reference| {
        let (commit, _) = rows().find(|(commit, name)| *name == full && is_commit(commit))?;
        Some(Target { reference, commit: commit.to_owned() })
    };
    let Some(name) = name else {
        let mut heads = rows().filter(|(_, name)| *name == "HEAD");
        let branch = heads.find_map(|(value, _)| value.strip_prefix("ref: refs/heads/"));
        let branch = branch.filter(|branch| !branch.starts_with('-'));
        return target(
            "HEAD",
            branch.map_or(Reference::Commit, |name| Reference::Branch(name.into())),
        );
    };
    // An annotated tag is listed twice, and `^{}` marks its commit.
    target(&format!("refs/heads/{name}"), Reference::Branch(name.into()))
        .or_else(|| target(&format!("refs/tags/{name}^{{}}"), Reference::Tag(name.into())))
        .or_else(|| target(&format!("refs/tags/{name}"), Reference::Tag(name.into())))
}
