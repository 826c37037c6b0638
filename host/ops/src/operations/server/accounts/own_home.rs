//! Makes sure that a home which is to be removed is its user's, and nobody else's.

use plan_core::Diagnostic;

use crate::HostPath;
use crate::model::{Account, Follow, Host, Kind, Owner, Place, Prefetch, Stop, Table, Together};

/// Filesystems that other machines may have mounted too.
const SHARED_TYPES: [&str; 13] = [
    "nfs",
    "nfs4",
    "cifs",
    "smb3",
    "ceph",
    "afs",
    "lustre",
    "gfs2",
    "ocfs2",
    "9p",
    "virtiofs",
    "fuse.glusterfs",
    "fuse.sshfs",
];

/// The home, if there is one. `accounts` are all of the host's.
pub fn find(
    host: &mut Host<'_>,
    account: &Account,
    accounts: &[Account],
) -> Result<Option<Place>, Stop> {
    let Ok(path) = account.home_path() else { return Ok(None) };
    let others = accounts.iter().filter(|other| other.name != account.name);
    let other_homes = others
        .map(|other| {
            let written = other.home_path()?;
            let real = host.paths().consult(&written, Follow::Yes, Prefetch::Nothing)?.path;
            Ok((other.name.clone(), [written.normalized(), real]))
        })
        .readable();
    let table = host.settled_output("mountinfo", "cat /proc/self/mountinfo");
    let home = host.paths().locate_to_write(&path, Follow::No, Prefetch::Nothing)?;
    let Some(node) = home.node.as_ref().filter(|node| node.kind != Kind::Special) else {
        return Ok(None);
    };
    let (other_homes, table) = (other_homes?, table?.text());
    let spellings = [path.normalized(), home.path.clone()];
    let is_inside = |inner: &HostPath| spellings.iter().any(|own| is_within(inner, own));
    let sharer = other_homes.iter().find(|(_, paths)| paths.iter().any(is_inside));
    let problem = if spellings.iter().any(HostPath::is_system_folder) {
        "it is one of the system's own folders".to_owned()
    } else if node.kind != Kind::Directory {
        format!("it is a {}", node.kind.file_type())
    } else if node.user != account.owner() {
        format!("it belongs to `{}`", node.user)
    } else if let Some((name, [_, real])) = sharer {
        format!("{real} is the home of `{name}`")
    } else if let Some(problem) = mount_problem(&table, &home.path) {
        problem
    } else if let Some(name) = other_owner(host, account, &home.path)? {
        format!("`{name}` has files in it")
    } else {
        return Ok(Some(home));
    };
    let problem = format!("refusing to remove {path}, the home of `{}`: {problem}", account.name);
    let hint = "leave out `remove_home`, and remove what should go with `files.directory`";
    Err(Diagnostic::new(problem).hint(hint).into())
}

/// Root's files do not count, which `sudo` leaves anywhere, nor those of ids without an account,
/// as a rootless container's are.
fn other_owner(
    host: &mut Host<'_>,
    account: &Account,
    home: &HostPath,
) -> Result<Option<String>, Stop> {
    host.paths().wait_for_possible_writes(&[&home.to_string()]);
    let written = host.changed_paths().filter(|(path, _)| path.below(home).is_some());
    let mut owners: Vec<Owner> = written.filter_map(|(_, node)| Some(node?.user.clone())).collect();
    owners.retain(|owner| *owner != account.owner() && owner.id != Some(0));
    for owner in owners {
        let Some(id) = owner.id else { return Ok(Some(owner.name.to_string())) };
        if let Some(name) = host.accounts().holder_of(Table::Users, id)? {
            return Ok(Some(name));
        }
    }
    let Some(uid) = account.id else { return Ok(None) };
    let word = home.quoted();
    let script =
        format!("find {word} -xdev ! -user {uid} ! -user 0 -exec stat -c %u {{}} + | sort -un");
    let (_, output) = together!(
        host.commands().program("find"),
        host.output(format!("other_owners {word} {uid}"), script)
    )?;
    let ids = output.text();
    let ids = ids.lines().filter_map(|line| line.parse().ok());
    let holders = ids.map(|id| host.accounts().holder_of(Table::Users, id)).together()?;
    let holder = holders.into_iter().flatten().next();
    if holder.is_some() {
        // An earlier step may remove those files, or give them away.
        host.paths().wait_for_writers_below(home, home);
    }
    Ok(holder)
}

/// A line of `mountinfo`.
struct Mount<'a> {
    device: &'a str,
    /// The folder of the filesystem that it shows.
    root: HostPath,
    point: HostPath,
    kind: &'a str,
}

impl Mount<'_> {
    fn parse(line: &str) -> Option<Mount<'_>> {
        let path = |field: &str| HostPath::new(field.replace(r"\040", " "));
        let (fields, rest) = line.split_once(" - ")?;
        let fields: Vec<&str> = fields.split(' ').collect();
        let [_, _, device, root, point, ..] = fields[..] else { return None };
        Some(Mount { device, root: path(root), point: path(point), kind: rest.split(' ').next()? })
    }
}

fn is_within(inner: &HostPath, outer: &HostPath) -> bool {
    inner == outer || inner.below(outer).is_some()
}

fn mount_problem(table: &str, home: &HostPath) -> Option<String> {
    let mounts: Vec<Mount<'_>> = table.lines().filter_map(Mount::parse).collect();
    if let Some(mount) = mounts.iter().find(|mount| is_within(&mount.point, home)) {
        return Some(format!("{} is a mount point", mount.point));
    }
    let above = mounts.iter().filter(|mount| home.below(&mount.point).is_some());
    let own = above.max_by_key(|mount| mount.point.bytes().len())?;
    if SHARED_TYPES.contains(&own.kind) {
        return Some(format!("it is on {}, which other machines may share", own.kind));
    }
    let inside = own.root.join(home.below(&own.point)?);
    let bound = mounts
        .iter()
        .find(|mount| mount.device == own.device && is_within(&mount.root, &inside))?;
    Some(format!("{} shows files of it", bound.point))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_home_that_another_machine_or_mount_shows_is_shared() {
        let table = "1 0 8:1 / / rw - ext4 /dev/a rw\n2 1 0:40 / /net rw shared:1 - nfs4 nas:/ rw\n\
                     3 1 8:2 /@home /home rw - btrfs /dev/b rw\n4 1 8:2 /@home/ann/site /srv/www rw - btrfs /dev/b rw";
        let problem = |home: &str| mount_problem(table, &HostPath::new(home));
        assert_eq!(problem("/net/ann").unwrap(), "it is on nfs4, which other machines may share");
        assert_eq!(problem("/home/ann").unwrap(), "/srv/www shows files of it");
        assert_eq!(problem("/srv").unwrap(), "/srv/www is a mount point");
        assert_eq!((problem("/home/an"), problem("/opt/ann")), (None, None));
    }
}
