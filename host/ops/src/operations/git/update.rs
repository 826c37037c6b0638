//! Bringing a checkout that is there to what a fresh clone would be.

use plan_core::shell::quote;
use plan_core::{Change, Diagnostic, Verb, Why};

use super::checkout::{Checkout, has_own_commits};
use super::remote::{Reference, References, Target, is_same_url, short};
use super::repo::Repo;
use super::runner::Git;
use super::tags::{self, Reach, Spared};
use super::{script, submodules};
use crate::HostPath;
use crate::model::{Host, Stop};

struct Update<'a> {
    repo: &'a Repo,
    git: &'a Git,
    path: &'a HostPath,
    now: &'a Checkout,
}

/// Tells whether anything changes.
pub fn plan(host: &mut Host<'_>, repo: &Repo, git: &Git, path: &HostPath) -> Result<bool, Stop> {
    let now = Checkout::read(host, git, path, repo)?;
    let update = Update { repo, git, path, now: &now };
    let (remote, target) = update.ask_remote(host)?;
    let mut commands = Vec::new();
    if !now.tree.origin.as_ref().is_some_and(|origin| is_same_url(origin, &repo.src.0)) {
        // The old URL may hold a password.
        host.reason(Verb::Set.the("origin").to(&repo.src));
        let verb = if now.tree.origin.is_some() { "set-url" } else { "add" };
        commands.push(format!("git remote {verb} origin {}", quote(&repo.src)));
    }
    if now.tree.is_modified && repo.force {
        host.reason(Verb::Discard.the("changes"));
        host.replaces(format!("the work in {path}"), &now.tree.changes);
        commands.push("discard_changes".to_owned());
    }
    if let Some(target) = &target {
        commands.extend(update.move_to(host, target)?);
    }
    let mut edits = String::new();
    if let Some(remote) = &remote {
        let tip = target.iter().map(|target| target.commit.clone()).collect();
        let reach = match (&now.history, &target) {
            (None, _) => Reach::All,
            (Some(history), None) => Reach::Only(history),
            (Some(_), Some(_)) if repo.depth == Some(1) => Reach::Only(&tip),
            (Some(_), Some(target)) => Reach::Unknown(&target.commit),
        };
        let spared = match repo.force {
            true => Spared::default(),
            false => Spared { own: now.own_commits.clone(), unreached: now.unreached(remote) },
        };
        let changes = tags::Changes::between(&now.references, remote, &reach, &spared)
            .map_err(|error| error.context(path))?;
        changes.reasons(&reach).into_iter().for_each(|reason| host.reason(reason));
        edits = changes.edits();
        // After the checkout, which may fail. Before the fetch, since `v1` is in the way of `v1/final`.
        if !edits.is_empty() {
            commands.insert(0, "edits=$(cat)".to_owned());
            commands.push(r#"printf '%s\n' "$edits" | git update-ref --stdin"#.to_owned());
        }
        let fetch = changes.fetch(&reach);
        commands.extend(fetch.map(str::to_owned));
        if let Some((reason, command)) =
            changes.once_fetched().filter(|_| target.is_some() || fetch.is_some())
        {
            host.reason(reason);
            commands.push(command);
        }
    }
    if repo.update_submodules && submodules::plan(host, repo, path, &now, target.is_some())? {
        commands.push(script::FOLLOW_SUBMODULES.to_owned());
    }
    if commands.is_empty() {
        return Ok(false);
    }
    git.run(host, &repo.moving(&commands));
    if !edits.is_empty() {
        host.commands().prepend_input(edits.as_bytes());
    }
    Ok(true)
}

impl Update<'_> {
    /// What the remote has, if that matters, and where the checkout must go, if it is not there.
    fn ask_remote(
        &self,
        host: &mut Host<'_>,
    ) -> Result<(Option<References>, Option<Target>), Stop> {
        let Update { repo, now, .. } = self;
        let (src, has_commit) = (&repo.src.0, now.tree.commit.is_some());
        if !repo.pull && has_commit && repo.name().is_none_or(|name| now.is_on(name)) {
            return Ok((None, None));
        }
        let current = now.branch.as_deref().filter(|_| has_commit);
        let asked = References::of_remote(host, self.git, src, repo.name().or(current));
        let (remote, target) = match (asked, repo.name().and_then(Target::of_commit)) {
            // A commit that was fetched before needs no remote.
            (Err(Stop::Error(error)), Some(target)) => {
                let warning = format!("the tags of {} were not compared", self.path);
                host.warn(Diagnostic::new(warning).note(error.message));
                (None, target)
            }
            (asked, _) => {
                let remote = asked?;
                let was_deleted = |name: &&str| {
                    remote.get(&format!("refs/heads/{name}")).is_none()
                        && now.references.get(&format!("refs/remotes/origin/{name}")).is_some()
                };
                let name = repo.name().or(current.filter(|name| !was_deleted(name)));
                let target = remote.resolve(src, name)?;
                (Some(remote), target)
            }
        };
        let is_there = now.tree.commit.as_ref() == Some(&target.commit)
            && !matches!(&target.reference, Reference::Branch(name) if now.branch.as_ref() != Some(name));
        Ok((remote, (!is_there).then_some(target)))
    }

    fn move_to(&self, host: &mut Host<'_>, target: &Target) -> Result<Vec<String>, Stop> {
        let Update { repo, now, path, .. } = self;
        let commit = now.tree.commit.as_deref().map_or("nothing", short);
        let branch = now.branch.as_ref().map(|name| format!("{name} at ")).unwrap_or_default();
        host.reason(Change {
            from: Some(branch + commit),
            ..Change::from(Verb::Set).to(target.describe())
        });
        let mut commands =
            vec![script::fetch(target, repo.depth.filter(|_| now.history.is_some()))];
        if let Reference::Branch(name) = &target.reference {
            let delete = |folder: &str, other: &str| {
                format!("git update-ref -d {}", quote(format!("{folder}{other}")))
            };
            for other in self.in_the_way("refs/remotes/origin/", name) {
                commands.insert(0, delete("refs/remotes/origin/", other));
            }
            self.spare_commits(host, name, target)?;
            for other in self.in_the_way("refs/heads/", name) {
                self.spare_commits(host, other, target)?;
                host.reason(Verb::Remove.the("branch").named([other]).because(Why::InTheWay));
                commands.extend([script::detach(&target.commit), delete("refs/heads/", other)]);
            }
        }
        if repo.force {
            if now.tree.is_loose && now.tree.commit.as_ref() != Some(&target.commit) {
                host.reason(Verb::Discard.the("commits").because(Why::OnNoBranch));
            }
            now.tree.what_force_removes(None).into_iter().for_each(|reason| host.reason(reason));
        } else {
            now.tree.spare_local_work(host, path)?;
        }
        commands.push(script::check_out(target));
        Ok(commands)
    }

    /// git cannot have both `fix` and `fix/login`.
    fn in_the_way<'a>(&'a self, folder: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
        let holds = |outer: &str, inner: &str| {
            inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'))
        };
        let names = self.now.references.below(folder).map(|(other, _)| other);
        names.filter(move |other| holds(other, name) || holds(name, other))
    }

    /// If `branch` would lose commits of its own, it fails, or with `force` says so.
    fn spare_commits(&self, host: &mut Host<'_>, branch: &str, to: &Target) -> Result<(), Stop> {
        let tip = |folder: &str| self.now.references.get(&format!("{folder}{branch}"));
        let local = tip("refs/heads/");
        if local.is_none()
            || local == tip("refs/remotes/origin/")
            || !has_own_commits(host, self.git, branch, &to.commit)?
        {
            return Ok(());
        }
        if self.repo.force {
            host.reason(
                Verb::Discard.the("commits").because(Why::OnBranch { branch: branch.to_owned() }),
            );
            return Ok(());
        }
        let problem =
            format!("`{branch}` in {} has commits that the remote's branch lacks", self.path);
        Err(Diagnostic::new(problem).hint("push them, or set `force` to discard them").into())
    }
}
