//! What it takes for a checkout's submodules to be as a fresh clone would have them.

use std::collections::BTreeMap;

use plan_core::{Change, Verb, Why};

use super::checkout::{Checkout, Submodule};
use super::remote::{is_same_url, short};
use super::repo::Repo;
use crate::HostPath;
use crate::model::{Host, Stop};
use crate::operations::packages::shared::command::without_password;

/// Gives the reasons, and tells whether there is anything to do. What a commit says of its submodules
/// is not known before it is fetched, so below a tree that moves only local work is looked at.
pub fn plan(
    host: &mut Host<'_>,
    repo: &Repo,
    top: &HostPath,
    now: &Checkout,
    moves: bool,
) -> Result<bool, Stop> {
    let mut reasons = Vec::new();
    // The URL of each tree that stays at its commit, by the start of the paths in it.
    let mut staying = BTreeMap::from_iter((!moves).then(|| (String::new(), repo.src.0.clone())));
    for Submodule { parent, path, pin, url, registered_url, tree } in &now.submodules {
        if tree.is_modified && repo.force {
            host.replaces(format!("the work in {}", top.join(path)), &tree.changes);
            reasons.push(Verb::Discard.the("changes").within(Some(path)));
        }
        let url = staying.get(parent).map(|base| absolute(base, url));
        let is_at_pin = tree.commit.as_ref() == Some(pin);
        if !repo.force && (url.is_none() || !is_at_pin) {
            tree.spare_local_work(host, &top.join(path))?;
        } else if tree.is_loose && !is_at_pin {
            reasons.push(Verb::Discard.the("commits").within(Some(path)));
        }
        if url.is_none() || !is_at_pin {
            reasons.extend(tree.what_force_removes(Some(path)));
            let why = Why::DiffersFromRemote { spares_unreached: !repo.force };
            reasons.extend(
                tree.has_tags.then(|| Verb::Remove.the("tags").within(Some(path)).because(why)),
            );
        }
        let Some(url) = url else { continue };
        let rest = repo.recursive_submodules.then_some(Why::Recursive);
        let Some(commit) = &tree.commit else {
            reasons.push(Verb::Add.the("submodule").named([path]).to(short(pin)).because(rest));
            continue;
        };
        let urls = [registered_url, tree.origin.as_deref().unwrap_or_default()];
        if !urls.iter().all(|old| is_same_url(old, &url)) {
            reasons.push(Verb::Set.the("origin").to(without_password(&url)).within(Some(path)));
        }
        if is_at_pin {
            staying.insert(format!("{path}/"), url);
        } else {
            reasons.push(
                Change::set("commit", short(commit), short(pin)).within(Some(path)).because(rest),
            );
        }
    }
    let acts = moves || !reasons.is_empty();
    if acts {
        host.reason(Verb::Update.the("submodules").because(moves.then_some(Why::NotFetched)));
    }
    reasons.into_iter().for_each(|reason| host.reason(reason));
    Ok(acts)
}

/// A submodule's URL as git resolves it. Each `../` takes a part off its parent's, even the one
/// after the colon of `host:path`.
fn absolute(base: &str, url: &str) -> String {
    if !url.starts_with("./") && !url.starts_with("../") {
        return url.to_owned();
    }
    let (mut base, mut rest, mut separator) = (base.strip_suffix('/').unwrap_or(base), url, '/');
    while let Some((step @ ("." | ".."), after)) = rest.split_once('/') {
        rest = after;
        if step == "." {
            continue;
        }
        if let Some((above, _)) = base.rsplit_once('/') {
            base = above;
        } else if let Some((server, _)) = base.rsplit_once(':') {
            (base, separator) = (server, ':');
        }
    }
    format!("{base}{separator}{rest}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relative_url_starts_from_its_parents() {
        for (base, url, whole) in [
            ("/srv/git/app/", "../lib", "/srv/git/lib"),
            ("https://a/team/app.git", "./../../other/lib.git", "https://a/other/lib.git"),
            ("git@a:app.git", "../lib.git", "git@a:lib.git"),
            ("git@a:team/app", "./lib", "git@a:team/app/lib"),
            ("/srv/app", "https://b/lib", "https://b/lib"),
        ] {
            assert_eq!(absolute(base, url), whole);
        }
    }
}
