//! Text as a comment in a configuration file.

use super::text::{repeat, replaced};
use crate::jinja::call::{Call, Definition, Outcome};

pub const FILTERS: &[Definition] = &[(
    "comment",
    "style decoration beginning end prefix prefix_count postfix postfix_count newline **",
    comment,
)];

fn comment(call: &Call) -> Outcome {
    let (beginning, decoration, end) = match &*call.word_or("style", "plain")? {
        "plain" => ("", "# ", ""),
        "erlang" => ("", "% ", ""),
        "c" => ("", "// ", ""),
        "cblock" => ("/*", " * ", " */"),
        "xml" => ("<!--", " - ", "-->"),
        _ => return Err(call.error("has the styles `plain`, `c`, `cblock`, `erlang` and `xml`")),
    };
    let (decoration, newline) =
        (call.word_or("decoration", decoration)?, call.word_or("newline", "\n")?);
    let bare = decoration.trim_end();
    let line = |text: String| if text.is_empty() { text } else { text + &newline };

    let prefix = call.word_or("prefix", bare)?;
    let above = if prefix == newline { prefix } else { line(prefix) };
    let body = replaced(&call.text()?, &newline, &format!("{newline}{decoration}"), usize::MAX)?;
    let below = format!("{newline}{}", call.word_or("postfix", bare)?);
    let end = call.word_or("end", end)?;
    let parts = [
        line(call.word_or("beginning", beginning)?),
        repeat(&above, call.size("prefix_count", 1)?)?,
        // An empty line has no blank at its end.
        format!("{decoration}{body}")
            .replace(&format!("{decoration}{newline}"), &format!("{bare}{newline}")),
        repeat(&below, call.size("postfix_count", 1)?)?,
        if end.is_empty() { end } else { format!("{newline}{end}") },
    ];
    Ok(parts.concat().into())
}
