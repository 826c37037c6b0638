use plan_core::Diagnostic;
use plan_core::shell::quote;

use super::checkout::{self, Checkout};
use super::remote::{self, Reference, Target};
use super::runner::Git;
use crate::catalogue::Operation;
use crate::model::{Aim, Attributes, Follow, Harm, Host, Kind, Node, Place, Stop, Table, Want};
use crate::operations::server::shared::account_tools::check_name;
use crate::schema::Name;
use crate::{HostPath, Sources};

fields! {
    /// Clones a git repository, and keeps it at a branch, a tag or a commit.
    ///
    /// The plan asks the remote with `git ls-remote`, fetches nothing, and names the commit. A
    /// branch only moves forward, and local changes stay, unless `force` is set. Steps on files in
    /// a checkout that is about to change are conditional.
    ///
    /// As root, git runs as the checkout's owner, with that user's keys and settings. The `env`
    /// option reaches git, for `GIT_SSH_COMMAND` say. For an owner whom an earlier step has yet to
    /// create, the remote is first asked during apply.
    pub struct Repo {
        /// The remote's URL, or an absolute path on the host. It must not hold a password.
        src: Name => Code,
        /// The working tree. For a clone it must be missing or empty.
        dest: HostPath => Write,
        /// A branch, a tag or a full commit id. By default the current branch, or else the remote's.
        branch: Option<Name> = None => Nothing,
        /// Follow the remote. With `false`, a checkout that is on `branch` stays at its commit.
        pull: bool = true => Nothing,
        /// Discard local commits, changes to tracked files, and other files that are in the way.
        force: bool = false => Nothing,
        /// The name of the checkout's owner.
        user: Option<Name> = None => User,
        /// The checkout's group, by name or id.
        group: Option<Name> = None => Group,
        /// Clone only this many commits of history.
        depth: Option<u32> = None => Nothing,
        /// Keep submodules at the commits that the checkout names.
        update_submodules: bool = false => Nothing,
        /// With `update_submodules`, their submodules too.
        recursive_submodules: bool = false => Nothing,
        /// The path of a [system folder](trees.md#system-folders), to let the step use `force`, `user` or `group` in it.
        confirm: Option<HostPath> = None => Nothing,
    }
}

impl Operation for Repo {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        let src = &self.src.0;
        let authority = src.split_once("://").and_then(|(_, rest)| rest.split('/').next());
        if authority
            .and_then(|text| text.rsplit_once('@'))
            .is_some_and(|(who, _)| who.contains(':'))
        {
            return Err(Diagnostic::new("`src` holds a password, which process lists would show")
                .hint("use an SSH key, or put the password in the owner's `~/.netrc`"));
        }
        if !src.starts_with('/') && !src.contains(':') {
            return Err(Diagnostic::new("`src` must be a URL, or an absolute path on the host"));
        }
        if let Some(branch) = &self.branch
            && (branch.0.contains([' ', '~', '^', ':', '?', '*', '[', '\\'])
                || branch.0.contains(".."))
        {
            return Err(Diagnostic::new(format!(
                "`{branch}` is not a branch, a tag or a commit id"
            )));
        }
        if self.depth == Some(0) {
            return Err(Diagnostic::new("`depth` must be at least 1"));
        }
        if self.recursive_submodules && !self.update_submodules {
            return Err(Diagnostic::new("`recursive_submodules` needs `update_submodules`"));
        }
        self.user.iter().try_for_each(|user| check_name("user", user))
    }

    fn subject(&self) -> String {
        self.dest.to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let place = host.subject(&self.dest, Follow::Yes, Want::Nothing);
        let (attributes, git) =
            (host.attributes(&self.user, &self.group, None), Git::as_user(host, None));
        host.covers_tree();
        let aim = Aim { path: &self.dest, follow: Follow::Yes, confirm: &self.confirm };
        if self.force {
            host.guard_system_folder(aim, Harm::Prune)?;
        } else if self.user.is_some() || self.group.is_some() {
            host.guard_system_folder(aim, Harm::ChangeAll)?;
        }
        let (place, attributes, _) = (place?, attributes?, git?);
        let has_checkout = place.kind() == Some(&Kind::Directory)
            && host.child(place.path.join(".git"))?.node.is_some();
        let changes = match &place.node {
            None => self.clone_into(host, &place, attributes.clone())?,
            Some(node) if node.kind != Kind::Directory => {
                return Err(place.is_not("directory").into());
            }
            Some(node) if has_checkout => self.update(host, &place, node, &attributes)?,
            Some(_) if host.children(&place.path)?.is_empty() => {
                self.clone_into(host, &place, attributes.clone())?
            }
            Some(_) => {
                return Err(Stop::error(format!(
                    "{} is not empty, and is not a git checkout",
                    place.path
                )));
            }
        };
        if changes {
            let old = place.node.as_ref().map(|node| &node.user);
            let user = attributes.user.as_ref().filter(|user| has_checkout && Some(*user) != old);
            host.hand_over(&place.path, user, attributes.group.as_ref())?;
            host.predict_unknown(&place);
            host.assume(format!("git:{}", place.path), true);
        }
        Ok(())
    }
}

impl Repo {
    fn name(&self) -> Option<&str> {
        self.branch.as_ref().map(|name| name.0.as_str())
    }

    /// The flags for `git submodule`, if submodules matter.
    fn submodules(&self) -> Option<&'static str> {
        self.update_submodules.then_some(if self.recursive_submodules {
            " --recursive"
        } else {
            ""
        })
    }

    fn submodule_commands(&self) -> Option<String> {
        let flags = self.submodules()?;
        Some(format!("git submodule -q sync{flags}; git submodule -q update --init{flags}"))
    }

    fn clone_into(
        &self,
        host: &mut Host<'_>,
        place: &Place,
        mut attributes: Attributes,
    ) -> Result<bool, Stop> {
        if let (Some(user), None) = (&self.user, &attributes.group) {
            attributes.group = Some(host.account(&user.0)?.primary_group());
        }
        let owner = attributes.user.as_ref().or(place.node.as_ref().map(|node| &node.user));
        let git = Git::as_user(host, owner)?;
        // A user who has yet to be created cannot ask the remote, and nobody else has their keys.
        let is_unborn = match owner {
            Some(owner) => host.row(Table::Users, &owner.name)?.is_none(),
            None => false,
        };
        let target = (!is_unborn)
            .then(|| remote::resolve(host, &git, &self.src.0, self.name()))
            .transpose()?;
        host.ensure_parents(place, &Attributes::default(), true)?;
        host.ensure_directory(place, &attributes)?;
        let what = target.as_ref().map(Target::describe).or(self.name().map(str::to_owned));
        host.reason(format!("clone {}", what.as_deref().unwrap_or("the default branch")));
        let mut flags = self.depth.map(|depth| format!(" --depth {depth}")).unwrap_or_default();
        let mut then = Vec::new();
        match target.as_ref().map(|target| (&target.reference, target)) {
            Some((Reference::Branch(name) | Reference::Tag(name), _)) => {
                flags += &format!(" --branch {}", quote(name));
            }
            Some((Reference::Commit, target)) => then.push(move_to(target, true)),
            None => {}
        }
        then.extend(self.submodule_commands());
        let (src, dest) = (quote(&self.src), place.path.quoted());
        git.run(host, &format!("git clone -q --origin origin{flags} -- {src} {dest}"));
        if !then.is_empty() {
            git.inside(&place.path).run(host, &then.join("; "));
        }
        Ok(true)
    }

    /// Whether anything changes.
    fn update(
        &self,
        host: &mut Host<'_>,
        place: &Place,
        node: &Node,
        attributes: &Attributes,
    ) -> Result<bool, Stop> {
        let (path, git) = (&place.path, Git::as_user(host, Some(&node.user))?.inside(&place.path));
        let now = Checkout::read(host, &git, path, self.submodules())?;
        let mut commands = Vec::new();
        if now.origin.as_ref() != Some(&self.src.0) {
            // The old URL may hold a password.
            host.reason(format!("origin → {}", self.src));
            let verb = if now.origin.is_some() { "set-url" } else { "add" };
            commands.push(format!("git remote {verb} origin {}", quote(&self.src)));
        }
        let stays =
            !self.pull && now.commit.is_some() && self.name().is_none_or(|name| now.is_on(name));
        let name = self.name().or(now.branch.as_deref().filter(|_| now.commit.is_some()));
        let target =
            (!stays).then(|| remote::resolve(host, &git, &self.src.0, name)).transpose()?;
        let target = target.filter(|target| {
            now.commit.as_ref() != Some(&target.commit)
                || matches!(&target.reference, Reference::Branch(name) if now.branch.as_ref() != Some(name))
        });
        if now.is_modified && self.force {
            host.reason("discard local changes");
            commands.push("git reset -q --hard".to_owned());
        }
        if let Some(target) = &target {
            if let (Reference::Branch(branch), false) = (&target.reference, self.force) {
                checkout::require_fast_forward(host, &git, path, branch, &target.commit)?;
            }
            if now.branch.is_none() && !self.force {
                checkout::require_no_loose_commits(host, &git, path)?;
            }
            if now.is_modified && !self.force {
                let warning =
                    format!("{path} has local changes, and git will stop if they are in the way");
                host.warn(Diagnostic::new(warning).hint("`force` discards them"));
            }
            let from = now.commit.as_deref().map_or("nothing", remote::short);
            let branch = now.branch.as_ref().map(|name| format!("{name} at ")).unwrap_or_default();
            host.reason(format!("{branch}{from} → {}", target.describe()));
            commands.push(move_to(target, self.force));
        } else if now.has_stale_submodules {
            host.reason("update submodules");
        }
        if target.is_some() || now.has_stale_submodules {
            commands.extend(self.submodule_commands());
        }
        if !commands.is_empty() {
            git.run(host, &commands.join("; "));
        }
        let user = attributes.user.as_ref().filter(|user| **user != node.user);
        if let Some(user) = user {
            host.only_root_may("give a checkout to another user")?;
            host.reason(format!("user {} → {user}", node.user));
        }
        let group = attributes.group.as_ref().filter(|group| **group != node.group);
        if let Some(group) = group {
            host.reason(format!("group {} → {group}", node.group));
        }
        Ok(!commands.is_empty() || user.is_some() || group.is_some())
    }
}

/// Shell text that fetches `target` and checks out the very commit that was read.
fn move_to(target: &Target, force: bool) -> String {
    let (commit, flag) = (&target.commit, if force { " -f" } else { " --no-overwrite-ignore" });
    let fetch =
        |from: &str, to: &str| format!("git fetch -q origin {}", quote(format!("+{from}:{to}")));
    let detach = format!("git checkout -q{flag} --detach {commit} --");
    match &target.reference {
        // Not every server gives out a commit by its id.
        Reference::Commit => format!(
            "git cat-file -e {commit} 2>/dev/null || git fetch -q origin {commit} || git fetch -q --tags origin; {detach}"
        ),
        Reference::Tag(name) => {
            let tag = format!("refs/tags/{name}");
            format!("{}; {detach}", fetch(&tag, &tag))
        }
        Reference::Branch(name) => {
            let head = format!("refs/heads/{name}");
            let (local, section) = (quote(&head), quote(format!("branch.{name}")));
            let check = format!(
                "! git show-ref -q --verify {local} || git merge-base --is-ancestor {local} {commit} || \
                 {{ echo 'the branch cannot be fast-forwarded: set `force` to reset it' >&2; exit 1; }}; "
            );
            format!(
                "{}; {}git checkout -q{flag} -B {} {commit} --; git config {section}.remote origin; git config {section}.merge {local}",
                fetch(&head, &format!("refs/remotes/origin/{name}")),
                if force { "" } else { &check },
                quote(name),
            )
        }
    }
}
