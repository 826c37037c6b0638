//! Filters and tests that take a regular expression.

use std::sync::Arc;

use fancy_regex::Regex;
use minijinja::{Error, Value};

use crate::jinja::call::{Call, Definition, Outcome};
use crate::jinja::secrets::known_text;
use crate::jinja::{bounded, invalid, print, python_regex, values};

pub const FILTERS: &[Definition] = &[
    ("regex_escape", "re_type", escape),
    ("regex_findall", "regex multiline ignorecase", find_all),
    ("regex_replace", "pattern replacement ignorecase multiline count mandatory_count", replace),
    ("regex_search", "regex * ignorecase multiline", search),
];
pub const TESTS: &[Definition] = &[
    ("match search", "pattern ignorecase multiline", |call| matches(call, call.name)),
    ("regex", "pattern ignorecase multiline match_type", |call| {
        matches(call, &call.word_or("match_type", "search")?)
    }),
];

type Captures<'a> = fancy_regex::Captures<'a, str>;

fn compile(call: &Call, pattern: &str) -> Result<Arc<Regex>, Error> {
    let flag = |name, text| if call.flag(name, false) { text } else { "" };
    python_regex(&[flag("ignorecase", "(?i)"), flag("multiline", "(?m)"), pattern].concat())
}

fn gave_up(error: fancy_regex::Error) -> Error {
    invalid(format!("a pattern takes too long to match: {error}"))
}

/// Unlike the library, Python finds an empty match right after another match.
fn all_matches<'a>(
    regex: &Regex,
    text: &'a str,
) -> impl Iterator<Item = Result<Captures<'a>, Error>> {
    let mut position = Some(0);
    std::iter::from_fn(move || {
        let start = position.take().filter(|it| *it <= text.len())?;
        let found = regex.captures_from_pos(text, start).map_err(gave_up).transpose()?;
        position = found.as_ref().ok().and_then(|it| it.get(0)).map(|whole| {
            let next = text[whole.end()..].chars().next().map_or(1, char::len_utf8);
            whole.end() + if whole.as_str().is_empty() { next } else { 0 }
        });
        Some(found)
    })
}

/// The new text, and how many matches were replaced.
pub fn substitute(
    regex: &Regex,
    text: &str,
    most: usize,
    replacement: &dyn Fn(&Captures) -> Result<String, Error>,
) -> Result<(String, usize), Error> {
    let (mut result, mut done, mut count) = (String::new(), 0, 0);
    for found in all_matches(regex, text).take(most) {
        let found = found?;
        let whole = found.get(0).map_or(done..done, |it| it.range());
        result.extend([text.get(done..whole.start).unwrap_or_default(), &replacement(&found)?]);
        bounded(result.len())?;
        (done, count) = (whole.end, count + 1);
    }
    Ok((result + &text[done..], count))
}

/// By its number or name. `None` if it took no part in the match.
fn group<'a>(regex: &Regex, found: &Captures<'a>, name: &str) -> Result<Option<&'a str>, Error> {
    let index = name.parse().ok().or_else(|| regex.capture_names().position(|it| it == Some(name)));
    let index = index.filter(|it| *it < regex.captures_len());
    let index = index.ok_or_else(|| invalid(format!("the pattern has no group `{name}`")))?;
    Ok(found.get(index).map(|it| it.as_str()))
}

/// The group that text after a backslash names, as `1` or `g<name>`, and what follows.
fn reference(text: &str) -> Option<(&str, &str)> {
    let digits = text.bytes().take(2).take_while(u8::is_ascii_digit).count();
    let numbered = (digits > 0 && !text.starts_with('0')).then(|| text.split_at(digits));
    numbered.or_else(|| text.strip_prefix("g<")?.split_once('>'))
}

fn expand(mut replacement: &str, regex: &Regex, found: &Captures) -> Result<String, Error> {
    let mut result = String::new();
    while let Some((before, after)) = replacement.split_once('\\') {
        let (text, rest) = match reference(after) {
            Some((name, rest)) => (group(regex, found, name)?.unwrap_or_default(), rest),
            None => match after.get(..1).and_then(|letter| r"0abfnrtv\".find(letter)) {
                Some(at) => (&"\0\x07\x08\x0c\n\r\t\x0b\\"[at..=at], &after[1..]),
                None => ("\\", after),
            },
        };
        result.extend([before, text]);
        bounded(result.len())?;
        replacement = rest;
    }
    Ok(result + replacement)
}

fn replace(call: &Call) -> Outcome {
    let (text, regex) = (call.text()?, compile(call, &call.word_or("pattern", "")?)?);
    let replacement = print::string(call.state, &call.get("replacement").unwrap_or("".into()))?;
    let most = Some(call.size("count", 0)?).filter(|it| *it > 0).unwrap_or(usize::MAX);
    let (text, count) = substitute(&regex, &text, most, &|it| expand(&replacement, &regex, it))?;
    match call.size("mandatory_count", 0)? {
        wanted if wanted > 0 && wanted != count => {
            Err(call.error(&format!("must match {wanted} times, but matches {count} times")))
        }
        _ => Ok(text.into()),
    }
}

fn search(call: &Call) -> Outcome {
    let (text, regex) = (call.text()?, compile(call, &call.required_word("regex")?)?);
    let Some(found) = regex.captures(text.as_str()).map_err(gave_up)? else { return Ok(().into()) };
    let wanted = |argument: &Value| {
        let argument = known_text(call.state, argument)?;
        let (name, _) = (argument.strip_prefix('\\').and_then(reference))
            .ok_or_else(|| call.error(r"takes groups written as `\1` or `\g<name>`"))?;
        group(&regex, &found, name).map(Value::from)
    };
    if call.rest().is_empty() {
        Ok(found[0].into())
    } else {
        call.rest().iter().map(wanted).collect()
    }
}

fn find_all(call: &Call) -> Outcome {
    let (text, regex) = (call.text()?, compile(call, &call.required_word("regex")?)?);
    let (mut all, mut size) = (Vec::new(), 0);
    for found in all_matches(&regex, &text) {
        let found = found?;
        let groups: Vec<&str> = found.iter().map(|it| it.map_or("", |it| it.as_str())).collect();
        size = bounded(size + groups.iter().map(|it| it.len()).sum::<usize>())?;
        values::bounded_count(all.len() * groups.len())?;
        all.push(match groups[..] {
            [only] | [_, only] => Value::from(only),
            _ => groups[1..].iter().copied().collect(),
        });
    }
    Ok(all.into())
}

fn escape(call: &Call) -> Outcome {
    let special = match &*call.word_or("re_type", "python")? {
        "python" => "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c",
        "posix_basic" => "[].^$*\\",
        _ => return Err(call.error("has the types `python` and `posix_basic`")),
    };
    let escaped = |c| special.contains(c).then_some('\\').into_iter().chain([c]);
    Ok(call.text()?.chars().flat_map(escaped).collect::<String>().into())
}

fn matches(call: &Call, kind: &str) -> Outcome {
    let (text, pattern) = (call.text()?, call.word_or("pattern", "")?);
    let pattern = match kind {
        "search" => pattern,
        "match" => format!(r"\A(?:{pattern})"),
        "fullmatch" => format!(r"\A(?:{pattern})\Z"),
        _ => return Err(call.error("has the types `search`, `match` and `fullmatch`")),
    };
    Ok(compile(call, &pattern)?.is_match(text.as_str()).map_err(gave_up)?.into())
}
