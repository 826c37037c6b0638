//! sshd reads a user's keys as that user. It ignores them if anyone but that user or root could
//! change the file or a folder above it, up to the home.

use plan_core::{Diagnostic, Note};

use super::sshd_config::SshdConfig;
use crate::HostPath;
use crate::model::{Account, Attributes, Follow, Host, Kind, Node, Place, Prefetch, Stop};
use crate::schema::Mode;

/// sshd, as it reads one file of one user.
pub struct Reader<'a> {
    account: &'a Account,
    path: &'a HostPath,
    /// Where the home really is.
    home: Option<HostPath>,
}

impl<'a> Reader<'a> {
    pub fn new(
        host: &mut Host<'_>,
        account: &'a Account,
        path: &'a HostPath,
    ) -> Result<Reader<'a>, Stop> {
        let real = |home| host.paths().consult(&home, Follow::Yes, Prefetch::Nothing);
        let home = account.home_path().ok().map(real).transpose()?;
        Ok(Reader { account, path, home: home.map(|home| home.path) })
    }

    /// Mends the folders above `file`, and gives what the file itself needs. What is not the
    /// user's to have mended is an error.
    pub fn open_way_to(&self, host: &mut Host<'_>, file: &Place) -> Result<Attributes, Stop> {
        let mut way = vec![file.clone()];
        for path in file.path.parent().ancestors() {
            way.push(host.paths().consult(&path, Follow::No, Prefetch::Nothing)?);
            if self.home.as_ref() == Some(&path) {
                break;
            }
        }
        // It passes through the folders above the home too, and those on the way to any link.
        for path in file.path.parent().ancestors().chain(self.path.parent().ancestors()) {
            let folder = host.paths().consult(&path, Follow::Yes, Prefetch::Nothing)?;
            if way.iter().all(|place| place.path != folder.path) {
                self.require_entry(host, &folder)?;
            }
        }
        let mut needed = Attributes::default();
        for place in way.iter().rev() {
            let Some(attributes) = self.mending(host, place)? else { continue };
            host.own(&place.path);
            host.reason(Note::SshdWouldIgnoreKeys { path: place.path.to_string() });
            if place.path == file.path {
                needed = attributes;
            } else {
                host.files().ensure_attributes(place, &attributes)?;
            }
        }
        Ok(needed)
    }

    fn mending(&self, host: &mut Host<'_>, place: &Place) -> Result<Option<Attributes>, Stop> {
        let Some(node) = &place.node else { return Ok(None) };
        let user = self.account.owner();
        let is_foreign = node.user != user && node.user.id != Some(0);
        // The bits that let others write.
        let writable = match node.mode.0 & 0o022 {
            0o020 if self.is_alone_in_group(host, node)? => 0,
            bits => bits,
        };
        // A service's home may be `/` or `/usr/sbin`, of which only `.ssh` is its own.
        let is_inside = self.home.as_ref().is_some_and(|home| {
            let rest = place.path.below(home);
            rest.is_some_and(|rest| !home.is_system_folder() || rest.starts_with(b".ssh"))
        });
        let is_closed =
            self.is_closed(node) && (is_inside || !self.acl_may_open(host, &place.path, node)?);
        if !is_foreign && !is_closed && writable == 0 {
            return Ok(None);
        }
        let config = SshdConfig::read(host)?;
        let is_strict = config.has_strict_modes();
        if !self.is_read(&config) || !is_strict && !is_closed {
            return Ok(None);
        }
        let writable = if is_strict { writable } else { 0 };
        let takes_over = is_strict && is_foreign || is_closed && node.user != user;
        let is_home = self.home.as_ref() == Some(&place.path);
        let is_own = node.user == user
            && (node.kind != Kind::Directory || is_home && node.mode.0 & 0o1000 == 0);
        // Under another name, it may be anybody's file.
        let has_other_names = takes_over
            && node.kind != Kind::Directory
            && host.paths().is_untouched(&place.path)
            && host.paths().found(&place.path)?.is_some_and(|found| found.hard_links > 1);
        if !is_own && !is_inside || has_other_names {
            let name = &self.account.name;
            let problem =
                format!("sshd would ignore the keys of `{name}`: {}", describe(place, node));
            let hint = format!(
                "`{name}` must be able to read it, and only `{name}` or root may own it or write to it"
            );
            return Err(Diagnostic::new(problem).hint(hint).into());
        }
        let opened = if takes_over || is_closed { needed_bits(node) << 6 } else { 0 };
        let mode = Mode(node.mode.0 & !writable | opened);
        Ok(Some(Attributes { user: takes_over.then_some(user), group: None, mode: Some(mode) }))
    }

    fn require_entry(&self, host: &mut Host<'_>, folder: &Place) -> Result<(), Stop> {
        let Some(node) = folder.node.as_ref().filter(|node| self.is_closed(node)) else {
            return Ok(());
        };
        if self.acl_may_open(host, &folder.path, node)? || !self.is_read(&SshdConfig::read(host)?) {
            return Ok(());
        }
        let name = &self.account.name;
        let problem =
            format!("sshd could not read the keys of `{name}`: {}", describe(folder, node));
        let hint = format!("let `{name}` enter it, in an earlier step");
        Err(Diagnostic::new(problem).hint(hint).into())
    }

    /// A file elsewhere may be meant for another program.
    fn is_read(&self, config: &SshdConfig) -> bool {
        config.names(self.path, self.account)
            || self.account.home_path().is_ok_and(|home| self.path.below(&home).is_some())
    }

    fn is_closed(&self, node: &Node) -> bool {
        let shift = match node.user == self.account.owner() {
            true => 6,
            false if is_member(self.account, node) => 3,
            false => 0,
        };
        self.account.id != Some(0) && node.mode.0 >> shift & needed_bits(node) == 0
    }

    /// An ACL gives no more than the group's bits, and nothing to the owner.
    fn acl_may_open(
        &self,
        host: &mut Host<'_>,
        path: &HostPath,
        node: &Node,
    ) -> Result<bool, Stop> {
        if node.user == self.account.owner() || node.mode.0 & (needed_bits(node) << 3) == 0 {
            return Ok(false);
        }
        // On macOS, the mark for extended attributes hides that for an ACL.
        let word = path.quoted();
        let listing =
            host.output_if_known(format!("has_acl {word}"), format!("ls -ld {word} | cut -c 11"))?;
        Ok(listing.is_none_or(|listing| listing.text().contains(['+', '@'])))
    }

    /// Debian's sshd, and so Ubuntu's, lets a group write if the user is its only member.
    fn is_alone_in_group(&self, host: &mut Host<'_>, node: &Node) -> Result<bool, Stop> {
        let (is_debian, accounts) =
            (host.paths().exists("/etc/debian_version"), host.accounts().local_accounts());
        let is_another =
            |other: &Account| other.name != self.account.name && is_member(other, node);
        let is_own =
            node.user == self.account.owner() && self.account.primary_group() == node.group;
        Ok(is_debian? && is_own && !accounts?.iter().any(is_another))
    }
}

fn describe(place: &Place, Node { user, mode, .. }: &Node) -> String {
    format!("{} belongs to `{user}` and has mode {mode}", place.path)
}

fn is_member(account: &Account, node: &Node) -> bool {
    account.primary_group() == node.group
        || account.groups.iter().any(|name| *name == *node.group.name)
}

/// A folder is entered, and a file is read.
fn needed_bits(node: &Node) -> u32 {
    if node.kind == Kind::Directory { 1 } else { 4 }
}
