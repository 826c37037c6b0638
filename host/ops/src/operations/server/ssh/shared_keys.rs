//! Keeps a step about one user's keys away from a file or folder that is another account's too.
//! A key there would let its holder in as both, and a new owner would lock the other out.

use plan_core::Diagnostic;

use crate::HostPath;
use crate::model::{Account, Follow, Host, Place, Prefetch, Stop, Together};

/// What the user owns is its own even if another account has that home, as `operator` has `/root`.
pub fn refuse(host: &mut Host<'_>, account: &Account, file: &Place) -> Result<(), Stop> {
    let mut folder = None;
    for path in file.path.parent().ancestors() {
        folder = host.paths().consult(&path, Follow::No, Prefetch::Nothing)?.node;
        if folder.is_some() {
            break;
        }
    }
    if folder.iter().chain(&file.node).all(|node| node.user == account.owner()) {
        return Ok(());
    }
    let mut others = host.accounts().local_accounts()?;
    others.retain(|other| other.name != account.name && other.owner() != account.owner());
    let shared = others
        .iter()
        .map(|other| Ok(shared_path(host, account, other, file)?.map(|path| (other.clone(), path))))
        .readable()?;
    // A file of a third user in the user's own folder is only a fault to mend.
    let is_own_folder = folder.is_some_and(|node| node.user == account.owner());
    let has_a_stake = |(other, _): &(Account, HostPath)| {
        !is_own_folder || file.node.as_ref().is_some_and(|node| node.user == other.owner())
    };
    let Some((other, path)) = shared.into_iter().flatten().find(has_a_stake) else { return Ok(()) };
    let (name, other) = (&account.name, other.name);
    let problem = format!("refusing to change the keys of `{name}`: `{other}` has {path} too");
    Err(Diagnostic::new(problem)
        .hint(format!("give `{name}` a home and a `.ssh` of its own"))
        .into())
}

/// The home, the `.ssh` or the `authorized_keys` of `other`, if `file` is that or lies in it.
fn shared_path(
    host: &mut Host<'_>,
    account: &Account,
    other: &Account,
    file: &Place,
) -> Result<Option<HostPath>, Stop> {
    let home = other.home_path()?;
    let own_home = account.home_path().unwrap_or_else(|_| HostPath::new("/"));
    let mut real = |path| Ok(host.paths().consult(&path, Follow::Yes, Prefetch::Nothing)?.path);
    let (keys, folder) = (home.join(".ssh/authorized_keys"), home.join(".ssh"));
    let (own_home, keys, folder, home) =
        together!(real(own_home), real(keys), real(folder), real(home))?;
    // Many services have `/` for a home, which makes nothing below it theirs.
    let home = (home == own_home && !home.is_system_folder()).then_some(home);
    let mut paths = home.into_iter().chain([folder, keys]);
    Ok(paths.find(|path| file.path == *path || file.path.below(path).is_some()))
}
