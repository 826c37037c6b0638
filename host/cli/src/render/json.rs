//! Values as JSON that is safe for a terminal.

use std::fmt::Write;

use plan_core::{Value, text};
use serde::{Serialize, Serializer};

/// Bytes that are not text become `{"hex": …}`, and a tagged value `{TAG: …}`.
pub struct Json<'a>(pub &'a Value);

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Null => output.serialize_unit(),
            Value::Bool(value) => output.serialize_bool(*value),
            Value::Int(value) => output.serialize_i64(*value),
            Value::Float(value) => output.serialize_f64(*value),
            Value::Text(text) => output.serialize_str(text),
            Value::Bytes(bytes) => output.collect_map([("hex", hex::encode(bytes))]),
            Value::List(items) => output.collect_seq(items.iter().map(Json)),
            Value::Map(map) => {
                output.collect_map(map.iter().map(|(key, value)| (key, Json(value))))
            }
            Value::Tagged(tag, inner) => output.collect_map([(tag, Json(inner))]),
        }
    }
}

pub fn as_json<S: Serializer>(value: &Value, output: S) -> Result<S::Ok, S::Error> {
    Json(value).serialize(output)
}

pub fn pretty(value: &impl Serialize) -> String {
    for_terminal(serde_json::to_string_pretty(value).expect("every key is text")) + "\n"
}

pub fn compact(value: &Value) -> String {
    one_line(&Json(value))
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
