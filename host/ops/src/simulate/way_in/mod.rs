//! Which steps can cut off the way into a host, and what must be kept to take them back.

mod commands;
mod places;

use std::collections::BTreeSet;

use plan_core::{Step, Value};

pub use self::places::Part;
use super::Prediction;
use crate::HostPath;
use crate::action::Action;
use crate::filesystem::{FileType, Identity};
use crate::model::Touch;

/// The account that `plan` logs in to.
#[derive(Clone, Debug)]
pub struct Login {
    pub name: String,
    pub is_root: bool,
    groups: Vec<String>,
    /// Without links, as the paths of steps are.
    home: HostPath,
}

impl Login {
    /// sshd starts a shell in the home, which resolves it. Other shells start anywhere.
    pub fn new(identity: &Identity, starts_at_home: bool) -> Login {
        let groups = identity.groups.iter().chain([&identity.group]);
        let is_at_home = starts_at_home && !identity.folder.is_root();
        Login {
            name: identity.user.name.to_string(),
            is_root: identity.is_root(),
            groups: groups.map(|group| group.name.to_string()).collect(),
            home: if is_at_home { &identity.folder } else { &identity.home }.clone(),
        }
    }
}

/// Something that the host copies before a step.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Keep {
    /// A path with all below it, or that it is absent.
    Tree(HostPath),
    /// As a tree, but of a folder only its owner and mode.
    Entry(HostPath),
    /// As a tree, but left alone if it is absent, since a package may bring it meanwhile.
    Existing(HostPath),
    /// A user's lines in the account files, and their memberships.
    Account(String),
    /// The state of sshd's units.
    Sshd,
    /// The kernel's rules, and the state of the units that load them.
    Firewall,
}

/// How one step bears on the way in.
#[derive(Clone, Debug, Default)]
pub struct Risk {
    pub parts: BTreeSet<Part>,
    /// It runs commands, so that what it and earlier steps wrote for those parts takes effect.
    pub loads: bool,
    /// They are restored from the last to the first.
    pub keeps: Vec<Keep>,
}

impl Risk {
    /// `None` for a step that leaves the way in alone. Without a `login`, accounts and keys do not count.
    pub fn of(step: &Step, prediction: &Prediction, login: Option<&Login>) -> Option<Risk> {
        let (call, mut risk) = (step.record.call(), Risk::default());
        let text = |name: &str| call.args.get(name).and_then(Value::as_text);
        let own = |name: &str| login.filter(|login| text(name) == Some(&login.name));
        // All that such a step writes counts, since a link or a setting may lead anywhere.
        let mut whole = None;
        match call.kind.split_once('.')? {
            ("firewall", _) => {
                whole = Some(Part::Firewall);
                risk.add_loaded(Part::Firewall);
                risk.keeps.extend(places::of_firewall_tool(&call.kind).map(Keep::Existing));
            }
            (_, "service") => text("service")
                .and_then(Part::of_unit)
                .into_iter()
                .for_each(|it| risk.add_loaded(it)),
            ("server", "user") => own("user").into_iter().for_each(|it| risk.add_account(it)),
            ("server", "group") => {
                let is_member = |it: &&Login| it.groups.iter().any(|it| text("group") == Some(it));
                login.filter(is_member).into_iter().for_each(|it| risk.add_account(it));
            }
            ("server", "user_authorized_keys") => whole = own("user").map(|_| Part::Keys),
            ("files", "get") => {}
            ("files" | "config", _) => {
                let named = text("dest").or(text("path")).map(HostPath::new);
                whole = named.and_then(|path| Part::of_path(&path, login));
            }
            _ => {}
        }
        risk.parts.extend(whole);
        for touch in &prediction.trace.touches {
            // sshd reads the keys as their user, who must get to them.
            let is_above_home = login.is_some_and(|it| it.home.below(&touch.path).is_some());
            let above = (is_above_home && leaves_folder(touch)).then_some(Part::Keys);
            if let Some(part) = Part::of_path(&touch.path, login).or(whole).or(above) {
                risk.add_touch(part, touch, login);
            }
        }
        for path in &prediction.trace.unknowns {
            if let Some(part) = Part::of_path(path, login).filter(|_| !is_home(path, login)) {
                risk.parts.insert(part);
                risk.keeps.push(Keep::Tree(path.clone()));
            }
        }
        for action in prediction.actions() {
            if let Action::Run(run) = action
                && run.is_users
            {
                commands::add(&mut risk, &run.command, login);
            }
        }
        risk.keeps.extend(risk.parts.contains(&Part::Sshd).then_some(Keep::Sshd));
        risk.keeps.extend(risk.parts.contains(&Part::Firewall).then_some(Keep::Firewall));
        (!risk.parts.is_empty()).then_some(risk)
    }

    /// The parts whose files it writes, and that go on with the old ones until a reload.
    pub fn awaiting_load(&self) -> impl Iterator<Item = Part> {
        let waits = |part: &Part| !self.loads && matches!(part, Part::Sshd | Part::Firewall);
        self.parts.iter().copied().filter(waits)
    }

    /// Whether only root could take it back.
    pub fn needs_root(&self) -> bool {
        self.parts.iter().any(|part| *part != Part::Keys)
    }

    fn add_loaded(&mut self, part: Part) {
        self.parts.insert(part);
        self.loads = true;
    }

    fn add_account(&mut self, login: &Login) {
        self.parts.insert(Part::Account);
        self.keeps.push(Keep::Account(login.name.clone()));
    }

    fn add_touch(&mut self, part: Part, touch: &Touch, login: Option<&Login>) {
        self.parts.insert(part);
        let path = touch.path.clone();
        if leaves_folder(touch) {
            self.keeps.push(Keep::Entry(path));
        } else if is_home(&path, login) {
            // A home may be of any size, and only its keys matter here.
            self.keeps.extend([Keep::Tree(path.join(".ssh")), Keep::Entry(path)]);
        } else {
            self.keeps.push(Keep::Tree(path));
        }
    }
}

fn leaves_folder(touch: &Touch) -> bool {
    touch.after.as_ref().is_some_and(|it| it.kind.file_type() == FileType::Directory)
}

fn is_home(path: &HostPath, login: Option<&Login>) -> bool {
    login.is_some_and(|login| login.home == *path)
}

#[cfg(test)]
impl Login {
    fn admin() -> Login {
        let (name, home) = ("admin".to_owned(), HostPath::new("/home/admin"));
        Login { name, is_root: false, groups: vec!["sudo".into()], home }
    }
}
