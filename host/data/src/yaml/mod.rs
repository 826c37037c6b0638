//! Parses YAML, and so JSON, into a tree that knows its positions.

mod repeats;
pub mod vault;

use std::mem::replace;
use std::rc::Rc;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, Tag};
use indexmap::IndexMap;
use plan_core::{Diagnostic, Result, Value};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{NESTING, Place, blanks, scalars};

/// Values that all the aliases of a file stand for together.
const ALIASED_VALUES: usize = 5_000_000;

/// An alias shares its anchor's node, so nothing is copied before its size is known.
pub struct Node {
    pub kind: Kind,
    pub place: Place,
    pub anchored: bool,
    /// How many values it stands for. Long text counts as several.
    size: usize,
    height: usize,
}

pub enum Kind {
    /// Names and keys use the text as typed, so `no` and `010` can be hosts.
    Scalar {
        typed: String,
        reading: Reading,
    },
    List(Vec<Rc<Node>>),
    Map(Vec<Pair>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    /// Unquoted: it may be a number, a boolean or null.
    Plain,
    Text,
    /// `!unsafe`: text in which braces mean nothing.
    Verbatim,
    Vault,
}

/// A key of a map, with its value.
#[derive(Clone)]
pub struct Pair {
    pub key: String,
    pub place: Place,
    pub node: Rc<Node>,
    /// What the same map gave this key before.
    pub earlier: Vec<(Place, Rc<Node>)>,
}

impl Pair {
    /// Those of its list, or else its one value.
    pub fn items(&self) -> &[Rc<Node>] {
        one_or_many(&self.node)
    }

    /// Each value that the map gives this key, the one that counts last.
    pub fn all_values(&self) -> impl Iterator<Item = &Node> {
        self.earlier.iter().map(|(_, node)| &**node).chain([&*self.node])
    }
}

fn one_or_many(node: &Rc<Node>) -> &[Rc<Node>] {
    match &node.kind {
        Kind::List(items) => items,
        _ => std::slice::from_ref(node),
    }
}

impl Node {
    pub fn is_null(&self) -> bool {
        matches!(&self.kind, Kind::Scalar { typed, reading: Reading::Plain } if is_null(typed))
    }

    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Scalar { typed, .. } => Some(typed),
            _ => None,
        }
    }

    /// A map's entries. Null counts as an empty map.
    pub fn entries(&self) -> Option<&[Pair]> {
        match &self.kind {
            Kind::Map(entries) => Some(entries),
            _ => self.is_null().then_some(&[]),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &*entry.node)
    }

    pub fn entry(&self, key: &str) -> Option<&Pair> {
        self.entries()?.iter().find(|entry| entry.key == key)
    }

    /// The value of the variable `name`.
    pub fn value(&self, name: &str) -> Value {
        self.value_with(&|node| {
            let message = format!("`{name}` ({}) is encrypted with Ansible Vault", node.place);
            scalars::unavailable(message + ", and this run has no password for it")
        })
    }

    /// `encrypted` gives what stands for a value of Ansible Vault.
    pub fn value_with(&self, encrypted: &dyn Fn(&Node) -> Value) -> Value {
        let inner = |node: &Node| node.value_with(encrypted);
        match &self.kind {
            Kind::Scalar { typed, reading } => match reading {
                Reading::Plain => plain_value(typed),
                Reading::Text => scalars::text_or_template(typed.clone()),
                Reading::Verbatim => Value::Text(typed.clone()),
                Reading::Vault => encrypted(self),
            },
            Kind::List(items) => items.iter().map(|item| inner(item)).collect(),
            Kind::Map(entries) => match &entries[..] {
                // JSON has no tags, so Ansible writes these maps in their place.
                [only] if only.key == "__ansible_vault" => encrypted(&only.node),
                [only] if only.key == "__ansible_unsafe" => only.node.text().into(),
                _ => Value::Map(entries.iter().map(|e| (&*e.key, inner(&e.node))).collect()),
            },
        }
    }
}

fn is_null(typed: &str) -> bool {
    matches!(typed, "" | "~" | "null" | "Null" | "NULL")
}

/// Ansible reads YAML 1.1, in which `yes` and `off` are booleans.
fn plain_value(typed: &str) -> Value {
    match typed {
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => true.into(),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => false.into(),
        _ if is_null(typed) => Value::Null,
        _ => scalars::number(typed).unwrap_or_else(|| scalars::text_or_template(typed.to_owned())),
    }
}

/// The file's one document, or `None` if it holds nothing. No error quotes what follows a key
/// for which `is_password` holds.
pub fn parse(
    text: &str,
    source: &Place,
    is_password: fn(&str) -> bool,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Option<Rc<Node>>> {
    let mut tree = Tree { is_password: Some(is_password), ..Tree::default() };
    for event in Parser::new_from_str(text) {
        let (event, span) =
            event.map_err(|error| blanks::blame(syntax_error(&error, source), text))?;
        tree.take(event, source.position(span.start.line(), span.start.col() + 1))?;
    }
    warnings.append(&mut tree.warnings);
    Ok(tree.document)
}

fn syntax_error(error: &ScanError, source: &Place) -> Diagnostic {
    // The parser's own words would quote the character, which may be part of a password.
    let cause = match error.kind() {
        ErrorKind::UnexpectedCharacter { character } if is_unprintable(*character) => {
            let code = *character as u32;
            format!(
                "the control character U+{code:04X} must be written `\\u{code:04x}`, in double quotes"
            )
        }
        ErrorKind::UnexpectedCharacter { .. } => {
            "this character can start a name or value only inside quotes".to_owned()
        }
        _ => error.info(),
    };
    let place = source.position(error.marker().line(), error.marker().col() + 1);
    place.diagnostic(format!("invalid YAML or JSON: {cause}"))
}

fn is_unprintable(c: char) -> bool {
    c.is_control() && !c.is_whitespace() || matches!(c, '\u{fffe}' | '\u{ffff}')
}

#[derive(Default)]
struct Tree {
    is_password: Option<fn(&str) -> bool>,
    open: Vec<Open>,
    anchors: FxHashMap<usize, Rc<Node>>,
    aliased: usize,
    document: Option<Rc<Node>>,
    warnings: Vec<Diagnostic>,
}

/// A list or map whose end is still to come. A map's keys and values alternate.
struct Open {
    items: Vec<Rc<Node>>,
    place: Place,
    anchor: usize,
    verbatim: bool,
}

impl Tree {
    fn take(&mut self, event: Event, place: Place) -> Result<()> {
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_plain = matches!(style, ScalarStyle::Plain { .. });
                let reading = self.reading(tag.as_deref(), is_plain, &place)?;
                if reading == Reading::Plain && blanks::is_misplaced(&value) {
                    let warning =
                        place.diagnostic("a no-break space here is read as part of the text");
                    self.warnings.push(warning.hint("type a space, or put the text in quotes"));
                }
                let size = 1 + value.len() / 64;
                let kind = Kind::Scalar { typed: value.into_owned(), reading };
                self.add(Node { kind, place, anchored: anchor_id != 0, size, height: 0 }, anchor_id)
            }
            Event::SequenceStart { anchor_id, tag, .. }
            | Event::MappingStart { anchor_id, tag, .. } => {
                if self.open.len() >= NESTING {
                    return Err(too_deep(&place));
                }
                let verbatim = self.reading(tag.as_deref(), false, &place)? == Reading::Verbatim;
                self.open.push(Open { items: Vec::new(), place, anchor: anchor_id, verbatim });
                Ok(())
            }
            Event::SequenceEnd { .. } => self.close(false),
            Event::MappingEnd { .. } => self.close(true),
            Event::Alias { anchor_id, .. } => self.alias(anchor_id, &place),
            _ => Ok(()),
        }
    }

    fn reading(&self, tag: Option<&Tag>, plain: bool, at: &Place) -> Result<Reading> {
        let verbatim = self.open.last().is_some_and(|open| open.verbatim);
        let text = if verbatim { Reading::Verbatim } else { Reading::Text };
        let Some(tag) = tag else { return Ok(if plain { Reading::Plain } else { text }) };
        match (tag.core_suffix(), tag.suffix()) {
            (Some("int" | "float" | "bool" | "null"), _) => Ok(Reading::Plain),
            (Some(_), _) => Ok(text),
            (None, "unsafe") => Ok(Reading::Verbatim),
            (None, "vault" | "vault-encrypted") => Ok(Reading::Vault),
            _ => Err(at
                .diagnostic("this value has an unknown YAML tag")
                .hint("`!vault` and `!unsafe` are known; text that starts with `!` needs quotes")),
        }
    }

    fn alias(&mut self, anchor: usize, place: &Place) -> Result<()> {
        let node = self.anchors.get(&anchor).cloned();
        let node = node.ok_or_else(|| place.diagnostic("this alias is inside its own anchor"))?;
        self.aliased += node.size;
        if self.aliased > ALIASED_VALUES {
            return Err(place
                .diagnostic(format!("the aliases expand to more than {ALIASED_VALUES} values")));
        }
        if self.open.len() + node.height > NESTING {
            return Err(too_deep(place));
        }
        self.attach(node)
    }

    fn close(&mut self, is_map: bool) -> Result<()> {
        let Some(Open { items, place, anchor, .. }) = self.open.pop() else { return Ok(()) };
        let size = 1 + items.iter().map(|item| item.size).sum::<usize>();
        let height = 1 + items.iter().map(|item| item.height).max().unwrap_or(0);
        let kind = if is_map { Kind::Map(self.entries(&items)?) } else { Kind::List(items) };
        self.add(Node { kind, place, anchored: anchor != 0, size, height }, anchor)
    }

    /// A map's own keys beat merged ones, and an earlier merged map beats a later one.
    fn entries(&mut self, items: &[Rc<Node>]) -> Result<Vec<Pair>> {
        let mut merged = IndexMap::<&str, Pair, FxBuildHasher>::default();
        let mut own =
            IndexMap::<&str, Pair, _>::with_capacity_and_hasher(items.len() / 2, FxBuildHasher);
        for [key, node] in items.as_chunks().0 {
            let Kind::Scalar { typed, reading } = &key.kind else {
                let error = key.place.diagnostic("a key must be text, not a list or a map");
                return Err(error.hint("a value that starts with `{{` needs quotes"));
            };
            // In `{ssh_password:secret}` all of it is a key, which guests and messages would show.
            if let Some((name, _)) = typed
                .split_once([':', '='])
                .filter(|(n, _)| self.is_password.is_some_and(|it| it(n)))
            {
                return Err(key.place.diagnostic(format!("`{name}` needs `: ` before its value")));
            }
            if typed.starts_with('\u{a0}') && *reading == Reading::Plain {
                return Err(key.place.diagnostic("this line is indented with no-break spaces"));
            }
            if blanks::is_misplaced(typed) && *reading == Reading::Plain {
                return Err(key.place.diagnostic("this name holds a no-break space"));
            }
            if typed == "<<" && *reading == Reading::Plain {
                for map in one_or_many(node).iter().rev() {
                    let wrong = || key.place.diagnostic("`<<` needs a map or a list of maps");
                    let entries = map.entries().ok_or_else(wrong)?;
                    merged.extend(entries.iter().map(|entry| (&*entry.key, entry.clone())));
                }
                continue;
            }
            let (place, node) = (key.place.clone(), node.clone());
            if let Some(entry) = own.get_mut(typed.as_str()) {
                let warning = place.diagnostic(format!("`{typed}` is given twice"));
                self.warnings.push(warning.note(format!("the one at {} is lost", entry.place)));
                let lost = (replace(&mut entry.place, place), replace(&mut entry.node, node));
                entry.earlier.push(lost);
            } else {
                own.insert(typed, Pair { key: typed.clone(), place, node, earlier: Vec::new() });
            }
        }
        if merged.is_empty() {
            return Ok(own.into_values().collect());
        }
        merged.extend(own);
        Ok(merged.into_values().collect())
    }

    fn add(&mut self, node: Node, anchor: usize) -> Result<()> {
        let node = Rc::new(node);
        if node.anchored {
            self.anchors.insert(anchor, node.clone());
        }
        self.attach(node)
    }

    fn attach(&mut self, node: Rc<Node>) -> Result<()> {
        match self.open.last_mut() {
            Some(open) => open.items.push(node),
            None if node.is_null() => {}
            None if self.document.is_none() => self.document = Some(node),
            None => {
                let error = node.place.diagnostic("the file holds a second YAML document");
                return Err(error.hint("remove the `---` before it, or split the file"));
            }
        }
        Ok(())
    }
}

fn too_deep(place: &Place) -> Diagnostic {
    place.diagnostic(format!("lists and maps nest more than {NESTING} deep"))
}
