//! How a change to a user or a group is taken back.

use plan_core::{Call, Map, Value};

use crate::model::{Account, Host, Inverse, Owner, Thing, call};

pub fn user(name: &str) -> Thing {
    Thing::named("user", name)
}

pub fn group(name: &str) -> Thing {
    Thing::named("group", name)
}

pub fn user_call(name: &str, more: Map) -> Call {
    call("server.user", more.with("user", name).with("ensure_home", false))
}

fn group_call(name: &str, id: Option<u32>) -> Call {
    call("server.group", Map::new().with("group", name).with("gid", id))
}

fn arguments(account: &Account) -> [(&'static str, Value); 6] {
    let path = |text: &str| Some(text).filter(|it| it.starts_with('/')).into();
    [
        ("uid", account.id.into()),
        ("group", account.group.as_str().into()),
        ("groups", account.groups.iter().map(String::as_str).collect()),
        ("comment", account.comment.as_str().into()),
        ("home", path(&account.home)),
        ("shell", path(&account.shell)),
    ]
}

/// `joined` is its primary group, if that was there before it. Unless `is_exact`, the tool may pick its shell and groups.
pub fn user_created(
    host: &mut Host<'_>,
    account: &Account,
    joined: Option<&Owner>,
    is_exact: bool,
) {
    let name = &account.name;
    let removal = call("server.user", Map::new().with("user", &**name).with("present", false));
    host.makes(user(name), removal.clone());
    // `userdel` takes the group of the user's name along.
    let namesake = joined.filter(|group| *group.name == **name);
    let back = [removal].into_iter().chain(namesake.map(|group| group_call(name, group.id)));
    let is_known = |name: &str| {
        ["home", "comment"].contains(&name) || is_exact && ["shell", "groups"].contains(&name)
    };
    let as_left = Map::from_iter(arguments(account).into_iter().filter(|it| is_known(it.0)));
    host.undone_by(Inverse {
        thing: user(name),
        back: back.collect(),
        as_left: Some(user_call(name, as_left)),
        was_absent: true,
        gives_access: false,
    });
}

pub fn user_changed(host: &mut Host<'_>, old: &Account, new: &Account) {
    let differing = arguments(old).into_iter().zip(arguments(new)).filter(|(old, new)| old != new);
    let (before, after): (Vec<_>, Vec<_>) = differing.unzip();
    let [back, as_left] = [before, after].map(|it| user_call(&old.name, Map::from_iter(it)));
    let gives_access = old.groups.iter().any(|it| !new.groups.contains(it))
        || old.shell != new.shell && has_no_login(&new.shell);
    host.undone_by(Inverse {
        gives_access,
        ..Inverse::new(user(&old.name), back).while_as(as_left)
    });
}

pub fn has_no_login(shell: &str) -> bool {
    ["/nologin", "/false"].iter().any(|end| shell.ends_with(end))
}

pub fn user_removed(host: &mut Host<'_>, old: &Account, takes_group: bool, hash: Option<&str>) {
    let name = &old.name;
    let whole = user_call(name, Map::from_iter(arguments(old)).with("password", hash));
    let own_group = takes_group.then(|| group_call(name, old.gid));
    host.undone_by(Inverse {
        thing: user(name),
        back: own_group.into_iter().chain([whole]).collect(),
        as_left: Some(call("server.user", Map::new().with("user", &**name).with("present", false))),
        was_absent: false,
        gives_access: true,
    });
}

pub fn group_created(host: &mut Host<'_>, name: &str, id: Option<u32>) {
    let removal = call("server.group", Map::new().with("group", name).with("present", false));
    host.makes(group(name), removal.clone());
    let inverse = Inverse::new(group(name), removal).while_as(group_call(name, id));
    host.undone_by(Inverse { was_absent: true, ..inverse });
}

pub fn group_changed(host: &mut Host<'_>, old: &Owner, id: u32) {
    let [back, as_left] = [old.id, Some(id)].map(|id| group_call(&old.name, id));
    host.undone_by(Inverse::new(group(&old.name), back).while_as(as_left));
}

pub fn group_removed(host: &mut Host<'_>, old: &Owner, accounts: &[Account]) {
    let name = &*old.name;
    let rejoin = Map::new().with("groups", Value::from_iter([name])).with("append", true);
    let members = accounts.iter().filter(|account| account.groups.iter().any(|it| it == name));
    let mut back = vec![group_call(name, old.id)];
    back.extend(members.map(|account| user_call(&account.name, rejoin.clone())));
    host.undone_by(Inverse {
        thing: group(name),
        gives_access: back.len() > 1,
        back,
        as_left: Some(call("server.group", Map::new().with("group", name).with("present", false))),
        was_absent: false,
    });
}
