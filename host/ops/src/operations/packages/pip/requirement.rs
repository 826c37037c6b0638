//! One requirement, as far as the controller needs to read it. The host's Python judges it.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use plan_core::{Diagnostic, text};
use regex::Regex;
use serde::Serialize;

use crate::HostPath;
use crate::operations::packages::shared::command::without_password;

const ARCHIVES: [&str; 7] = [".whl", ".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Requirement {
    /// As pip takes it, without `-e` and other options.
    pub text: String,
    /// Its whole line, if it is from a file.
    pub line: Option<String>,
    /// Normalised. Empty for a path or a URL that does not tell.
    pub name: String,
    /// What follows the name, or all of a path or a URL.
    pub constraint: String,
    pub source: Option<Source>,
}

/// Where a requirement that is not from an index comes from. `sources.py` reads this.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Source {
    name: String,
    location: String,
    /// With their brackets.
    extras: String,
    marker: String,
    pub editable: bool,
}

impl Requirement {
    pub fn parse(text: &str, editable: bool) -> Result<Requirement, Diagnostic> {
        let (name, rest) = split(text);
        let (extras, rest_of_rest) = match rest.find(']').filter(|_| rest.starts_with('[')) {
            Some(end) => rest.split_at(end + 1),
            None => ("", rest),
        };
        let url = rest_of_rest.trim_start().strip_prefix('@').filter(|_| !name.is_empty());
        let mut source = Source::parse(url.unwrap_or(text).trim(), editable);
        let is_place = editable
            || source.location.starts_with(['.', '$'])
            || source.location.starts_with("file:")
            || source.location.contains('/')
            || ARCHIVES.iter().any(|end| source.location.ends_with(end));
        let (name, constraint, source) = if url.is_some() {
            (source.name, source.extras) = (name.clone(), extras.to_owned());
            (name, rest, Some(source))
        } else if is_place {
            (source.name.clone(), text, Some(source))
        } else if !name.is_empty()
            && (rest.is_empty() || rest.starts_with(['[', '(', '<', '>', '=', '!', '~', ';']))
        {
            (name, rest, None)
        } else {
            let text = without_password(text);
            return Err(Diagnostic::new(format!(
                "`{}` is not a package's name, a path or a URL",
                text::shorten(&text, 200)
            )));
        };
        let (text, constraint) = (text.to_owned(), constraint.to_owned());
        Ok(Requirement { text, line: None, name, constraint, source })
    }

    /// Its file's name is sure to tell its package's, which `#egg=` is not.
    pub fn is_wheel(&self) -> bool {
        self.text.contains(".whl")
    }

    pub fn describe(&self) -> String {
        let is_editable = self.source.as_ref().is_some_and(|source| source.editable);
        format!("{}{}", if is_editable { "-e " } else { "" }, without_password(&self.text))
    }
}

impl Source {
    fn parse(text: &str, editable: bool) -> Source {
        static EGG: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"[#&]egg=([\w.-]+)(\[[^\]]*\])?").expect("it is valid"));
        // A URL may hold a semicolon.
        let separator = if text.contains("://") { "; " } else { ";" };
        let (location, marker) =
            text.split_once(separator).or(text.split_once(" ;")).unwrap_or((text, ""));
        let location = location.trim_end();
        let (location, extras) = match location.rfind('[').filter(|_| location.ends_with(']')) {
            Some(start) => location.split_at(start),
            None => (location, ""),
        };
        let egg = EGG.captures(location);
        let file = location.split(['#', '?']).next().and_then(|path| path.rsplit('/').next());
        let wheel =
            file.filter(|file| file.ends_with(".whl")).and_then(|file| file.split('-').next());
        let name = wheel.or(egg.as_ref().and_then(|egg| Some(egg.get(1)?.as_str())));
        let egg_extras = egg.as_ref().and_then(|egg| Some(egg.get(2)?.as_str()));
        Source {
            name: split(name.unwrap_or_default()).0,
            location: location.to_owned(),
            extras: egg_extras.unwrap_or(extras).to_owned(),
            marker: marker.trim().to_owned(),
            editable,
        }
    }

    pub fn is_git(&self) -> bool {
        self.location.starts_with("git+")
    }

    pub fn may_be_local(&self) -> bool {
        self.location.starts_with("file:") || !self.location.contains("://") && !self.is_git()
    }

    /// The file or folder on the host, unless it takes a variable to tell.
    pub fn path(&self) -> Option<HostPath> {
        let location = Some(&self.location).filter(|location| !location.contains("${"))?;
        let Some(url) = location.strip_prefix("file:") else {
            return (!location.contains("://") && !self.is_git()).then(|| HostPath::new(location));
        };
        let path = url.strip_prefix("//localhost").or(url.strip_prefix("//")).unwrap_or(url);
        Some(HostPath::new(percent_decode_str(path.split('#').next()?).collect::<Vec<u8>>()))
    }
}

/// The normalised name that `text` starts with, which may be empty, and the rest of it.
pub fn split(text: &str) -> (String, &str) {
    if !text.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        return (String::new(), text);
    }
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c));
    let (name, rest) = text.split_at(end.unwrap_or(text.len()));
    let parts: Vec<&str> = name.split(['-', '_', '.']).filter(|part| !part.is_empty()).collect();
    (parts.join("-").to_lowercase(), rest.trim_start())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_or_a_url_gives_a_name_only_where_it_holds_one() {
        for (text, parts) in [
            (
                "A_b[x] @ git+https://a/b@v1 ; os_name == 'nt'",
                ["a-b", "git+https://a/b@v1", "[x]", "os_name == 'nt'"],
            ),
            ("git+ssh://git@a/b@v1#egg=B[x]", ["b", "git+ssh://git@a/b@v1#egg=B", "[x]", ""]),
            (
                "https://a/My_b-1-py3-none-any.whl#md5=0",
                ["my-b", "https://a/My_b-1-py3-none-any.whl#md5=0", "", ""],
            ),
            ("https://a/b;c.zip", ["", "https://a/b;c.zip", "", ""]),
            (".[x,y];os_name=='nt'", ["", ".", "[x,y]", "os_name=='nt'"]),
            ("b-1.0.tar.gz", ["", "b-1.0.tar.gz", "", ""]),
        ] {
            let source = Requirement::parse(text, false).unwrap().source.unwrap();
            assert_eq!([source.name, source.location, source.extras, source.marker], parts);
        }
    }

    #[test]
    fn anything_else_starts_with_a_name() {
        let plain = Requirement::parse("A_b ==1; platform_version == 'a/b'", false).unwrap();
        assert_eq!((plain.name.as_str(), plain.source), ("a-b", None));
        for text in ["a b", "==1", "@a"] {
            assert!(Requirement::parse(text, false).is_err(), "{text}");
        }
    }
}
