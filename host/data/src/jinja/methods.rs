//! Python's methods of text, lists and maps, where `pycompat` lacks them or does otherwise.

use minijinja::value::ValueKind;
use minijinja::{Error, State, Value};
use minijinja_contrib::pycompat;

use super::call::{self, Call, Definition, Outcome};
use super::filters::{encodings, text};
use super::secrets::known;

const OF_TEXT: &[Definition] = &[
    ("center ljust rjust", "width fillchar", text::pad),
    ("count", "sub", |call| Ok(call.text()?.matches(&call.required_word("sub")?).count().into())),
    ("encode", "encoding", |call| encodings::encode(call).map(Value::from_bytes)),
    ("find index rfind rindex", "sub", find),
    ("isalnum isalpha isdecimal isdigit islower isnumeric isspace isupper", "", classify),
    ("join", "iterable", |call| {
        let items = call.items_of(&call.required("iterable")?)?;
        text::joined(call, &items, &call.any_text()?)
    }),
    ("partition rpartition", "sep", partition),
    ("removeprefix", "prefix", |call| {
        let text = call.text()?;
        Ok(text.strip_prefix(&call.required_word("prefix")?).unwrap_or(&text).into())
    }),
    ("removesuffix", "suffix", |call| {
        let text = call.text()?;
        Ok(text.strip_suffix(&call.required_word("suffix")?).unwrap_or(&text).into())
    }),
    text::REPLACE_KNOWN,
    ("split rsplit", "sep maxsplit", text::split),
    ("title", "", |call| Ok(text::capitalize_after(&call.text()?, |c| !c.is_alphabetic()).into())),
    ("zfill", "width", zfill),
];
/// Values cannot change, so each is its own copy.
const COPY: Definition = ("copy", "", |call| Ok(call.input.clone()));
const OF_LISTS: &[Definition] = &[COPY, ("index", "value", index)];
const OF_BYTES: &[Definition] = &[("decode", "encoding", |call| {
    encodings::decode(call, call.input.as_bytes().unwrap_or_default())
})];

/// The engine's callback for a method that it does not know.
pub fn python_method(
    state: &State,
    value: &Value,
    name: &str,
    args: &[Value],
) -> Result<Value, Error> {
    let methods = match value.kind() {
        ValueKind::String => OF_TEXT,
        ValueKind::Seq | ValueKind::Iterable => OF_LISTS,
        ValueKind::Map => &[COPY],
        ValueKind::Bytes => OF_BYTES,
        _ => &[],
    };
    if let Some(method) = methods.iter().find(|(names, ..)| names.split(' ').any(|it| it == name)) {
        return call::run(method, name, state, value, args);
    }
    if matches!(name, "count" | "endswith" | "splitlines" | "startswith") {
        [value].into_iter().chain(args).try_for_each(|it| known(state, it).map(drop))?;
    }
    pycompat::unknown_method_callback(state, value, name, args)
}

fn find(call: &Call) -> Outcome {
    let (text, sought) = (call.text()?, call.required_word("sub")?);
    match if call.name.starts_with('r') { text.rfind(&sought) } else { text.find(&sought) } {
        Some(at) => Ok(text[..at].chars().count().into()),
        None if call.name.ends_with("find") => Ok((-1).into()),
        None => Err(call.error("did not find the text")),
    }
}

fn index(call: &Call) -> Outcome {
    let sought = call.known(&call.required("value")?)?;
    let at = call.known(call.input)?.try_iter()?.position(|item| item == sought);
    at.map(Value::from).ok_or_else(|| call.error("did not find the value"))
}

fn classify(call: &Call) -> Outcome {
    let text = call.text()?;
    let all = |test: fn(char) -> bool| !text.is_empty() && text.chars().all(test);
    Ok(Value::from(match call.name {
        "isalnum" => all(char::is_alphanumeric),
        "isalpha" => all(char::is_alphabetic),
        "islower" => text.contains(char::is_lowercase) && !text.contains(char::is_uppercase),
        "isupper" => text.contains(char::is_uppercase) && !text.contains(char::is_lowercase),
        "isspace" => all(char::is_whitespace),
        _ => all(char::is_numeric),
    }))
}

fn partition(call: &Call) -> Outcome {
    let (text, separator) = (call.text()?, call.required_word("sep")?);
    let around = |(before, after)| [before, separator.as_str(), after];
    let parts = match call.name {
        _ if separator.is_empty() => return Err(call.error("needs a separator")),
        "partition" => text.split_once(&separator).map_or([&text, "", ""], around),
        _ => text.rsplit_once(&separator).map_or(["", "", &text], around),
    };
    Ok(parts.into_iter().collect())
}

fn zfill(call: &Call) -> Outcome {
    let text = call.text()?;
    let (sign, digits) = text.split_at(usize::from(text.starts_with(['-', '+'])));
    let zeros = text::repeat("0", call.size("width", 0)?.saturating_sub(text.chars().count()))?;
    Ok([sign, &zeros, digits].concat().into())
}
