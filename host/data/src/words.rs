//! Ansible's `key=value`, in a task's arguments and in `-e`.

/// Those that a command's own text may hold.
const OF_COMMANDS: [&str; 7] =
    ["chdir", "creates", "executable", "removes", "stdin", "stdin_add_newline", "strip_empty_ends"];

/// Each word with the blanks before it. Quotes and Jinja's tags hold a word together.
fn split(text: &str) -> Vec<(&str, &str)> {
    let (mut words, mut rest) = (Vec::new(), text);
    while let Some(start) = rest.find(|c: char| !c.is_whitespace()) {
        let (blanks, word) = rest.split_at(start);
        let (bytes, mut end, mut quote, mut depth) = (word.as_bytes(), 0, None, 0usize);
        while end < bytes.len()
            && (quote.is_some() || depth > 0 || !bytes[end].is_ascii_whitespace())
        {
            match (&bytes[end..], quote) {
                ([b'\\', b'"' | b'\'' | b'\\', ..], _) => end += 1,
                ([b'{', b'{' | b'%', ..], _) => (depth, end) = (depth + 1, end + 1),
                ([b'}' | b'%', b'}', ..], _) if depth > 0 => (depth, end) = (depth - 1, end + 1),
                ([mark @ (b'"' | b'\''), ..], None) if depth == 0 => quote = Some(*mark),
                ([mark, ..], Some(open)) if *mark == open && depth == 0 => quote = None,
                _ => {}
            }
            end += 1;
        }
        words.push((blanks, &word[..end]));
        rest = &word[end..];
    }
    words
}

fn unquote(value: &str) -> String {
    let inner =
        ['"', '\''].into_iter().find_map(|mark| value.strip_prefix(mark)?.strip_suffix(mark));
    let (mut text, mut characters) = (String::new(), inner.unwrap_or(value).chars().peekable());
    while let Some(character) = characters.next() {
        let escaped = characters.next_if(|next| character == '\\' && "\\'\"nrt".contains(*next));
        text.push(match escaped {
            Some('n') => '\n',
            Some('r') => '\r',
            Some('t') => '\t',
            other => other.unwrap_or(character),
        });
    }
    text
}

/// The pairs, and the rest as it was written.
pub fn parse(text: &str, is_command: bool) -> (Vec<(String, String)>, String) {
    let (mut pairs, mut rest) = (Vec::new(), String::new());
    let is_key = |key: &str| match is_command {
        true => OF_COMMANDS.contains(&key),
        false => {
            !key.is_empty() && !key.contains(['"', '\'', '{'])
                || key.starts_with("{{") && key.ends_with("}}")
        }
    };
    for (blanks, word) in split(text) {
        match word.split_once('=').filter(|(key, _)| is_key(key)) {
            Some((key, value)) => pairs.push((key.to_owned(), unquote(value))),
            None if rest.is_empty() => rest += word,
            None => rest.extend([blanks, word]),
        }
    }
    (pairs, rest)
}

#[test]
fn quotes_and_tags_hold_a_value_together() {
    let (pairs, rest) = parse(r#"a={{ x | join(' ') }} b="c \"d\"" e='f\ng' bare"#, false);
    let values = Vec::from_iter(pairs.iter().map(|(key, value)| format!("{key}:{value}")));
    assert_eq!(
        (values.join(","), rest.as_str()),
        ("a:{{ x | join(' ') }},b:c \"d\",e:f\ng".to_owned(), "bare")
    );
    assert_eq!(
        parse("A=1 make\n  all chdir=/src", true),
        (vec![("chdir".into(), "/src".into())], "A=1 make\n  all".into())
    );
}
