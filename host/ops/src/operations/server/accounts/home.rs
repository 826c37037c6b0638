//! What the account tools do to a home directory, stated so that later steps see it.

use plan_core::Verb;

use super::tools::Defaults;
use crate::HostPath;
use crate::model::{
    Account, Aim, Attributes, Body, Follow, Harm, Host, Kind, Node, Place, Prefetch, Stop, Thing,
    Together,
};

/// A larger file of the skeleton is not read, and a step that needs its copy is conditional.
const LARGEST_COPY: u64 = 256 << 10;

/// Where the home is, unless it is one of the paths that stand for having none.
pub fn locate(host: &mut Host<'_>, account: &Account) -> Result<Option<Place>, Stop> {
    if ["/nonexistent", "/dev/null"].contains(&account.home.as_str()) {
        return Ok(None);
    }
    let home = host.paths().consult(&account.home_path()?, Follow::Yes, Prefetch::Nothing)?;
    host.own(&home.path);
    Ok(Some(home))
}

pub fn create_empty(
    host: &mut Host<'_>,
    home: &Place,
    account: &Account,
    defaults: &Defaults,
) -> Result<(), Stop> {
    host.manages(Thing::named("home", &home.path), true);
    host.files().ensure_parents(home, &Attributes::default(), true)?;
    host.files().ensure_directory(home, &account.attributes().with_mode(Some(defaults.home_mode)))
}

/// A new home holds a copy of the skeleton.
pub fn predict_new(
    host: &mut Host<'_>,
    home: &Place,
    account: &Account,
    defaults: &Defaults,
) -> Result<(), Stop> {
    host.manages(Thing::named("home", &home.path), true);
    host.files().ensure_parents(home, &Attributes::default(), true)?;
    host.reason(Verb::Create.named(&home.path));
    let owned =
        |kind, mode| Node { kind, mode, user: account.owner(), group: account.primary_group() };
    host.files().predict(home, Some(owned(Kind::Directory, defaults.home_mode)));
    let skeleton =
        host.paths().consult(&HostPath::new(&defaults.skeleton), Follow::Yes, Prefetch::Nothing)?;
    if skeleton.kind() != Some(&Kind::Directory) {
        return Ok(());
    }
    let (paths, _) = host.paths().descendants(&skeleton.path)?;
    let copy = |path: HostPath| {
        let target = home.path.join(path.below(&skeleton.path).unwrap_or_default());
        let (source, target) = (host.paths().child(path)?, host.paths().child(target)?);
        let Some(node) = &source.node else { return Ok(()) };
        let kind = match &node.kind {
            Kind::File(Body::OnHost { size: ..=LARGEST_COPY }) => {
                Kind::File(Body::bytes(host.paths().contents(&source)?))
            }
            Kind::File(Body::OnHost { .. }) | Kind::Special => {
                host.files().predict_unknown(&target);
                return Ok(());
            }
            kind => kind.clone(),
        };
        host.files().predict(&target, Some(owned(kind, node.mode)));
        Ok(())
    };
    paths.into_iter().map(copy).together().map(drop)
}

/// Tells whether there is a home for `usermod` to move.
pub fn predict_move(host: &mut Host<'_>, old: &Account, new: &Account) -> Result<bool, Stop> {
    let (Some(from), Some(to)) = together!(locate(host, old), locate(host, new))? else {
        return Ok(false);
    };
    let Some(node) = &from.node else { return Ok(false) };
    if to.node.is_some() || node.user != old.owner() {
        let problem =
            if to.node.is_some() { "exists" } else { "would get what is not the user's own" };
        return Err(Stop::error(format!(
            "cannot move {} to {}, which {problem}",
            from.path, to.path
        )));
    }
    host.files().guard_system_folder(
        Aim { path: &from.path, follow: Follow::Yes, confirm: &None },
        Harm::Remove,
    )?;
    host.files().ensure_parents(&to, &Attributes::default(), true)?;
    host.reason(Verb::Move.named(&from.path));
    host.lasts(format!("the move of {}", from.path));
    [from, to].iter().for_each(|place| host.files().predict_unknown(place));
    Ok(true)
}

/// With a new uid or primary group, `usermod` hands over what had the old one in a home that the
/// user owns. Only the way to the keys is worked out, since the same step may go on to write them.
pub fn predict_handover(
    host: &mut Host<'_>,
    old: &Account,
    new: &Account,
    confirm: &Option<HostPath>,
) -> Result<(), Stop> {
    let Ok(path) = new.home_path() else { return Ok(()) };
    let home = host.paths().consult(&path, Follow::Yes, Prefetch::Nothing)?;
    if !home.node.as_ref().is_some_and(|node| [old.owner(), new.owner()].contains(&node.user)) {
        return Ok(());
    }
    host.files()
        .guard_system_folder(Aim { path: &path, follow: Follow::Yes, confirm }, Harm::ChangeAll)?;
    host.files().refuse_mounts_below(&home.path, "change the owner of")?;
    host.own(&home.path);
    host.files().predict_unknown(&home);
    let folder = home.path.join(".ssh");
    for path in [home.path.clone(), folder.clone(), folder.join("authorized_keys")] {
        let place = host.paths().child(path)?;
        let Some(mut node) = place.node.clone() else { break };
        if node.user == old.owner() {
            node.user = new.owner();
        }
        if node.group == old.primary_group() {
            node.group = new.primary_group();
        }
        let is_directory = node.kind == Kind::Directory;
        host.files().predict(&place, Some(node));
        if !is_directory {
            break;
        }
    }
    Ok(())
}
