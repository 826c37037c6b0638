//! The state of a working tree on the host.

use std::collections::{BTreeMap, BTreeSet};

use plan_core::shell::quote;
use plan_core::{Change, Diagnostic, Verb};

use super::remote::References;
use super::repo::Repo;
use super::runner::Git;
use crate::HostPath;
use crate::model::{Host, Stop};

/// What a checkout and each of its submodules have.
#[derive(Default)]
pub struct Tree {
    pub origin: Option<String>,
    /// `None` before the first commit.
    pub commit: Option<String>,
    /// A tracked file differs from HEAD.
    pub is_modified: bool,
    /// It changes with any further edit.
    pub changes: String,
    /// HEAD is a commit that was made here, and nothing else leads to it.
    pub is_loose: bool,
    /// It has untracked or ignored files, or submodules. Read only for `force`.
    pub has_others: bool,
    pub has_tags: bool,
}

pub struct Submodule {
    /// The path of the submodule that holds it, with a slash. Empty at the top.
    pub parent: String,
    /// From the top of the checkout.
    pub path: String,
    /// The commit that its parent names.
    pub pin: String,
    /// As `.gitmodules` has it, which may be relative.
    pub url: String,
    /// As its parent's settings have it.
    pub registered_url: String,
    pub tree: Tree,
}

#[derive(Default)]
pub struct Checkout {
    pub tree: Tree,
    /// `None` where HEAD is detached.
    pub branch: Option<String>,
    pub references: References,
    /// HEAD and its ancestors, if the clone was made with a depth.
    pub history: Option<BTreeSet<String>>,
    /// Those that were made here, and that no remote is known to have.
    pub own_commits: BTreeSet<String>,
    /// What tags lead to and no remote branch does, each commit with its parents.
    only_tagged: BTreeMap<String, Vec<String>>,
    /// Those that the step looks after. A parent comes before what it holds.
    pub submodules: Vec<Submodule>,
}

impl Checkout {
    pub fn read(
        host: &mut Host<'_>,
        git: &Git,
        path: &HostPath,
        repo: &Repo,
    ) -> Result<Checkout, Stop> {
        let is_shallow = repo.clones_with_depth();
        let depth = if is_shallow { "yes" } else { "" };
        let mut commands = vec!["tree".to_owned(), format!("references {depth}")];
        commands.extend(repo.update_submodules.then(|| "each_submodule submodule".to_owned()));
        let flags = [is_shallow, repo.force, repo.update_submodules, repo.recursive_submodules];
        let name = format!("checkout {flags:?}");
        let text = git.ask(host, &name, &repo.reading(&commands))?.succeeded("git")?;
        Checkout::parse(&text)
            .ok_or_else(|| Stop::error(format!("cannot read the repository in {path}")))
    }

    fn parse(text: &str) -> Option<Checkout> {
        let some = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
        let set = |text: &str| text.lines().map(str::to_owned).collect::<BTreeSet<_>>();
        let fields: Vec<&str> = text.strip_suffix('\0')?.split('\0').collect();
        let (mut checkout, mut rest) = (Checkout::default(), &fields[..]);
        loop {
            rest = match *rest {
                [] => return Some(checkout),
                ["tree", origin, commit, changes, loose, others, tags, ref rest @ ..] => {
                    let last = checkout.submodules.last_mut();
                    *last.map_or(&mut checkout.tree, |submodule| &mut submodule.tree) = Tree {
                        origin: some(origin),
                        commit: some(commit),
                        is_modified: !changes.is_empty(),
                        changes: changes.to_owned(),
                        is_loose: !loose.is_empty(),
                        has_others: !others.is_empty(),
                        has_tags: !tags.is_empty(),
                    };
                    rest
                }
                ["references", head, listing, history, made, unpushed, tagged, ref rest @ ..] => {
                    for line in tagged.lines() {
                        let mut ids = line.split(' ').map(str::to_owned);
                        checkout.only_tagged.insert(ids.next()?, ids.collect());
                    }
                    checkout.branch = head.strip_prefix("refs/heads/").map(str::to_owned);
                    checkout.references = References::parse(listing);
                    checkout.history = Some(set(history)).filter(|commits| !commits.is_empty());
                    checkout.own_commits = &set(made) & &set(unpushed);
                    rest
                }
                ["submodule", parent, path, pin, url, registered_url, ref rest @ ..] => {
                    checkout.submodules.push(Submodule {
                        parent: parent.to_owned(),
                        path: format!("{parent}{path}"),
                        pin: pin.to_owned(),
                        url: url.to_owned(),
                        registered_url: registered_url.to_owned(),
                        tree: Tree::default(),
                    });
                    rest
                }
                _ => return None,
            };
        }
    }

    /// The commits of tags that nothing on `remote` is known to lead to.
    pub fn unreached(&self, remote: &References) -> BTreeSet<String> {
        let mut left = self.only_tagged.clone();
        let mut reached: Vec<String> =
            remote.below("").map(|(_, tip)| tip.commit.clone()).collect();
        while let Some(commit) = reached.pop() {
            reached.extend(left.remove(&commit).unwrap_or_default());
        }
        left.into_keys().collect()
    }

    /// Whether it is on this branch, tag or commit, as far as it knows without asking the remote.
    pub fn is_on(&self, name: &str) -> bool {
        let Some(commit) = &self.tree.commit else { return false };
        self.branch.as_deref() == Some(name)
            || self.references.tag(name).is_some_and(|tag| tag.commit == *commit)
            || commit.eq_ignore_ascii_case(name)
    }
}

impl Tree {
    /// For a tree that is about to move with `force`. What a commit holds is not known before it is fetched.
    pub fn what_force_removes(&self, place: Option<&String>) -> Option<Change> {
        self.has_others.then(|| Verb::Remove.the("untracked files").within(place))
    }

    /// For a tree that is about to move without `force`. `path` is for messages.
    pub fn spare_local_work(&self, host: &mut Host<'_>, path: &HostPath) -> Result<(), Stop> {
        if self.is_loose {
            return Err(Diagnostic::new(format!("{path} has commits that are on no branch"))
                .hint("put them on one, or set `force` to discard them")
                .into());
        }
        if self.is_modified {
            let warning =
                format!("{path} has local changes, and git will stop if they are in the way");
            host.warn(Diagnostic::new(warning).hint("`force` discards them"));
        }
        Ok(())
    }
}

/// Whether `branch` has commits that neither lead to `commit` nor came from a remote. Those that the
/// remote has since rewritten did, which the reflog of its branch tells even after a fetch.
pub fn has_own_commits(
    host: &mut Host<'_>,
    git: &Git,
    branch: &str,
    commit: &str,
) -> Result<bool, Stop> {
    let local = quote(format!("refs/heads/{branch}"));
    let remote = quote(format!("refs/remotes/origin/{branch}"));
    let script = format!(
        "fork=$(git merge-base --fork-point {remote} {local} 2>/dev/null) || :; \
         git rev-list --ignore-missing -n 1 {local} --not --remotes {commit} $fork --"
    );
    let output = git.ask(host, &format!("own_commits {local} {commit}"), &script)?;
    Ok(!output.succeeded("git")?.is_empty())
}
