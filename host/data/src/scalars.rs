//! What a piece of text stands for: a number, a boolean, references, or a value that cannot be had.

use plan_core::Value;

/// Tags a value that cannot be had, such as one in a vault. Inside is text that says why and where.
pub const UNAVAILABLE: &str = "unavailable";

/// Tags text that holds references. They are resolved before a guest sees it.
const TEMPLATE: &str = "template";

/// Text in which `{{ references }}` count.
pub fn text_or_template(text: String) -> Value {
    if text.contains("{{") || text.contains("{%") {
        Value::tagged(TEMPLATE, text)
    } else {
        Value::Text(text)
    }
}

pub fn as_template(value: &Value) -> Option<&str> {
    tagged_text(value, TEMPLATE)
}

pub fn has_template(value: &Value) -> bool {
    any_leaf(value, &|leaf| as_template(leaf).is_some())
}

pub fn unavailable(message: String) -> Value {
    Value::tagged(UNAVAILABLE, message)
}

/// Why this value cannot be had, if it cannot.
pub fn as_unavailable(value: &Value) -> Option<&str> {
    tagged_text(value, UNAVAILABLE)
}

fn tagged_text<'a>(value: &'a Value, wanted: &str) -> Option<&'a str> {
    match value {
        Value::Tagged(tag, inner) if tag == wanted => inner.as_text(),
        _ => None,
    }
}

/// Whether the test holds for anything in the tree that is not a list or a map.
pub fn any_leaf(value: &Value, test: &impl Fn(&Value) -> bool) -> bool {
    match value {
        Value::List(items) => items.iter().any(|item| any_leaf(item, test)),
        Value::Map(map) => map.iter().any(|(_, item)| any_leaf(item, test)),
        leaf => test(leaf),
    }
}

/// Only a number that prints back as typed is one: `1.10`, `007` and `0644` are not.
pub fn number(text: &str) -> Option<Value> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || c == '-') {
        return None;
    }
    if let Ok(integer) = text.parse::<i64>() {
        return (integer.to_string() == text).then_some(Value::Int(integer));
    }
    let float = text.parse::<f64>().ok().filter(|_| text.contains('.') && !text.contains('e'))?;
    (format!("{float:?}") == text).then_some(Value::Float(float))
}

/// Text or a number, as it was typed.
pub fn as_typed(value: &Value) -> Option<String> {
    match value {
        Value::Text(text) => Some(text.clone()),
        Value::Int(integer) => Some(integer.to_string()),
        Value::Float(float) => Some(format!("{float:?}")),
        _ => None,
    }
}

/// The words that Ansible takes for a boolean option.
pub fn truth(word: &str) -> Option<bool> {
    match word.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "y" | "t" | "1" => Some(true),
        "false" | "no" | "off" | "n" | "f" | "0" => Some(false),
        _ => None,
    }
}
