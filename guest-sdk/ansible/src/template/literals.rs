//! Gives the backslashes in a template's strings the meaning that they have in Ansible.

use super::Syntax;

/// With `is_verbatim`, one between `{{` and `}}` stands for itself. Any other follows Python, where
/// `'\d'` keeps its backslash.
pub fn escape(source: &str, syntax: &Syntax, is_verbatim: bool) -> String {
    let [block, variable, comment] = &syntax.delimiters;
    let (mut escaped, mut rest) = (String::new(), source);
    while rest.contains('\\') {
        let starts = [block, variable, comment]
            .into_iter()
            .filter_map(|tag| Some((rest.find(&tag.0)?, tag)));
        let Some((start, tag)) = starts.min_by_key(|(at, _)| *at) else { break };
        let (text, inner) = rest.split_at(start + tag.0.len());
        escaped += text;
        let is_raw = tag == block && inner.trim_start_matches(['-', '+', ' ']).starts_with("raw");
        rest = match if is_raw { Some("endraw") } else { (tag == comment).then_some(&*tag.1) } {
            Some(end) => {
                let (skipped, after) = inner.split_at(inner.find(end).unwrap_or(inner.len()));
                escaped += skipped;
                after
            }
            None => escape_code(inner, &tag.1, is_verbatim && tag == variable, &mut escaped),
        };
    }
    escaped + rest
}

/// Gives what follows the code.
fn escape_code<'a>(code: &'a str, end: &str, is_verbatim: bool, escaped: &mut String) -> &'a str {
    let (mut characters, mut quote, mut depth) = (code.char_indices(), None, 0usize);
    while let Some((at, character)) = characters.next() {
        match (character, quote) {
            (_, None) if depth == 0 && code[at..].starts_with(end) => return &code[at..],
            ('{', None) => depth += 1,
            ('}', None) => depth = depth.saturating_sub(1),
            ('\'' | '"', None) => quote = Some(character),
            ('\\', Some(open)) => {
                let Some((_, next)) = characters.next() else { break };
                let is_escape =
                    next == open || !is_verbatim && "\\'\"nrtbfxu01234567".contains(next);
                escaped.push_str(if is_escape { "\\" } else { "\\\\" });
                escaped
                    .extend((!is_escape && next == '\\').then_some('\\').into_iter().chain([next]));
                continue;
            }
            (_, Some(open)) if character == open => quote = None,
            _ => {}
        }
        escaped.push(character);
    }
    ""
}
