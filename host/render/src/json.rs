//! Values as JSON that is safe for a terminal.

use std::fmt::Write;

use plan_core::{Diagnostic, Map, Value, text};
use serde::{Serialize, Serializer};

/// An object whose only key is one of these is no map.
const TAGS: [&str; 9] =
    ["hex", "secret", "concat", "encoded", "sha256", "tree", "withheld", "unavailable", LITERAL];
const LITERAL: &str = "literal";

/// Bytes that are not text become `{"hex": …}`, and a tagged value `{TAG: …}`. A map that would look
/// like either becomes `{"literal": MAP}`.
struct Json<'a> {
    value: &'a Value,
    /// This many levels of maps are the document's own, such as hosts by name, and never wrapped.
    own_levels: usize,
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        let inner = |value| Json { value, own_levels: self.own_levels.saturating_sub(1) };
        let looks_tagged =
            |map: &Map| map.len() == 1 && TAGS.iter().any(|tag| map.get(tag).is_some());
        match self.value {
            Value::Null => output.serialize_unit(),
            Value::Bool(value) => output.serialize_bool(*value),
            Value::Int(value) => output.serialize_i64(*value),
            Value::Float(value) => output.serialize_f64(*value),
            Value::Text(text) => output.serialize_str(text),
            Value::Bytes(bytes) => output.collect_map([("hex", hex::encode(bytes))]),
            Value::List(items) => output.collect_seq(items.iter().map(inner)),
            Value::Map(map) if self.own_levels == 0 && looks_tagged(map) => {
                output.collect_map([(LITERAL, Json { own_levels: 1, ..*self })])
            }
            Value::Map(map) => {
                output.collect_map(map.iter().map(|(key, value)| (key, inner(value))))
            }
            Value::Tagged(tag, value) => output.collect_map([(tag, inner(value))]),
        }
    }
}

/// For a step's arguments or options.
pub fn as_json<S: Serializer>(value: &Value, output: S) -> Result<S::Ok, S::Error> {
    Json { value, own_levels: 1 }.serialize(output)
}

/// A command's whole output, whose first `own_levels` are always maps or lists.
pub fn document(value: &Value, own_levels: usize) -> String {
    pretty(&Json { value, own_levels })
}

/// The `failures` of a command that has no steps.
pub fn failures(errors: &[(Diagnostic, &str)]) -> Value {
    let each = errors.iter();
    each.map(|(it, host)| Map::new().with("host", *host).with("message", it.to_string())).collect()
}

pub fn pretty(value: &impl Serialize) -> String {
    for_terminal(serde_json::to_string_pretty(value).expect("every key is text")) + "\n"
}

pub fn compact(value: &Value) -> String {
    one_line(&Json { value, own_levels: 0 })
}

pub fn one_line(value: &impl Serialize) -> String {
    for_terminal(serde_json::to_string(value).expect("every key is text"))
}

/// JSON escapes only the controls below a space. The others can occur only inside its strings.
fn for_terminal(json: String) -> String {
    let is_unsafe = |c: char| c > '~' && text::is_unsafe(c);
    if !json.contains(is_unsafe) {
        return json;
    }
    json.chars().fold(String::new(), |mut safe, c| {
        let _ = if is_unsafe(c) { write!(safe, "\\u{:04x}", c as u32) } else { safe.write_char(c) };
        safe
    })
}
