//! Reads Python just well enough to tell code from comments and strings.

#[derive(Clone, Copy, PartialEq)]
pub enum Token<'a> {
    Word(&'a str),
    Text(&'a str),
    Mark(char),
}

pub fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// What follows the colon of `if x:` or `try:` is a statement of its own.
pub fn of(source: &str) -> Vec<Vec<Token<'_>>> {
    let (mut statements, mut current, mut depth) = (Vec::new(), Vec::new(), 0usize);
    let mut rest = source.trim_start_matches('\u{feff}');
    while let Some(c) = rest.chars().next() {
        let mut length = c.len_utf8();
        match c {
            '#' => length = rest.find('\n').unwrap_or(rest.len()),
            '\\' => length = rest.find('\n').map_or(rest.len(), |end| end + 1),
            '"' | '\'' => {
                length = string_length(rest);
                current.push(Token::Text(&rest[..length]));
            }
            '\n' | ';' | ':' if depth == 0 => statements.push(std::mem::take(&mut current)),
            _ if c.is_whitespace() => {}
            _ if is_in_name(c) => {
                length = rest.find(|c| !is_in_name(c)).unwrap_or(rest.len());
                current.push(Token::Word(&rest[..length]));
            }
            _ => {
                depth += usize::from("([{".contains(c));
                depth = depth.saturating_sub(usize::from(")]}".contains(c)));
                current.push(Token::Mark(c));
            }
        }
        rest = &rest[length..];
    }
    statements.push(current);
    statements
}

/// With its quotes.
fn string_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let quote = &bytes[..if bytes.starts_with(&[bytes[0]; 3]) { 3 } else { 1 }];
    let mut at = quote.len();
    while at < bytes.len() && !bytes[at..].starts_with(quote) {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    bytes.len().min(at + quote.len())
}
