//! A versioned TOML file, whose errors have a place. A line is never quoted: it may hold a secret.

use std::path::{Path, PathBuf};

use plan_core::{Diagnostic, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub struct TomlFile {
    path: PathBuf,
    text: String,
}

#[derive(Deserialize)]
struct Version {
    format: Option<u32>,
}

impl TomlFile {
    pub fn open(path: &Path) -> Result<TomlFile> {
        Ok(TomlFile { path: path.to_owned(), text: plan_inventory::read_text(path)? })
    }

    pub fn parse<T: DeserializeOwned>(&self, format: u32) -> Result<T> {
        let invalid = |error: toml::de::Error| {
            let message = error.message().trim_end();
            let message = match message.rsplit_once(", expected ") {
                Some((found, wanted)) if found.starts_with("invalid type: ") => {
                    let is_count = matches!(wanted, "u32" | "u64" | "usize");
                    let wanted = if is_count { "a whole number" } else { wanted };
                    format!("this has the wrong type: expected {wanted}")
                }
                _ => message.to_owned(),
            };
            let place = self.place(error.span().map_or(0, |span| span.start));
            plan_data::blanks::blame(Diagnostic::new(message).at(place), &self.text)
        };
        match toml::from_str::<Version>(&self.text).map_err(invalid)?.format {
            Some(found) if found != format => Err(Diagnostic::new(format!(
                "this file has format {found}, and this `plan` reads format {format}"
            ))
            .at(self.path.display())),
            _ => toml::from_str(&self.text).map_err(invalid),
        }
    }

    pub fn line(&self, offset: usize) -> usize {
        self.text.get(..offset).unwrap_or_default().split('\n').count()
    }

    pub fn place(&self, offset: usize) -> String {
        let before = self.text.get(..offset).unwrap_or_default();
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        format!("{}:{}:{column}", self.path.display(), self.line(offset))
    }
}

/// `text` with the line endings that the file has now. It was read with plain ones.
pub fn with_endings_of(path: &Path, text: String) -> String {
    let has_crlf = std::fs::read(path).is_ok_and(|bytes| bytes.contains(&b'\r'));
    if has_crlf { text.replace('\n', "\r\n") } else { text }
}
