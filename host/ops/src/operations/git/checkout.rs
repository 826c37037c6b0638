//! The state of a working tree on the host.

use plan_core::Diagnostic;
use plan_core::shell::quote;

use super::runner::Git;
use crate::HostPath;
use crate::model::{Host, Stop};

pub struct Checkout {
    pub origin: Option<String>,
    /// `None` where HEAD is detached.
    pub branch: Option<String>,
    /// `None` before the first commit.
    pub commit: Option<String>,
    /// Those that point at HEAD.
    pub tags: Vec<String>,
    /// A tracked file differs from HEAD.
    pub is_modified: bool,
    /// One is missing, or is not at the commit that HEAD names.
    pub has_stale_submodules: bool,
}

impl Checkout {
    /// `submodules` has the flags for `git submodule status`, if those matter.
    pub fn read(
        host: &mut Host<'_>,
        git: &Git,
        path: &HostPath,
        submodules: Option<&str>,
    ) -> Result<Checkout, Stop> {
        let submodules =
            submodules.map_or(":".to_owned(), |flags| format!("git submodule status{flags}"));
        let script = format!(
            r#"changes=$(git status --porcelain -uno --ignore-submodules); modules=$({submodules})
printf '%s\0' "$(git config --get remote.origin.url)" "$(git symbolic-ref -q HEAD)" \
"$(git rev-parse -q --verify HEAD)" "$(git tag --points-at HEAD 2>/dev/null)" "${{changes:+yes}}" "$modules""#
        );
        let text = git.ask(host, &script)?.succeeded("git")?;
        let parts: Vec<&str> = text.split('\0').collect();
        let [origin, head, commit, tags, changes, modules, ..] = parts[..] else {
            return Err(Stop::error(format!("cannot read the repository in {path}")));
        };
        let some = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
        Ok(Checkout {
            origin: some(origin),
            branch: head.strip_prefix("refs/heads/").map(str::to_owned),
            commit: some(commit),
            tags: tags.lines().map(str::to_owned).collect(),
            is_modified: !changes.is_empty(),
            has_stale_submodules: modules.lines().any(|line| line.starts_with(['-', '+'])),
        })
    }

    /// Whether it is on this branch, tag or commit, as far as it knows without asking the remote.
    pub fn is_on(&self, name: &str) -> bool {
        self.branch.as_deref() == Some(name)
            || self.tags.iter().any(|tag| tag == name)
            || self.commit.as_ref().is_some_and(|commit| commit.eq_ignore_ascii_case(name))
    }
}

/// Fails if moving `branch` to `commit` is known to lose commits. A rewritten remote shows only
/// once it has been fetched.
pub fn require_fast_forward(
    host: &mut Host<'_>,
    git: &Git,
    path: &HostPath,
    branch: &str,
    commit: &str,
) -> Result<(), Stop> {
    let local = quote(format!("refs/heads/{branch}"));
    let script = format!(
        "git show-ref -q --verify {local} || exit 0; \
         if git cat-file -e {commit} 2>/dev/null; then known={commit}; else known='--remotes --tags'; fi; \
         git rev-list -n 1 {local} --not $known --"
    );
    if git.ask(host, &script)?.succeeded("git")?.is_empty() {
        return Ok(());
    }
    let problem = format!("`{branch}` in {path} has commits that the remote's branch lacks");
    Err(Diagnostic::new(problem).hint("push them, or set `force` to discard them").into())
}

/// Fails if a detached HEAD is a commit that was made here, and that nothing else leads to. One
/// that was fetched by its id has no name either, so the reflog has to tell the two apart.
pub fn require_no_loose_commits(
    host: &mut Host<'_>,
    git: &Git,
    path: &HostPath,
) -> Result<(), Stop> {
    let script = r#"loose=$(git rev-list -n 1 HEAD --not --branches --remotes --tags --)
git log -g --format='%H %gs' HEAD -- | grep -E "^$loose (commit|cherry-pick|revert|merge|rebase|am)" || :"#;
    if git.ask(host, script)?.succeeded("git")?.is_empty() {
        return Ok(());
    }
    let problem = format!("{path} has commits that are on no branch");
    Err(Diagnostic::new(problem).hint("put them on one, or set `force` to discard them").into())
}
