//! YAML, read as PyYAML reads it, and written by a port of the libyaml that Ansible writes with.

use libyaml_safer::{Emitter, Encoding, Event, MappingStyle, ScalarStyle, SequenceStyle};
use minijinja::value::ValueKind;
use minijinja::{Error, ErrorKind, Value};

use crate::jinja::call::{Call, Definition, Outcome};
use crate::jinja::secrets::{has_marks, with_secrets_placed};
use crate::jinja::values::{is_list, is_map};
use crate::jinja::{
    Metered, Unavailable, bounded, invalid, print, python_regex, too_deep, too_large, yaml_scalar,
};
use crate::yaml::{self, Kind, Node, Reading};
use crate::{NESTING, Place};

pub const FILTERS: &[Definition] = &[
    ("from_yaml", "", |call| match call.input.kind() {
        ValueKind::String | ValueKind::Plain => read(call, &call.text()?),
        _ => Ok(call.input.clone()),
    }),
    ("from_yaml_all", "", read_all),
    (
        "to_yaml to_nice_yaml",
        "indent width sort_keys default_flow_style default_style explicit_start explicit_end",
        write,
    ),
];

/// What other readers take for a date or a time.
const TIMESTAMP: &str = r"\A\d{4}-(\d\d-\d\d|\d\d?-\d\d?([Tt]|[ \t]+)\d\d?:\d\d:\d\d(\.\d*)?([ \t]*(Z|[-+]\d\d?(:\d\d)?))?)\Z";

fn read(call: &Call, text: &str) -> Outcome {
    let document = yaml::parse(text, &Place::named(call.name), |_| false, &mut Vec::new());
    document
        .map_err(|error| invalid(error.message))?
        .map_or(Ok(().into()), |node| value(call, &node))
}

fn value(call: &Call, node: &Node) -> Outcome {
    match &node.kind {
        Kind::Scalar { typed, reading: Reading::Plain } => Ok(yaml_scalar(typed)),
        Kind::Scalar { reading: Reading::Vault, .. } => {
            Err(call.error("does not decrypt a `!vault`"))
        }
        Kind::Scalar { typed, .. } => Ok(typed.as_str().into()),
        Kind::List(items) => items.iter().map(|item| value(call, item)).collect(),
        Kind::Map(pairs) => {
            pairs.iter().map(|it| Ok((it.key.as_str(), value(call, &it.node)?))).collect()
        }
    }
}

fn read_all(call: &Call) -> Outcome {
    match call.input.kind() {
        ValueKind::None => return Ok(Vec::<Value>::new().into()),
        ValueKind::String | ValueKind::Plain => {}
        _ => return Ok(call.input.clone()),
    }
    // Such a line starts a document wherever it stands.
    let is_start =
        |line: &str| line.starts_with("---") && line.split_whitespace().next() == Some("---");
    let is_content =
        |line: &str| !line.trim().is_empty() && !line.trim_start().starts_with(['#', '%']);
    let mut documents = Vec::<String>::new();
    for line in call.text()?.split_inclusive('\n') {
        match documents.last_mut() {
            Some(document) if !is_start(line) => document.push_str(line),
            _ => documents.extend(is_content(line).then(|| line.to_owned())),
        }
    }
    documents.iter().map(|document| read(call, document)).collect()
}

fn write(call: &Call) -> Outcome {
    let is_nice = call.name == "to_nice_yaml";
    let flow =
        call.given("default_flow_style").unwrap_or(if is_nice { false.into() } else { ().into() });
    let style = match call.word("default_style")?.as_deref() {
        None | Some("") => ScalarStyle::Plain,
        Some("'") => ScalarStyle::SingleQuoted,
        Some("\"") => ScalarStyle::DoubleQuoted,
        Some("|") => ScalarStyle::Literal,
        Some(">") => ScalarStyle::Folded,
        Some(_) => return Err(call.error("has the styles `'`, `\"`, `|` and `>`")),
    };
    let mut document = Document {
        flow: (!flow.is_none()).then(|| flow.is_true()),
        style,
        sorts: call.flag("sort_keys", true),
        events: vec![
            Event::stream_start(Encoding::Utf8),
            Event::document_start(None, &[], !call.flag("explicit_start", false)),
        ],
        size: 0,
        has_marks: false,
    };
    document.add(call, call.input, 0)?;
    document
        .events
        .extend([Event::document_end(!call.flag("explicit_end", false)), Event::stream_end()]);

    let number = |name, default| {
        Ok::<_, Error>(call.integer(name)?.map_or(default, |it| it.try_into().unwrap_or(i32::MAX)))
    };
    let size = std::cell::Cell::new(0);
    let mut output = Metered {
        spend: &|more| bounded(size.get() + more).map(|it| size.set(it)),
        bytes: Vec::new(),
    };
    let mut emitter = Emitter::new();
    emitter.set_output(&mut output);
    emitter.set_unicode(true);
    emitter.set_indent(number("indent", if is_nice { 4 } else { 2 })?);
    // A mark must not be folded over two lines.
    emitter.set_width(if document.has_marks { -1 } else { number("width", 80)? });
    document
        .events
        .into_iter()
        .try_for_each(|event| emitter.emit(event))
        .map_err(|_| invalid(too_large()))?;
    drop(emitter);
    let mut text = String::new();
    for c in String::from_utf8_lossy(&output.bytes).chars() {
        if is_astral(c) { text += &format!("\\U{:08X}", c as u32) } else { text.push(c) }
    }
    with_secrets_placed(call.input, text).map(Value::from)
}

/// libyaml escapes these, such as emoji, and its port does not.
fn is_astral(c: char) -> bool {
    c > '\u{ffff}'
}

struct Document {
    /// Without one, only lists and maps that hold no others go in brackets.
    flow: Option<bool>,
    style: ScalarStyle,
    sorts: bool,
    events: Vec<Event>,
    size: usize,
    has_marks: bool,
}

impl Document {
    fn add(&mut self, call: &Call, value: &Value, depth: usize) -> Result<(), Error> {
        self.size = bounded(self.size + size_of::<Event>() + value.as_str().map_or(0, str::len))?;
        let members: Vec<Value> = match value {
            _ if depth > NESTING => return Err(too_deep()),
            list if is_list(list) => list.try_iter()?.collect(),
            map if is_map(map) => {
                let mut pairs = call.pairs_of(map)?;
                if self.sorts && pairs.windows(2).all(|it| it[0].0.kind() == it[1].0.kind()) {
                    pairs.sort_by(|(a, _), (b, _)| a.cmp(b));
                }
                pairs.into_iter().flat_map(<[Value; 2]>::from).collect()
            }
            scalar => return self.add_scalar(call, scalar),
        };
        let is_leaf = || {
            self.style == ScalarStyle::Plain && !members.iter().any(|it| is_list(it) || is_map(it))
        };
        self.events.push(match (is_map(value), self.flow.unwrap_or_else(is_leaf)) {
            (true, true) => Event::mapping_start(None, None, true, MappingStyle::Flow),
            (true, false) => Event::mapping_start(None, None, true, MappingStyle::Block),
            (false, true) => Event::sequence_start(None, None, true, SequenceStyle::Flow),
            (false, false) => Event::sequence_start(None, None, true, SequenceStyle::Block),
        });
        members.iter().try_for_each(|member| self.add(call, member, depth + 1))?;
        self.events.push(if is_map(value) { Event::mapping_end() } else { Event::sequence_end() });
        Ok(())
    }

    fn add_scalar(&mut self, call: &Call, value: &Value) -> Result<(), Error> {
        let text = print::string(call.state, value)?;
        if let Some(why) = Unavailable::leaked(text.as_bytes()) {
            return Err(invalid(why));
        }
        self.has_marks |= has_marks(&text);
        let is_secret = value.kind() == ValueKind::Plain && has_marks(&text);
        let (tag, text) = match value.kind() {
            ValueKind::Undefined => return Err(ErrorKind::UndefinedError.into()),
            ValueKind::None => ("null", "null".to_owned()),
            ValueKind::Bool => ("bool", text.to_lowercase()),
            ValueKind::Number if value.is_integer() => ("int", text),
            ValueKind::Number if text.contains('.') => ("float", text),
            ValueKind::Number => {
                ("float", text.replace('e', ".0e").replace("inf", ".inf").replace("nan", ".nan"))
            }
            _ => ("str", text),
        };
        let is_text = tag == "str";
        let reads_back = !is_text || reads_as_text(&text)?;
        let style = if is_secret || text.contains(is_astral) {
            ScalarStyle::DoubleQuoted
        } else {
            self.style
        };
        let tag = format!("tag:yaml.org,2002:{tag}");
        self.events.push(Event::scalar(None, Some(&tag), &text, reads_back, is_text, style));
        Ok(())
    }
}

fn reads_as_text(text: &str) -> Result<bool, Error> {
    let is_date = text.starts_with(|c: char| c.is_ascii_digit())
        && python_regex(TIMESTAMP)?.is_match(text).unwrap_or(true);
    Ok(!is_date && !matches!(text, "<<" | "=") && yaml_scalar(text).as_str().is_some())
}
