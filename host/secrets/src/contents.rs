//! What a secrets file holds once it is decrypted: TOML, whose comments and order are kept.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use plan_core::{Diagnostic, Result};
use toml_edit::{Document, DocumentMut, InlineTable, Item};
use zeroize::Zeroizing;

use crate::{Name, Secret};

const FORMAT: i64 = 1;
const TABLE: &str = "secrets";

#[derive(Clone)]
pub struct Contents {
    document: DocumentMut,
    values: BTreeMap<Name, Secret>,
}

impl Default for Contents {
    fn default() -> Contents {
        let empty = format!("format = {FORMAT}\n\n[{TABLE}]\n");
        Contents::parse(&empty, "").expect("an empty file is valid")
    }
}

impl Contents {
    /// An error has a place in `file`, and quotes nothing.
    pub fn parse(text: &str, file: impl Display) -> Result<Contents> {
        let at = |span: Option<Range<usize>>, message: &str| {
            let before = text.get(..span.map_or(0, |span| span.start)).unwrap_or_default();
            let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
            Diagnostic::new(message).at(format!("{file}:{}:{column}", before.split('\n').count()))
        };
        let document = Document::parse(text.to_owned())
            .map_err(|error| at(error.span(), "this is not valid TOML"))?;
        match document.get("format").and_then(Item::as_integer) {
            Some(FORMAT) => {}
            Some(format @ 0..100) => {
                let message =
                    format!("this file has format {format}, and this `plan` reads format {FORMAT}");
                return Err(Diagnostic::new(message).at(&file));
            }
            _ => return Err(at(None, &format!("this file must start with `format = {FORMAT}`"))),
        }
        let is_stray = |key: &str, item: &Item| {
            key != "format" && !(key == TABLE && item.as_table_like().is_some())
        };
        if let Some((_, item)) = document.iter().find(|(key, item)| is_stray(key, item)) {
            return Err(at(item.span(), "secrets go under `[secrets]`"));
        }
        let mut values = BTreeMap::new();
        let table = document.get(TABLE).and_then(Item::as_table_like);
        for (name, item) in table.iter().flat_map(|table| table.iter()) {
            let wrong = |message: &str| at(item.span(), message);
            let bytes = decode(item)
                .ok_or_else(|| wrong("a value is text in quotes, or { base64 = \"…\" }"))?;
            let value = Secret::new(bytes)
                .map_err(|error| wrong(&format!("this is no secret: {}", error.message)))?;
            values.insert(name.parse().map_err(wrong)?, value);
        }
        Ok(Contents { document: document.into_mut(), values })
    }

    pub fn text(&self) -> Zeroizing<String> {
        Zeroizing::new(self.document.to_string())
    }

    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.values.keys()
    }

    pub fn get(&self, name: &str) -> Option<&Secret> {
        self.values.get(name)
    }

    pub fn set(&mut self, name: &Name, value: Secret) {
        let encoded = || InlineTable::from_iter([("base64", BASE64.encode(value.bytes()))]);
        self.document.entry(TABLE).or_insert(toml_edit::table())[name.as_str()] =
            value.text().map_or_else(|_| toml_edit::value(encoded()), toml_edit::value);
        self.values.insert(name.clone(), value);
    }

    pub fn remove(&mut self, name: &Name) {
        if let Some(table) = self.document.get_mut(TABLE).and_then(Item::as_table_like_mut) {
            table.remove(name.as_str());
        }
        self.values.remove(name);
    }
}

fn decode(item: &Item) -> Option<Vec<u8>> {
    if let Some(text) = item.as_str() {
        return Some(text.into());
    }
    let table = item.as_table_like().filter(|table| table.len() == 1)?;
    BASE64.decode(table.get("base64")?.as_str()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_come_back_and_comments_stay() {
        let mut contents = Contents::parse("format = 1\n[secrets]\n# why\na = 'b'\n", "f").unwrap();
        for bytes in [&b"'\"\\"[..], b"\r\n\n", b"\n'''\"\"\"\n", b"\0\x7f", b"\xff"] {
            contents.set(&"x".parse().unwrap(), Secret::new(bytes.to_vec()).unwrap());
            let again = Contents::parse(&contents.text(), "f").unwrap();
            assert_eq!(again.get("x").unwrap().bytes(), bytes);
            assert!(again.text().contains("# why\na = 'b'\n"));
        }
    }

    #[test]
    fn an_error_has_a_place_and_quotes_nothing() {
        for line in ["a = hunter2", "a = \"hunter2", "hunter2", "a = ['hunter2']", "'hunter2!'='a'"]
        {
            let text = format!("format = 1\n[secrets]\n{line}\n");
            let error = Contents::parse(&text, "f").err().unwrap().to_string();
            assert!(error.contains("--> f:3:") && !error.contains("hunter"), "{error}");
        }
    }
}
