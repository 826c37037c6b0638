//! Ansible's host patterns, for `--limit` and `--exclude`.

use std::path::Path;

use plan_core::{Diagnostic, Result, text};
use plan_data::Place;
use regex::Regex;

use crate::address;
use crate::model::{HostId, Model, OrderedSet};
use crate::syntax::decode;

pub fn matching(model: &Model, pattern: &str) -> Result<Vec<HostId>> {
    let chosen = evaluate(model, pattern, false)?;
    Ok(model.host_ids().filter(|host| chosen[host.0]).collect())
}

pub fn select(model: &Model, limit: Option<&str>, exclude: &[String]) -> Result<Vec<HostId>> {
    if model.hosts.is_empty() {
        let error = Diagnostic::new("the inventory has no hosts");
        return Err(match &model.files[..] {
            [only] => error.at(only.display()),
            _ => error,
        });
    }
    let mut chosen = match limit {
        Some(pattern) => evaluate(model, pattern, false).map_err(|error| error.at("--limit"))?,
        None => vec![true; model.hosts.len()],
    };
    if !chosen.contains(&true) {
        let message = format!("no host matches `{}`", text::shorten(limit.unwrap_or("all"), 200));
        return Err(Diagnostic::new(message).at("--limit"));
    }
    for pattern in exclude {
        let excluded = evaluate(model, pattern, true).map_err(|error| error.at("--exclude"))?;
        chosen.iter_mut().zip(excluded).for_each(|(chosen, excluded)| *chosen &= !excluded);
    }
    let hosts: Vec<HostId> = model.host_ids().filter(|host| chosen[host.0]).collect();
    if hosts.is_empty() {
        return Err(Diagnostic::new("every selected host is excluded").at("--exclude"));
    }
    Ok(hosts)
}

/// For each host, whether the pattern takes it. The order of the terms makes no difference.
fn evaluate(model: &Model, pattern: &str, excludes: bool) -> Result<Vec<bool>> {
    let terms = terms(model, pattern)?;
    if terms.is_empty() {
        return Err(Diagnostic::new("the host pattern is empty").hint("`all` means every host"));
    }
    for term in terms.iter().filter(|term| excludes || term.starts_with('!')) {
        check_wildcard(model, term.trim_start_matches(['!', '&']).trim_start(), excludes)?;
    }
    let (filters, unions): (Vec<&String>, Vec<&String>) =
        terms.iter().partition(|term| term.starts_with(['!', '&']));
    let mut chosen = vec![unions.is_empty(); model.hosts.len()];
    for term in unions {
        let hosts = model.find(term).map_or_else(|| matches(model, term), |host| Ok(vec![host]))?;
        hosts.iter().for_each(|host| chosen[host.0] = true);
    }
    for term in filters {
        let hosts = matches(model, term[1..].trim_start())?;
        if term.starts_with('!') {
            hosts.iter().for_each(|host| chosen[host.0] = false);
        } else {
            let before = std::mem::replace(&mut chosen, vec![false; model.hosts.len()]);
            hosts.iter().for_each(|host| chosen[host.0] = before[host.0]);
        }
    }
    Ok(chosen)
}

/// A misspelt wildcard would let in the hosts that it was to keep out. One `--limit` may serve
/// inventories with and without them, so there only a near miss counts.
fn check_wildcard(model: &Model, term: &str, must_match: bool) -> Result<()> {
    let names = || model.groups.keys().chain(model.hosts.keys()).map(String::as_str);
    let term = subscript(term).filter(|_| !term.starts_with('~')).map_or(term, |(name, ..)| name);
    let Some(pattern) = wildcard(term)? else { return Ok(()) };
    if names().any(|name| name == term || pattern.is_match(name)) {
        return Ok(());
    }
    let error = Diagnostic::new(format!("no host or group matches `{}`", text::shorten(term, 200)));
    match mended(term, names()) {
        Some(near) => Err(error.hint(format!("did you mean `{near}`?"))),
        None if must_match => Err(error),
        None => Ok(()),
    }
}

/// The pattern with its longest plain part respelt, so that it matches one of `names`.
fn mended<'a>(term: &str, names: impl Iterator<Item = &'a str> + Clone) -> Option<String> {
    let is_plain = |c: char| c.is_alphanumeric() || "-_".contains(c);
    let part =
        term.split(|c| !is_plain(c)).max_by_key(|part| part.len()).filter(|it| it.len() > 2)?;
    let lengths = [part.len(), part.len() + 1, part.len() - 1];
    let pieces = lengths.into_iter().flat_map(|length| {
        names.clone().flat_map(move |name| {
            (0..name.len()).filter_map(move |start| name.get(start..start + length))
        })
    });
    let near = term.replacen(part, text::closest(part, pieces.collect::<OrderedSet<_>>())?, 1);
    let pattern = wildcard(&near).ok()??;
    names.clone().any(|name| pattern.is_match(name)).then_some(near)
}

/// `None` for a plain name.
fn wildcard(term: &str) -> Result<Option<Regex>> {
    match term.strip_prefix('~').filter(|rest| !rest.is_empty()) {
        Some(expression) => {
            // Compiled alone first, so that a stray `)` cannot close the group that anchors it.
            compile(expression, term)?;
            compile(&format!("^(?:{expression})"), term).map(Some)
        }
        None if term.contains(['*', '?', '[']) => compile(&glob_to_regex(term), term).map(Some),
        None => Ok(None),
    }
}

fn terms(model: &Model, pattern: &str) -> Result<Vec<String>> {
    let mut terms = Vec::new();
    for part in split(pattern, |c| c == ',') {
        let name = part.trim_start_matches(['!', '&']).trim_start();
        let is_one_term = model.hosts.contains_key(name)
            || model.groups.contains_key(name)
            || address::is_ipv6(name)
            || limit_file(model, part).is_some_and(Path::is_file);
        let separates = |c: char| !is_one_term && (c == ':' || c.is_whitespace());
        for term in split(part, separates) {
            match limit_file(model, term) {
                Some(path) => terms.extend(read_terms(path)?),
                None => terms.push(term.to_owned()),
            }
        }
    }
    Ok(terms)
}

/// Splits outside brackets, so that subscripts and regular expressions stay whole.
fn split(text: &str, separates: impl Fn(char) -> bool) -> Vec<&str> {
    let mut depth = 0_usize;
    let parts = text.split(|c| {
        match c {
            '[' | '(' | '{' => depth += 1,
            ']' | ')' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && separates(c)
    });
    parts.map(str::trim).filter(|part| !part.is_empty()).collect()
}

fn limit_file<'a>(model: &Model, term: &'a str) -> Option<&'a Path> {
    let is_host = term == "@local"
        || ["@docker/", "@podman/", "@ssh/"].iter().any(|prefix| term.starts_with(prefix))
        || model.hosts.contains_key(term);
    term.strip_prefix('@').filter(|_| !is_host).map(Path::new)
}

fn read_terms(path: &Path) -> Result<Vec<String>> {
    let (text, place) = (decode::read_text(path)?, Place::file(path));
    let lines = text.lines().map(str::trim).filter(|l| !l.is_empty() && !l.starts_with('#'));
    let terms: Vec<String> = lines.map(str::to_owned).collect();
    // Otherwise `@empty,!db` would mean every host but `db`.
    if terms.is_empty() { Err(place.diagnostic("the file names no hosts")) } else { Ok(terms) }
}

/// The hosts of one term, without its `!` or `&`.
fn matches(model: &Model, term: &str) -> Result<Vec<HostId>> {
    if term.starts_with('~') {
        return named(model, term);
    }
    if let Some(host) = model.find(term).filter(|_| !model.groups.contains_key(term)) {
        return Ok(vec![host]);
    }
    let Some((name, first, last)) = subscript(term) else { return named(model, term) };
    let hosts = named(model, name)?;
    let length = hosts.len() as i64;
    let (first, last) = if first < 0 { (length + first, length + first) } else { (first, last) };
    if !(0..length).contains(&first) && first == last {
        let has = text::count(hosts.len(), "host");
        return Err(Diagnostic::new(format!("no host matches `{term}`: `{name}` has {has}")));
    }
    let wanted = |(index, host)| (first..=last).contains(&index).then_some(host);
    Ok((0..).zip(hosts).filter_map(wanted).collect())
}

/// `web[2]`, `web[-1]`, `web[0:3]` or `web[1:]`, as a name and an inclusive range.
fn subscript(term: &str) -> Option<(&str, i64, i64)> {
    let (name, inside) = term.strip_suffix(']')?.rsplit_once('[')?;
    if let Ok(index) = inside.parse() {
        return Some((name, index, index));
    }
    let (first, last) = inside.split_once([':', '-'])?;
    let bound = |text: &str, open| match text {
        "" => Some(open),
        _ => text.parse::<u32>().ok().map(i64::from),
    };
    Some((name, bound(first, 0)?, bound(last, i64::MAX)?))
}

/// A name that is unknown is an error: a misspelt `!canary` must not let the canary in.
fn named(model: &Model, name: &str) -> Result<Vec<HostId>> {
    if name.is_empty() {
        return Err(Diagnostic::new("a term of the host pattern has no name"));
    }
    if let Some(pattern) = wildcard(name)? {
        return Ok(search(model, &pattern));
    }
    if let Some(group) = model.groups.get_index_of(name) {
        return Ok(model.members(group).to_vec());
    }
    model.find(name).map(|host| vec![host]).ok_or_else(|| {
        let known = model.groups.keys().chain(model.hosts.keys()).map(String::as_str);
        let message = format!("no host or group is named `{}`", text::shorten(name, 200));
        Diagnostic::new(message).suggest(name, known)
    })
}

fn search(model: &Model, pattern: &Regex) -> Vec<HostId> {
    let groups = (0..model.groups.len()).filter(|&group| pattern.is_match(model.group_name(group)));
    let hosts = model.host_ids().filter(|&host| pattern.is_match(model.host_name(host)));
    groups.flat_map(|group| model.members(group)).copied().chain(hosts).collect()
}

fn compile(expression: &str, term: &str) -> Result<Regex> {
    Regex::new(expression).map_err(|error| {
        let cause = error.to_string();
        let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Diagnostic::new(format!("`{}` is not a valid pattern: {cause}", text::shorten(term, 200)))
    })
}

fn glob_to_regex(glob: &str) -> String {
    let mut regex = String::from("^");
    let mut rest = glob;
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        match c {
            '*' => regex.push_str(".*"),
            '?' => regex.push('.'),
            '[' => {
                // A class that is never closed is left open, for `compile` to report.
                let (class, after) = rest.split_once(']').unwrap_or((rest, ""));
                let (open, members) = class.strip_prefix('!').map_or(("[", class), |m| ("[^", m));
                regex.push_str(open);
                regex.push_str(&regex::escape(members).replace("\\-", "-"));
                regex.push_str(if class.len() < rest.len() { "]" } else { "" });
                rest = after;
            }
            _ => regex.push_str(&regex::escape(c.encode_utf8(&mut [0; 4]))),
        }
    }
    regex + "$"
}
