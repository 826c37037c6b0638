//! Python's regular expressions, as the host's edits take them.

use plan_data::jinja::python_regex;
use plan_sdk::Value as Wire;

use super::Arguments;
use crate::stop::{Result, Stop};
use crate::template::trouble;

/// No text matches it.
const NOTHING: &str = r"\z.";

pub fn escape(text: &str) -> String {
    text.chars()
        .flat_map(|it| r"\.+*?()|[]{}^$#&-~".contains(it).then_some('\\').into_iter().chain([it]))
        .collect()
}

impl Arguments {
    pub fn pattern(&self, name: &str) -> Result<Option<String>> {
        let refusal =
            || self.unsupported(&format!("a look-around or a back-reference in `{name}`"));
        self.text(name)?.map(|python| translate(&python).ok_or_else(refusal)).transpose()
    }

    /// For whole lines. One that the host's edits cannot take becomes the lines that it matches now.
    pub fn line_pattern(&self, name: &str) -> Result<Option<String>> {
        let Some(python) = self.text(name)? else { return Ok(None) };
        if let found @ Some(_) = translate(&python) {
            return Ok(found);
        }
        let lines = Vec::from_iter(self.lines_matching(&python)?.iter().map(|it| escape(it)));
        Ok(Some(if lines.is_empty() {
            NOTHING.into()
        } else {
            format!("^(?:{})$", lines.join("|"))
        }))
    }

    /// As [`replacement`], for what [`Arguments::line_pattern`] makes of the argument `name`.
    pub fn line_replacement(&self, name: &str, line: &str) -> Result<String> {
        let expanded = replacement(line);
        let Some(python) = self.text(name)?.filter(|it| translate(it).is_none()) else {
            return Ok(expanded);
        };
        let lines = self.lines_matching(&python)?;
        let chosen = if self.is("firstmatch", false)? { lines.first() } else { lines.last() };
        let regex = python_regex(&python).map_err(trouble::explain)?;
        let mut line = String::new();
        match chosen.and_then(|it| regex.captures(it.as_str()).ok()?) {
            Some(groups) => groups.expand(&expanded, &mut line),
            None => line = expanded,
        }
        Ok(line.replace('$', "$$"))
    }

    fn lines_matching(&self, python: &str) -> Result<Vec<String>> {
        let regex = python_regex(python).map_err(trouble::explain)?;
        let path = plan_sdk::map! { "path" => self.required("path")? };
        let text = match self.host.fact("files.contents", path)? {
            Wire::Text(text) => text,
            Wire::Bytes(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            _ => String::new(),
        };
        let matching = |line: &str| match regex.is_match(line) {
            Ok(matches) => matches.then(|| Ok(line.to_owned())),
            Err(error) => Some(Err(Stop::failed(format!("`{python}` cannot be matched: {error}")))),
        };
        text.lines().filter_map(matching).collect()
    }
}

fn translate(python: &str) -> Option<String> {
    // How many members the open class has.
    let (mut result, mut rest, mut class) = (String::new(), python, None::<usize>);
    while let Some(first) = rest.chars().next() {
        let (piece, length) = match (first, class) {
            ('\\', _) => match rest[1..].chars().next() {
                Some('1'..='9') if class.is_none() => return None,
                Some('Z') => (r"\z".to_owned(), 2),
                Some(letter) if letter.is_ascii_alphanumeric() => (format!(r"\{letter}"), 2),
                Some(other) => (escape(&other.to_string()), 1 + other.len_utf8()),
                None => (r"\".to_owned(), 1),
            },
            ('(', None)
                if ["(?=", "(?!", "(?<=", "(?<!", "(?P="].iter().any(|it| rest.starts_with(it)) =>
            {
                return None;
            }
            ('[', None) => {
                let opening = if rest.starts_with("[^") { "[^" } else { "[" };
                (result, rest, class) = (result + opening, &rest[opening.len()..], Some(0));
                continue;
            }
            (']', Some(1..)) => {
                class = None;
                ("]".to_owned(), 1)
            }
            ('[' | ']' | '&' | '~', Some(_)) => (format!(r"\{first}"), 1),
            ('-', Some(_)) if result.ends_with('-') => (r"\-".to_owned(), 1),
            ('{', None) => repetition(rest).unwrap_or((r"\{".to_owned(), 1)),
            _ => (first.to_string(), first.len_utf8()),
        };
        (result, rest, class) =
            (result + &piece, &rest[length..], class.map(|members| members + 1));
    }
    // An empty one would be taken for a mistake.
    Some(if result.is_empty() { "(?:)".to_owned() } else { result })
}

/// To Python, any other brace is itself.
fn repetition(text: &str) -> Option<(String, usize)> {
    let inside = &text[1..text.find('}')?];
    let is_count =
        !inside.is_empty() && inside.replacen(',', "", 1).bytes().all(|it| it.is_ascii_digit());
    is_count.then(|| {
        (
            format!("{{{}{inside}}}", if inside.starts_with(',') { "0" } else { "" }),
            inside.len() + 2,
        )
    })
}

/// What a match becomes, with `\1` and `\g<name>` for its groups.
pub fn replacement(python: &str) -> String {
    let (mut result, mut letters) = (String::new(), python.chars().peekable());
    while let Some(letter) = letters.next() {
        match (letter, (letter == '\\').then(|| letters.next()).flatten()) {
            (_, Some(digit @ '1'..='9')) => {
                result += &format!(
                    "${{{digit}{}}}",
                    String::from_iter(letters.next_if(char::is_ascii_digit))
                );
            }
            (_, Some('g')) => {
                result += &format!(
                    "${{{}}}",
                    String::from_iter(letters.by_ref().skip(1).take_while(|it| *it != '>'))
                )
            }
            (_, Some('n')) => result.push('\n'),
            (_, Some('r')) => result.push('\r'),
            (_, Some('t')) => result.push('\t'),
            (_, Some('\\')) => result.push('\\'),
            (_, escaped) => {
                result += &String::from_iter([letter].into_iter().chain(escaped)).replace('$', "$$")
            }
        }
    }
    result
}
