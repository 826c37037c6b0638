//! The `version` test.

use std::cmp::Ordering;

use minijinja::Error;

use crate::jinja::call::{Call, Definition, Outcome};
use crate::jinja::python_regex;

pub const TESTS: &[Definition] =
    &[("version version_compare", "version operator strict version_type", compare)];

const STRICT: &str = r"\A(\d+)\.(\d+)(?:\.(\d+))?(?:([ab])(\d+))?\Z";
const SEMANTIC: &str =
    r"\A(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)(?:-([0-9A-Za-z.-]+))?(?:\+[0-9A-Za-z.-]+)?\Z";
const PEP_440: &str = r"(?i)\Av?(?:(\d+)!)?(\d+(?:\.\d+)*)(?:[-_.]?(alpha|a|beta|b|preview|pre|c|rc)[-_.]?(\d*))?(?:-(\d+)|[-_.]?(?:post|rev|r)[-_.]?(\d*))?(?:[-_.]?dev[-_.]?(\d*))?(?:\+([a-z0-9._-]+))?\Z";

/// A version is a list of these, compared from the left.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Lowest,
    Number(u128),
    Word(String),
    Highest,
}

fn part(text: &str) -> Part {
    let number = text.parse().ok().filter(|_| !text.starts_with('+'));
    number.map_or_else(|| Part::Word(text.to_owned()), Part::Number)
}

/// What is left out is 0.
fn number(text: Option<&str>) -> Part {
    Part::Number(text.and_then(|it| it.parse().ok()).unwrap_or(0))
}

fn loose(text: &str) -> Vec<Part> {
    let class = |c: &char| (c.is_ascii_digit(), c.is_ascii_lowercase(), *c == '.');
    let chars: Vec<char> = text.chars().collect();
    let runs = chars.chunk_by(|a, b| class(a) == class(b)).filter(|run| run[0] != '.');
    runs.map(|run| part(&String::from_iter(run))).collect()
}

fn strict(groups: &[Option<&str>]) -> Vec<Part> {
    let stage = groups[4].map_or(Part::Highest, part);
    vec![number(groups[1]), number(groups[2]), number(groups[3]), stage, number(groups[5])]
}

fn semantic(groups: &[Option<&str>]) -> Vec<Part> {
    let stage = groups[4].map_or(vec![Part::Highest], |it| it.split('.').map(part).collect());
    groups[1..4].iter().copied().map(number).chain(stage).collect()
}

fn pep_440(groups: &[Option<&str>]) -> Vec<Part> {
    let mut parts = vec![number(groups[1])];
    parts.extend(groups[2].unwrap_or_default().split('.').map(part));
    while parts.len() > 1 && parts.pop_if(|last| *last == Part::Number(0)).is_some() {}
    let (post, development) = (groups[5].or(groups[6]), groups[7]);
    let stage = match groups[3].map(|it| it[..1].to_lowercase()).as_deref() {
        Some(letter @ ("a" | "b")) => part(letter),
        Some(_) => part("rc"),
        None if post.is_none() && development.is_some() => Part::Lowest,
        None => Part::Highest,
    };
    parts.extend([Part::Lowest, stage, number(groups[4])]);
    parts.push(post.map_or(Part::Lowest, |_| number(post)));
    parts.push(development.map_or(Part::Highest, |_| number(development)));
    parts.extend(groups[8].into_iter().flat_map(|local| local.split(['.', '_', '-'])).map(part));
    parts
}

fn parse(call: &Call, scheme: &str, text: &str) -> Result<Vec<Part>, Error> {
    type Read = fn(&[Option<&str>]) -> Vec<Part>;
    let (pattern, read): (_, Read) = match scheme {
        _ if text.is_empty() => return Err(call.error("needs versions that are not empty")),
        "loose" => return Ok(loose(text)),
        "strict" => (STRICT, strict),
        "semver" | "semantic" => (SEMANTIC, semantic),
        "pep440" => (PEP_440, pep_440),
        _ => return Err(call.error("has the types `loose`, `strict`, `semver` and `pep440`")),
    };
    let found = python_regex(pattern)?.captures(text).ok().flatten();
    let found =
        found.ok_or_else(|| call.error(&format!("got `{text}`, which is no {scheme} version")))?;
    Ok(read(&Vec::from_iter(found.iter().map(|group| group.map(|it| it.as_str())))))
}

fn compare(call: &Call) -> Outcome {
    if call.get("strict").is_some() && call.get("version_type").is_some() {
        return Err(call.error("takes `strict` or `version_type`, not both"));
    }
    let scheme =
        call.word_or("version_type", if call.flag("strict", false) { "strict" } else { "loose" })?;
    let texts = [call.text()?, call.required_word("version")?];
    let (ours, theirs) = (parse(call, &scheme, &texts[0])?, parse(call, &scheme, &texts[1])?);
    let first_difference = ours.iter().zip(&theirs).find(|(a, b)| a != b);
    if scheme == "loose"
        && first_difference
            .is_some_and(|(a, b)| matches!(a, Part::Word(_)) != matches!(b, Part::Word(_)))
    {
        return Err(call.error(&format!(
            "cannot compare `{}` with `{}`: a number meets a word",
            texts[0], texts[1]
        )));
    }
    let holds = match &*call.word_or("operator", "eq")? {
        "==" | "=" | "eq" => Ordering::is_eq,
        "!=" | "<>" | "ne" => Ordering::is_ne,
        "<" | "lt" => Ordering::is_lt,
        "<=" | "le" => Ordering::is_le,
        ">" | "gt" => Ordering::is_gt,
        ">=" | "ge" => Ordering::is_ge,
        other => return Err(call.error(&format!("has no operator `{other}`"))),
    };
    Ok(holds(ours.cmp(&theirs)).into())
}
