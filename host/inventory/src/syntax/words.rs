//! Splits a line into words, with the quoting of a POSIX shell and none of its expansion.

/// Whether `#` starts a comment.
#[derive(Clone, Copy, PartialEq)]
pub enum Comments {
    Allowed,
    None,
}

#[derive(Default)]
pub struct Words {
    pub words: Vec<String>,
    /// A comment began in the middle of the last word, which its author may not have meant.
    pub cut_short: bool,
}

/// The error says what is wrong with the line, without quoting it.
pub fn split(line: &str, comments: Comments) -> Result<Words, &'static str> {
    const UNCLOSED: &str = "a quote is never closed";
    let mut split = Words::default();
    let mut word: Option<String> = None;
    let mut chars = line.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            ' ' | '\t' | '\n' | '\r' => split.words.extend(word.take()),
            '#' | ';' if comments == Comments::Allowed && (c == '#' || word.is_none()) => {
                split.cut_short = word.is_some();
                break;
            }
            '\\' => word.get_or_insert_default().push(chars.next().ok_or("it ends in `\\`")?),
            '\'' | '"' => {
                let word = word.get_or_insert_default();
                loop {
                    match chars.next().ok_or(UNCLOSED)? {
                        end if end == c => break,
                        '\\' if c == '"' => {
                            word.push(chars.next_if(|c| matches!(c, '"' | '\\')).unwrap_or('\\'));
                        }
                        other => word.push(other),
                    }
                }
            }
            other if comments == Comments::Allowed && plan_data::blanks::is_no_break(other) => {
                return Err("it has a no-break space outside quotes");
            }
            other => word.get_or_insert_default().push(other),
        }
    }
    split.words.extend(word);
    Ok(split)
}
