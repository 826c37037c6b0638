//! Searches any file for passwords, whatever its language.

use plan_data::scalars;

use crate::inventory::Inventory;
use crate::keys;

/// Whether a password key stands before a `:` or a `=`.
pub fn sets_password(source: &str) -> bool {
    keys::passwords().flat_map(|key| source.match_indices(key)).any(|(start, key)| {
        let is_inside_word = source[..start].ends_with(|c: char| c.is_alphanumeric() || c == '_');
        let rest = source[start + key.len()..].trim_start_matches(['"', '\'', ']', ' ']);
        !is_inside_word && rest.starts_with([':', '=']) && !rest.starts_with("==")
    })
}

impl Inventory {
    /// Whether a password of the inventory is written anywhere in `text`, with escapes or without.
    pub fn has_password_in(&self, text: &str) -> bool {
        let forms = [text, &unescaped(text)];
        let groups = self.model.groups.values().flat_map(|group| &group.vars);
        let blocks = groups.chain(self.model.hosts.values().flat_map(|host| &host.vars));
        let settings = blocks.flat_map(|block| block.iter());
        let passwords = settings.filter(|(key, _)| keys::is_password(key));
        passwords.filter_map(|(_, setting)| scalars::as_typed(&setting.value)).any(|password| {
            !password.is_empty() && forms.iter().any(|text| text.contains(&password))
        })
    }
}

/// With the backslash escapes of any usual language. JSON writes some characters as two halves of UTF-16.
fn unescaped(text: &str) -> String {
    let mut units = Vec::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        units.extend(before.encode_utf16());
        let number = |digits: std::ops::Range<usize>, radix| {
            Some((u32::from_str_radix(after.get(digits.clone())?, radix).ok()?, digits.end))
        };
        let escape = match after.bytes().next() {
            Some(b'x') => number(1..3, 16),
            Some(b'u') => number(1..5, 16),
            Some(b'U') => number(1..9, 16),
            Some(b'0'..=b'7') => number(0..3, 8),
            Some(b'n') => Some((10, 1)),
            Some(b'r') => Some((13, 1)),
            Some(b't') => Some((9, 1)),
            Some(same @ (b'\\' | b'"' | b'\'' | b'/')) => Some((same.into(), 1)),
            _ => None,
        };
        let (code, length) = escape.unwrap_or(('\\'.into(), 0));
        match char::from_u32(code) {
            Some(c) => units.extend_from_slice(c.encode_utf16(&mut [0; 2])),
            None => units.push(code as u16),
        }
        rest = &after[length..];
    }
    units.extend(rest.encode_utf16());
    String::from_utf16_lossy(&units)
}

#[test]
fn a_password_key_counts_only_where_it_is_set() {
    for source in ["ssh_password = 'a'", "{'_sudo_password': x}", "d[\"ssh_password\"] = x"] {
        assert!(sets_password(source), "{source}");
    }
    for source in ["my_ssh_password = 1", "data.get('ssh_password')", "ssh_password == x"] {
        assert!(!sets_password(source), "{source}");
    }
}
