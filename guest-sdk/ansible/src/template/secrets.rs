//! Secrets in text. The interpreter never has a value, only a mark that stands for it.
//!
//! A mark passes through whatever joins text, and becomes a reference on its way to `plan`. What would
//! look into one is worked out by `plan`, or else is an error.

use std::cell::RefCell;

use minijinja::value::{Value, ValueKind};
use minijinja::{Error, State};
use plan_sdk::Value as Wire;

use super::trouble;
use crate::project::SETTINGS;
use crate::stop::{Result, Stop};
use crate::vars::{self, OWN_NAME, raw};

const OPEN: char = '\u{1}';
const CLOSE: char = '\u{2}';
const SERIALISING: [&str; 5] = ["to_json", "to_nice_json", "tojson", "to_yaml", "to_nice_yaml"];

thread_local!(static REFERENCES: RefCell<Vec<Wire>> = RefCell::default());

fn tagged(tag: &str, inner: impl Into<Wire>) -> Wire {
    Wire::Tagged(tag.to_owned(), Box::new(inner.into()))
}

fn number(reference: Wire) -> usize {
    REFERENCES.with_borrow_mut(|all| {
        all.iter().position(|it| *it == reference).unwrap_or_else(|| {
            all.push(reference);
            all.len() - 1
        })
    })
}

fn mark(reference: Wire) -> String {
    format!("{OPEN}{}:{}{CLOSE}", SETTINGS.secret_key, number(reference))
}

pub fn named(name: &str) -> Value {
    mark(tagged("secret", name)).into()
}

pub fn is_in(text: &str) -> bool {
    text.contains(&SETTINGS.secret_key)
}

pub fn is(value: &Value) -> bool {
    value.as_str().is_some_and(is_in)
}

fn misused(what: &str) -> Stop {
    Stop::invalid(format!("{what} would look into a secret, whose value no playbook sees"))
        .hint("pass it on as it is, or keep the value outside the vault")
}

pub fn refuse<'a>(values: impl IntoIterator<Item = &'a Value>, what: &str) -> Result<(), Error> {
    if values.into_iter().any(is) { Err(trouble::raise(misused(what))) } else { Ok(()) }
}

/// Text and references in turn. An error if a filter has damaged a mark.
fn parts(text: &str) -> Result<Vec<Wire>> {
    let (start, damaged) = (format!("{OPEN}{}:", SETTINGS.secret_key), || misused("a filter"));
    let mut parts = Vec::new();
    for (index, mut piece) in text.split(&start).enumerate() {
        if index > 0 {
            let (number, rest) = piece.split_once(CLOSE).ok_or_else(damaged)?;
            let reference =
                REFERENCES.with_borrow(|all| all.get(number.parse::<usize>().ok()?).cloned());
            parts.push(reference.ok_or_else(damaged)?);
            piece = rest;
        }
        if is_in(piece) {
            return Err(damaged());
        }
        parts.extend((!piece.is_empty()).then(|| piece.into()));
    }
    Ok(parts)
}

fn reference(text: &str) -> Result<Wire> {
    parts(text).map(|parts| {
        <[Wire; 1]>::try_from(parts).map_or_else(|parts| tagged("concat", parts), |[only]| only)
    })
}

/// With references in the place of all marks.
pub fn refer(wire: Wire) -> Result<Wire> {
    Ok(match wire {
        Wire::Text(text) if is_in(&text) => reference(&text)?,
        Wire::List(items) => Wire::List(items.into_iter().map(refer).collect::<Result<_>>()?),
        Wire::Map(entries) if entries.iter().any(|(key, _)| is_in(key)) => {
            return Err(misused("a key"));
        }
        Wire::Map(entries) => Wire::Map(
            entries.into_iter().map(|(key, it)| Ok((key, refer(it)?))).collect::<Result<_>>()?,
        ),
        other => other,
    })
}

pub fn is_within(wire: &Wire) -> bool {
    match wire {
        Wire::Text(text) => is_in(text),
        Wire::List(items) => items.iter().any(is_within),
        Wire::Map(entries) => entries.iter().any(|(_, it)| is_within(it)),
        _ => false,
    }
}

/// For a message or a name.
pub fn hide(text: &str) -> String {
    let mut pieces = text.split(&SETTINGS.secret_key);
    let mut hidden = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let [open, close] = [["\u{1}", r"\x01", r"\u0001"], ["\u{2}", r"\x02", r"\u0002"]];
        hidden.truncate(
            open.iter().find_map(|it| hidden.strip_suffix(it)).map_or(hidden.len(), str::len),
        );
        let rest = piece.trim_start_matches(|c: char| c == ':' || c.is_ascii_digit());
        hidden.extend([
            "[secret]",
            close.iter().find_map(|it| rest.strip_prefix(it)).unwrap_or(rest),
        ]);
    }
    hidden
}

/// No secret is empty, and each is text. More is not known.
fn may_be_equal(left: &Value, right: &Value) -> bool {
    match (left.as_str(), right.as_str()) {
        (Some(a), Some(b)) => a == b || (is_in(a) || is_in(b)) && !a.is_empty() && !b.is_empty(),
        _ if left.len() != right.len() => false,
        _ if vars::is_list(left) && vars::is_list(right) => {
            vars::items(left).zip(vars::items(right)).all(|(a, b)| may_be_equal(&a, &b))
        }
        _ if vars::is_map(left) && vars::is_map(right) => vars::entries(left)
            .all(|(key, a)| right.get_attr(&key).is_ok_and(|b| may_be_equal(&a, &b))),
        _ => left == right,
    }
}

pub fn are_equal(left: &Value, right: &Value) -> Result<bool, Error> {
    match left == right {
        false if may_be_equal(left, right) && (is_inside(left) || is_inside(right)) => {
            Err(trouble::raise(misused("this comparison")))
        }
        known => Ok(known),
    }
}

fn any_is_used() -> bool {
    REFERENCES.with_borrow(|all| !all.is_empty())
}

/// As [`refuse`], for what compares the items of lists and maps.
pub fn refuse_inside<'a>(
    values: impl IntoIterator<Item = &'a Value>,
    what: &str,
) -> Result<(), Error> {
    if values.into_iter().any(|it| any_is_used() && is_inside(it)) {
        return Err(trouble::raise(misused(what)));
    }
    Ok(())
}

/// Marks have an order and an identity of their own, which are not those of their secrets.
pub fn refuse_comparing(name: &str, value: &Value, arguments: &[Value]) -> Result<(), Error> {
    let named = |key| {
        let mut all = arguments.iter().filter(|it| it.is_kwargs());
        all.find_map(|it| it.get_attr(key).ok().filter(|it| !it.is_undefined()))
    };
    let keys = || {
        let first = arguments.first().filter(|_| name == "groupby").cloned();
        let Some(paths) = named("attribute").or(first).map(|it| it.to_string()) else {
            return Vec::from_iter(vars::items(value));
        };
        let follow = |item: &Value, path: &str| {
            path.trim().split('.').try_fold(item.clone(), |it, key| it.get_attr(key).ok())
        };
        let of_item = |it| Vec::from_iter(paths.split(',').filter_map(|path| follow(&it, path)));
        vars::items(value).flat_map(of_item).collect()
    };
    let keys = match name {
        _ if !vars::is_list(value) || !any_is_used() => return Ok(()),
        "groupby" | "max" | "min" | "sort" if value.len() != Some(1) => {
            return refuse_inside(&keys(), &format!("the filter `{name}`"));
        }
        "unique" => keys(),
        "difference" | "intersect" | "symmetric_difference" | "union" => {
            keys().into_iter().chain(arguments.iter().take(1).flat_map(vars::items)).collect()
        }
        _ => return Ok(()),
    };
    let mut pairs =
        keys.iter().filter(|it| is_inside(it)).flat_map(|a| keys.iter().map(move |b| (a, b)));
    pairs.try_for_each(|(a, b)| are_equal(a, b).map(drop))
}

fn is_inside(value: &Value) -> bool {
    match value.kind() {
        ValueKind::Map => vars::entries(value).any(|(_, it)| is_inside(&it)),
        ValueKind::Seq | ValueKind::Iterable => vars::items(value).any(|it| is_inside(&it)),
        _ => is(value),
    }
}

/// Whether [`filter`] must take the place of that filter.
pub fn concern(value: &Value, name: &str) -> bool {
    is(value) && name != "string"
        || SERIALISING.contains(&name) && any_is_used() && is_inside(value)
}

/// Gives a mark for what `plan` will make of the secret.
pub fn filter(
    state: &State,
    value: &Value,
    name: &str,
    arguments: &[Value],
) -> Result<Value, Error> {
    let Some(text) = value.as_str() else { return serialise(state, value, name, arguments) };
    let encoding = match name {
        "quote" => "shell",
        "b64encode" => "base64",
        "urlencode" => "url",
        "type_debug" => return Ok("str".into()),
        _ if SERIALISING[..3].contains(&name) => "json",
        _ => "",
    };
    match reference(text).map_err(trouble::raise)? {
        Wire::Tagged(tag, inner)
            if tag == "secret" && plan_data::yaml::vault::DERIVING.contains(&name) =>
        {
            let (named, positional): (Vec<Value>, Vec<Value>) =
                arguments.iter().cloned().partition(Value::is_kwargs);
            let host = (name == "password_hash").then_some(&**OWN_NAME);
            let call = serde_json::to_string(&(
                name,
                positional,
                vars::map(named.iter().flat_map(vars::entries)),
                host,
            ));
            let call =
                call.map_err(|_| trouble::raise(misused(&format!("the filter `{name}`"))))?;
            Ok(self::named(&format!("{}\t{call}", crate::engine::text_of(&inner))))
        }
        whole if !encoding.is_empty() => {
            Ok(mark(tagged("encoded", vec![encoding.into(), whole])).into())
        }
        _ => Err(trouble::raise(misused(&format!("the filter `{name}`")))),
    }
}

/// Each text with a secret goes through as a plain word, which then becomes its JSON. YAML reads that too.
fn serialise(
    state: &State,
    value: &Value,
    name: &str,
    arguments: &[Value],
) -> Result<Value, Error> {
    fn with_words(value: &Value, words: &mut Vec<(String, String)>) -> Result<Value> {
        Ok(match value.as_str() {
            Some(text) if is_in(text) => {
                let word = format!("s{}x{}x", SETTINGS.secret_key, words.len());
                words.push((
                    word.clone(),
                    mark(tagged("encoded", vec!["json".into(), reference(text)?])),
                ));
                word.into()
            }
            _ if vars::is_map(value) => vars::map(
                vars::entries(value)
                    .map(|(key, it)| Ok((key, with_words(&it, words)?)))
                    .collect::<Result<Vec<_>>>()?,
            ),
            _ if vars::is_list(value) => {
                vars::items(value).map(|it| with_words(&it, words)).collect::<Result<_>>()?
            }
            _ => value.clone(),
        })
    }
    let mut words = Vec::new();
    let value =
        raw::settle(value).and_then(|it| with_words(&it, &mut words)).map_err(trouble::raise)?;
    let text = state.apply_filter(name, &[&[value], arguments].concat())?.to_string();
    Ok(words
        .iter()
        .fold(text, |text, (word, mark)| {
            text.replace(&format!("\"{word}\""), mark).replace(word, mark)
        })
        .into())
}
