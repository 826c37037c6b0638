//! The shell text that reads and moves a checkout, made of the functions in the `.sh` files here.

use plan_core::shell::{quote, without_comments};

use super::remote::{Reference, Target};
use super::repo::Repo;
use super::runner::Git;
use crate::model::Owner;

impl Repo {
    /// `commands` may call the functions of `read.sh`.
    pub(super) fn reading(&self, commands: &[String]) -> String {
        self.script(include_str!("read.sh"), commands)
    }

    /// `commands` may call the functions of `move.sh`.
    pub(super) fn moving(&self, commands: &[String]) -> String {
        self.script(include_str!("move.sh"), commands)
    }

    fn script(&self, functions: &str, commands: &[String]) -> String {
        let [force, submodules, recursive] =
            [self.force, self.update_submodules, self.recursive_submodules]
                .map(|is_set| if is_set { "yes" } else { "" });
        format!(
            "force={force} submodules={submodules} recursive={recursive}\n{}\n{}\n{}",
            without_comments(include_str!("common.sh")),
            without_comments(functions),
            commands.join("\n")
        )
    }
}

pub const FOLLOW_SUBMODULES: &str = "each_submodule follow";

/// Gives `group` to the tracked files, their folders and the repository, where it is in the working tree.
pub fn regroup(git: &Git, group: &Owner, find: &str) -> String {
    let tracked = git.command(r"git ls-files -z --recurse-submodules | tr '\0' '\n'");
    format!(
        "group={}\n{}\n{{ ({tracked}); echo; {find}; }} | only_gits | regroup",
        quote(group.word()),
        without_comments(include_str!("group.sh"))
    )
}

/// Fetches `target`. No tag is moved, since the checkout may yet fail.
pub fn fetch(target: &Target, depth: Option<u32>) -> String {
    let depth = depth.map(|depth| format!(" --depth {depth}")).unwrap_or_default();
    let fetch = format!("git fetch -q --no-tags{depth} origin");
    let commit = &target.commit;
    match &target.reference {
        // Not every server gives out a commit by its id.
        Reference::Commit => format!(
            "{}{fetch} {commit} || has {commit} || git fetch -q --no-tags \
             $(! test -f \"$(git rev-parse --git-path shallow)\" || echo --unshallow) origin \
             '+refs/heads/*:refs/remotes/origin/*' 'refs/tags/*:refs/tags/*' || has {commit}",
            if depth.is_empty() { format!("has {commit} || ") } else { String::new() }
        ),
        Reference::Tag(name) => format!("{fetch} --refmap= {}", quote(format!("refs/tags/{name}"))),
        Reference::Branch(name) => {
            format!("{fetch} {}", quote(format!("+refs/heads/{name}:refs/remotes/origin/{name}")))
        }
    }
}

pub fn detach(commit: &str) -> String {
    format!("check_out {commit} --detach")
}

/// Checks out the very commit that was read, whatever the remote has by now.
pub fn check_out(Target { reference, commit }: &Target) -> String {
    let Reference::Branch(name) = reference else { return detach(commit) };
    let (head, section) = (quote(format!("refs/heads/{name}")), quote(format!("branch.{name}")));
    format!(
        "check_out {commit} -B {}; git config {section}.remote origin; git config {section}.merge {head}",
        quote(name)
    )
}
