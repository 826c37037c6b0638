use plan_core::grants::Grant;
use plan_core::{Change, Diagnostic, Verb, text};

use super::accounts::ageing::Ageing;
use super::accounts::removal::Removal;
use super::accounts::tools::{Call, Defaults, Suite, check_name, warn_of_lockout};
use super::accounts::{home, inverses, password, processes};
use super::ssh::keys::{self, Goal, KeyFile};
use crate::model::{Account, Host, Operation, Owner, Stop, Table, Together};
use crate::schema::{Composed, Name};
use crate::{HostPath, Sources};

fields! {
    /// Makes sure that a user exists, or that it does not. What is left out stays as it is.
    ///
    /// Later steps know a new user, its group and its home. After a pending package or command,
    /// a step that gives a missing user nothing but groups is conditional, since the account may
    /// be the package's to create. Removing a user leaves its files, which the next user
    /// with its id would own, unless `remove_home` is set.
    ///
    /// Without `useradd` it uses BusyBox's `adduser`, which can change only the `groups` and the
    /// `password` of an existing user. That path is tested against stand-ins that take BusyBox's
    /// documented options.
    pub struct User {
        /// The user's name.
        #[needs(User)] user: Name,
        /// Whether it should exist.
        present: bool = true,
        /// The home directory. Changing it moves no files, unless `move_home` is set.
        #[needs(Write)] home: Option<String> = None,
        /// The login shell, which must exist.
        #[needs(Login)] shell: Option<String> = None,
        /// The primary group. By default a new user gets the group of its name, made if need be.
        #[needs(Group)] group: Option<Name> = None,
        /// The supplementary groups, which must exist. The user leaves all others, unless `append`.
        #[needs(Group)] groups: Option<Vec<Name>> = None,
        /// Keep the supplementary groups that `groups` does not name.
        append: bool = false,
        /// Keys for `~/.ssh/authorized_keys`, as for `server.user_authorized_keys`.
        #[needs(Login)] public_keys: Option<Vec<String>> = None,
        /// Remove every key that `public_keys` does not hold.
        delete_keys: bool = false,
        /// Create a new user's home from the skeleton, or an empty one for a `home` that is missing.
        ensure_home: bool = true,
        /// With `false`, a new user's home is empty: the skeleton is not copied.
        skeleton: bool = true,
        /// Give a new user an id from the system range.
        system: bool = false,
        /// The user's id. When it changes, so does the owner of their files in their home.
        #[needs(User)] uid: Option<u32> = None,
        /// Refuse a `uid` that another user has.
        unique: bool = true,
        /// The GECOS field, such as a full name.
        #[needs(Nothing)] comment: Option<String> = None,
        /// A hash as in `/etc/shadow`, or `*` for no password. It stands in no reason or command line.
        #[needs(Login)] password: Option<Composed> = None,
        /// The path of a [system folder](trees.md#system-folders), to let the step hand it over as the user's home.
        #[needs(Nothing)] confirm: Option<HostPath> = None,
        /// With `present` false, remove its home, mailbox and crontab too. A home that is [not its own](system.md#removing-a-user) is an error.
        remove_home: bool = false,
        /// With `present` false, first end its processes, and stop the services that run as it.
        kill_processes: bool = false,
        /// With `false`, set `password` only when the user is created.
        update_password: bool = true,
        ..ageing: Ageing,
        /// When `home` changes, move the old one there.
        #[needs(Code)] move_home: bool = false,
        /// With `false`, a new user whose name a group already has gets `useradd`'s default group.
        join_namesake: bool = true,
        /// List the user as a member of their primary group if, and only if, `groups` names it.
        list_primary: bool = false,
    }
}

impl Operation for User {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        check_name("user", &self.user)?;
        if self.present && (self.remove_home || self.kill_processes) {
            return Err(Diagnostic::new(
                "`remove_home` and `kill_processes` need `present` to be false",
            ));
        }
        if let Some(groups) = &mut self.groups {
            groups.sort();
            groups.dedup();
            groups.iter().try_for_each(|group| check_name("groups", group))?;
        }
        let password = self.password.as_ref().map(|password| text::from_bytes(&password.outline()));
        let paths = [("home", &self.home), ("shell", &self.shell)];
        for (name, value) in
            paths.into_iter().chain([("comment", &self.comment), ("password", &password)])
        {
            if value.iter().any(|text| text.contains(|c: char| c == ':' || c.is_control())) {
                let problem = format!("`{name}` must not hold a `:` or a control character");
                return Err(Diagnostic::new(problem));
            }
        }
        if let Some((name, _)) = paths.iter().find(|it| it.1.iter().any(|p| !p.starts_with('/'))) {
            return Err(Diagnostic::new(format!("`{name}` must be an absolute path")));
        }
        self.password.as_ref().and_then(Composed::plain).map(password::as_hash).transpose()?;
        match &mut self.public_keys {
            Some(keys) => keys::normalise(keys),
            None if self.delete_keys => Err(Diagnostic::new("`delete_keys` needs `public_keys`")
                .hint("to remove every key, give an empty list")),
            None => Ok(()),
        }
    }

    fn subject(&self) -> String {
        self.user.to_string()
    }

    fn withheld(&self) -> Option<&'static str> {
        self.password.as_ref().map(|_| "password")
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        host.manages(inverses::user(&self.user.0), self.present);
        let found = host.accounts().find_account(&self.user.0);
        if !self.present {
            let Some(account) = found? else {
                host.wait_for_commands();
                return Ok(());
            };
            let Self { remove_home, kill_processes, .. } = *self;
            return Removal { account: &account, remove_home, kill_processes }.ensure(host);
        }
        let groups =
            self.groups.iter().flatten().map(|name| host.accounts().group(name)).together();
        let group = self.group.as_ref().map(|name| primary_group(host, name)).transpose();
        let found = found?;
        if found.is_none() {
            host.wait_for_commands();
        }
        let (_, group) = together!(groups, group)?;
        let account = match &found {
            Some(old) => self.update(host, old, group)?,
            None => self.create(host, group)?,
        };
        let mut hash = None;
        if let Some(given) =
            self.password.as_ref().filter(|_| self.update_password || found.is_none())
        {
            let given = host.reveal(given)?;
            let given = password::as_hash(&given)?;
            let hash = hash.insert(match self.ageing.locked {
                Some(true) if !given.starts_with('!') => format!("!{given}"),
                Some(false) if given.starts_with("!$") => given[1..].to_owned(),
                _ => given.to_owned(),
            });
            password::ensure(host, &self.user.0, hash, found.is_none())?;
        }
        // The lock is in the hash, where the step sets that.
        let ageing =
            Ageing { locked: self.ageing.locked.filter(|_| hash.is_none()), ..self.ageing.clone() };
        ageing.ensure(host, &self.user.0, found.is_none())?;
        let Some(keys) = &self.public_keys else { return Ok(()) };
        let path = account.home_path()?.join(".ssh/authorized_keys");
        let file = KeyFile { account: &account, path, attributes: account.attributes() };
        file.ensure(host, keys, if self.delete_keys { Goal::Only } else { Goal::Add })
    }
}

impl User {
    /// `base`, with all that the step gives.
    fn wanted(&self, base: &Account, group: Option<Owner>) -> Account {
        let group = group.filter(|it| *it != base.primary_group()).unwrap_or(base.primary_group());
        let mut groups = base.groups.clone();
        if let Some(given) = &self.groups {
            // BusyBox lists a user in its primary group and shadow does not. Either will do.
            let is_implied = |name: &String| !self.list_primary && *name == *group.name;
            groups.retain(|name| self.append || is_implied(name));
            groups.extend(given.iter().map(Name::to_string).filter(|name| !is_implied(name)));
            groups.sort();
            groups.dedup();
        }
        let or = |given: &Option<String>, old: &String| given.as_ref().unwrap_or(old).clone();
        let path = |given: &Option<String>, old: &String| {
            let is_old = |given: &&String| {
                old.starts_with('/')
                    && HostPath::new(given).components().eq(HostPath::new(old).components())
            };
            given.as_ref().filter(|given| !is_old(given)).unwrap_or(old).clone()
        };
        Account {
            name: base.name.clone(),
            id: self.uid.or(base.id),
            group: group.name.to_string(),
            gid: group.id,
            groups,
            comment: or(&self.comment, &base.comment),
            home: path(&self.home, &base.home),
            shell: path(&self.shell, &base.shell),
        }
    }

    /// Finds the tools, and checks the `uid` and `shell` that they are about to be given.
    fn check(
        &self,
        host: &mut Host<'_>,
        uid: Option<u32>,
        shell: Option<&String>,
    ) -> Result<Suite, Stop> {
        let (suite, _, exists) = together!(
            Suite::find(host),
            uid.filter(|_| self.unique)
                .map(|id| host.accounts().require_free_id(Table::Users, id))
                .transpose(),
            shell.map(|shell| host.paths().exists(shell)).transpose()
        )?;
        if let (Some(shell), Some(false)) = (shell, exists) {
            return Err(Stop::error(format!("the shell {shell} does not exist")));
        }
        if uid.is_some() && !self.unique {
            suite.require_shadow("give two users one id")?;
        }
        Ok(suite)
    }

    fn create(&self, host: &mut Host<'_>, group: Option<Owner>) -> Result<Account, Stop> {
        let name = self.user.0.as_str();
        let (suite, namesake) = together!(
            self.check(host, self.uid, self.shell.as_ref()),
            host.accounts().find_owner(Table::Groups, name)
        )?;
        let defaults = Defaults::read(host, suite)?;
        let group = match (group, namesake) {
            (None, Some(_)) if !self.join_namesake => {
                Some(primary_group(host, &Name(defaults.group.clone()))?)
            }
            (group, namesake) => group.or(namesake),
        };
        let needs_group = group.is_none();
        let blank = Account {
            name: name.to_owned(),
            id: None,
            group: name.to_owned(),
            gid: None,
            groups: Vec::new(),
            comment: String::new(),
            home: format!("{}/{name}", defaults.home_base.trim_end_matches('/')),
            shell: defaults.shell.clone(),
        };
        let account = self.wanted(&blank, group.clone());
        let is_exact = defaults.is_exact || self.shell.is_some() && self.groups.is_some();
        inverses::user_created(host, &account, group.as_ref(), is_exact);
        host.reason(match needs_group {
            true => Verb::Create.into(),
            false => Verb::Create.the("user").to(&account.group),
        });
        explain_groups(host, Verb::Join, &account.groups);
        let mut home = if self.ensure_home { home::locate(host, &account)? } else { None };
        if let Some(node) = home.take_if(|home| home.node.is_some()).and_then(|home| home.node)
            && node.user != account.owner()
        {
            let warning =
                format!("{} exists, and will still belong to `{}`", account.home, node.user);
            host.warn(Diagnostic::new(warning).hint("`files.directory` sets its owner"));
        }
        let empty_home = home.take_if(|_| !self.skeleton);
        if let Some(home) = &home {
            home::predict_new(host, home, &account, &defaults)?;
        }
        let call = Call::new(suite.pick("useradd", "adduser"))
            .flag(suite.pick("-r", "-S"), self.system)
            .flag(suite.pick("-M", "-H"), home.is_none())
            .option(suite.pick("-d", "-h"), Some(&account.home))
            .option(suite.pick("-c", "-g"), Some(&account.comment))
            .option("-u", self.uid);
        if suite == Suite::Shadow {
            call.flag("-m", home.is_some())
                .flag("-o", self.uid.is_some() && !self.unique)
                .flag("-U", needs_group)
                .option("-s", self.shell.as_ref())
                .option("-g", (!needs_group).then_some(&account.group))
                .option("-G", (!account.groups.is_empty()).then(|| account.groups.join(",")))
                .run(host, &[name])?;
        } else {
            // Left alone, it would put a system user in `nogroup`.
            let makes_group = needs_group && !self.system;
            if needs_group && self.system {
                suite.add_group(host, name, None, true)?;
            }
            let shell = if self.system { self.shell.as_ref() } else { Some(&account.shell) };
            call.flag("-D", true)
                .option("-s", shell)
                .option("-G", (!makes_group).then_some(&account.group))
                .run(host, &[name])?;
            change_memberships(host, "addgroup", name, &account.groups)?;
        }
        if needs_group {
            host.accounts().assume_group(name, None);
        }
        host.accounts().assume_account(&account);
        if let Some(home) = empty_home {
            home::create_empty(host, &home, &account, &defaults)?;
        }
        Ok(account)
    }

    fn update(
        &self,
        host: &mut Host<'_>,
        old: &Account,
        group: Option<Owner>,
    ) -> Result<Account, Stop> {
        let new = self.wanted(old, group);
        let mut has_moved = false;
        if new != *old {
            has_moved =
                self.move_home && new.home != old.home && home::predict_move(host, old, &new)?;
            self.modify(host, old, &new, has_moved)?;
        }
        if self.ensure_home
            && !has_moved
            && self.home.is_some()
            && let Some(home) = home::locate(host, &new)?.filter(|home| home.node.is_none())
        {
            let suite = Suite::find(host)?;
            let defaults = Defaults::read(host, suite)?;
            home::create_empty(host, &home, &new, &defaults)?;
        }
        Ok(new)
    }

    fn modify(
        &self,
        host: &mut Host<'_>,
        old: &Account,
        new: &Account,
        moves: bool,
    ) -> Result<(), Stop> {
        let uid = new.id.filter(|_| new.id != old.id);
        let needs_idle = uid.is_some() || new.home != old.home;
        let (suite, running) = together!(
            self.check(host, uid, (new.shell != old.shell).then_some(&new.shell)),
            needs_idle.then(|| processes::Running::read(host, old)).transpose()
        )?;
        if let Some(running) = running.filter(|_| suite == Suite::Shadow) {
            let hint = "stop them in an earlier step";
            running.require_none(host, "its id and home cannot change", hint)?;
        }
        let id = |account: &Account| account.id.map(|id| id.to_string()).unwrap_or_default();
        let mut call =
            Call::new("usermod").flag("-o", uid.is_some() && !self.unique).flag("-m", moves);
        for (noun, flag, old, new) in [
            ("uid", "-u", &id(old), &id(new)),
            ("group", "-g", &old.group, &new.group),
            ("home", "-d", &old.home, &new.home),
            ("shell", "-s", &old.shell, &new.shell),
            ("comment", "-c", &old.comment, &new.comment),
        ] {
            if old != new {
                suite.require_shadow(&format!("change a user's {noun}"))?;
                host.reason(Change::set(noun, old, new));
                call = call.option(flag, Some(new));
            }
        }
        let only_in = |one: &Account, other: &Account| -> Vec<String> {
            one.groups.iter().filter(|name| !other.groups.contains(name)).cloned().collect()
        };
        let (joined, left) = (only_in(new, old), only_in(old, new));
        explain_groups(host, Verb::Join, &joined);
        explain_groups(host, Verb::Leave, &left);
        left.iter().for_each(|group| host.reaches(Grant::Groups, group, "the user would leave it"));
        if let Some(group) =
            left.iter().find(|name| ["sudo", "wheel", "admin"].contains(&name.as_str()))
        {
            warn_of_lockout(host, &new.name, &format!("leaves the group `{group}`"))?;
        }
        if new.shell != old.shell && inverses::has_no_login(&new.shell) {
            warn_of_lockout(host, &new.name, "loses their shell")?;
        }
        if suite == Suite::BusyBox {
            change_memberships(host, "addgroup", &new.name, &joined)?;
            change_memberships(host, "delgroup", &new.name, &left)?;
        } else if !left.is_empty() {
            call = call.option("-G", Some(new.groups.join(",")));
        } else if !joined.is_empty() {
            call = call.flag("-a", true).option("-G", Some(joined.join(",")));
        }
        if call.has_options() {
            call.run(host, &[&new.name])?;
        }
        if !moves && (uid.is_some() || new.group != old.group) {
            home::predict_handover(host, old, new, &self.confirm)?;
        }
        host.accounts().assume_account(new);
        inverses::user_changed(host, old, new);
        Ok(())
    }
}

/// A group that is given by its id must exist too.
fn primary_group(host: &mut Host<'_>, name: &Name) -> Result<Owner, Stop> {
    let Ok(id) = name.0.parse() else { return host.accounts().group(name) };
    let holder = host.accounts().holder_of(Table::Groups, id)?;
    Ok(Owner { id: Some(id), name: holder.ok_or_else(|| Table::Groups.lacks(&name.0))?.into() })
}

fn explain_groups(host: &mut Host<'_>, verb: Verb, groups: &[String]) {
    if !groups.is_empty() {
        host.reason(Change::from(verb).named(groups));
    }
}

/// BusyBox takes one group at a time.
fn change_memberships(
    host: &mut Host<'_>,
    program: &'static str,
    user: &str,
    groups: &[String],
) -> Result<(), Stop> {
    groups.iter().try_for_each(|group| Call::new(program).run(host, &[user, group]))
}
