//! Filters that cut, join, pad and change text.

use minijinja::{Error, Value};

use crate::jinja::call::{Call, Definition, Outcome};
use crate::jinja::{bounded, percent, print, values};

pub const FILTERS: &[Definition] = &[
    ("capitalize", "", |call| Ok(capitalize_after(&call.any_text()?, |_| false).into())),
    ("center", "width", pad),
    ("format", "* **", format),
    ("indent", "width first blank", indent),
    ("join", "d attribute", join),
    ("lower", "", |call| Ok(call.any_text()?.to_lowercase().into())),
    // A template may apply it to a block that holds a secret, whose value stays as it is.
    ("replace", "old new count", |call| replace_in(call, &call.any_text()?)),
    ("split", "sep maxsplit", split),
    ("string", "", |call| Ok(call.any_text()?.into())),
    ("title", "", |call| {
        Ok(capitalize_after(&call.text()?, |c| c.is_whitespace() || "-({[<".contains(c)).into())
    }),
    ("trim", "chars", trim),
    ("upper", "", |call| Ok(call.any_text()?.to_uppercase().into())),
];

pub const REPLACE_KNOWN: Definition =
    ("replace", "old new count", |call| replace_in(call, &call.text()?));

pub fn repeat(text: &str, times: usize) -> Result<String, Error> {
    bounded(text.len().saturating_mul(times)).map(|_| text.repeat(times))
}

pub fn capitalize_after(text: &str, ends_word: fn(char) -> bool) -> String {
    let capitalize = |word: &str| {
        let (first, rest) = word.split_at(word.ceil_char_boundary(1));
        first.to_uppercase() + &rest.to_lowercase()
    };
    text.split_inclusive(ends_word).map(capitalize).collect()
}

/// `center`, `ljust` and `rjust`.
pub fn pad(call: &Call) -> Outcome {
    let (text, width, fill) =
        (call.text()?, call.size("width", 80)?, call.word_or("fillchar", " ")?);
    if fill.chars().count() != 1 {
        return Err(call.error("fills with one character"));
    }
    let room = width.saturating_sub(text.chars().count());
    let left = match call.name {
        "ljust" => 0,
        "rjust" => room,
        // An odd blank goes to the left if the width is odd too.
        _ => room / 2 + (room & width & 1),
    };
    Ok([repeat(&fill, left)?, text, repeat(&fill, room - left)?].concat().into())
}

fn format(call: &Call) -> Outcome {
    let named: Value = call.named().collect();
    let values = match call.rest() {
        _ if !named.is_true() => call.rest(),
        [] => std::slice::from_ref(&named),
        _ => return Err(call.error("takes values by position or by name, not both")),
    };
    percent::fill(call.state, &call.any_text()?, values).map(Value::from)
}

fn indent(call: &Call) -> Outcome {
    let margin = match call.get("width") {
        Some(width) if width.as_str().is_some() => width.to_string(),
        _ => repeat(" ", call.size("width", 4)?)?,
    };
    let (first, blank) = (call.flag("first", false), call.flag("blank", false));
    let mut result = String::new();
    for (index, line) in (call.any_text()? + "\n").lines().enumerate() {
        let is_indented = if index == 0 { first } else { blank || !line.is_empty() };
        result.extend([
            if index == 0 { "" } else { "\n" },
            if is_indented { &margin } else { "" },
            line,
        ]);
        bounded(result.len())?;
    }
    Ok(result.into())
}

fn join(call: &Call) -> Outcome {
    let separator = call.get("d").map(|it| print::string(call.state, &it)).transpose()?;
    let mut items = call.items()?;
    if let Some(path) = call.get("attribute") {
        items = items.iter().map(|item| values::attribute(item, &path)).collect();
    }
    joined(call, &items, &separator.unwrap_or_default())
}

/// The engine's own would pass over an undefined item, such as a host's missing address.
pub fn joined(call: &Call, items: &[Value], separator: &str) -> Outcome {
    let mut text = String::new();
    for (index, item) in items.iter().enumerate() {
        text.push_str(if index == 0 { "" } else { separator });
        print::write(&mut text, call.state, item)?;
        bounded(text.len())?;
    }
    Ok(text.into())
}

fn replace_in(call: &Call, text: &str) -> Outcome {
    let new = print::string(call.state, &call.required("new")?)?;
    replaced(text, &call.required_word("old")?, &new, call.limit("count")?).map(Value::from)
}

pub fn replaced(text: &str, old: &str, new: &str, most: usize) -> Result<String, Error> {
    bounded(text.matches(old).take(most).count().saturating_mul(new.len()))?;
    Ok(text.replacen(old, new, most))
}

/// Also `rsplit`.
pub fn split(call: &Call) -> Outcome {
    let (text, most) = (call.text()?, call.limit("maxsplit")?.saturating_add(1));
    let is_backwards = call.name == "rsplit";
    let mut parts = match call.word("sep")?.as_deref() {
        Some("") => return Err(call.error("needs a separator that is not empty")),
        Some(separator) if is_backwards => text.rsplitn(most, separator).collect(),
        Some(separator) => text.splitn(most, separator).collect(),
        None => words(&text, most, is_backwards),
    };
    if is_backwards {
        parts.reverse();
    }
    Ok(parts.into_iter().collect())
}

fn words(mut rest: &str, most: usize, is_backwards: bool) -> Vec<&str> {
    let mut words = Vec::new();
    loop {
        rest = if is_backwards { rest.trim_end() } else { rest.trim_start() };
        let cut = match is_backwards {
            true => rest.rsplit_once(char::is_whitespace).map(|(rest, word)| (word, rest)),
            false => rest.split_once(char::is_whitespace),
        };
        let Some((word, others)) = cut.filter(|_| words.len() + 1 < most) else {
            words.extend(Some(rest).filter(|it| !it.is_empty()));
            return words;
        };
        words.push(word);
        rest = others;
    }
}

fn trim(call: &Call) -> Outcome {
    Ok(match call.word("chars")? {
        Some(chars) => call.text()?.trim_matches(|c| chars.contains(c)).into(),
        None => call.any_text()?.trim().into(),
    })
}
