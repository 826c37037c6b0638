//! Passwords in URLs, which reach names, reasons, arguments and errors alike.

/// A shorter user name is a person's, unless it is all that logs in over HTTP.
const SHORTEST_TOKEN: usize = 20;

/// Nothing that a shell would act on is ever hidden, so a command still shows what it does.
pub fn without_passwords(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._~%!*+,=:".contains(c);
    let mut pieces = text.split("://");
    let mut shown = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let rest = piece.trim_start_matches(is_plain);
        let login = &piece[..piece.len() - rest.len()];
        let is_http = shown.ends_with("http") || shown.ends_with("https");
        shown += "://";
        match login.split_once(':') {
            _ if !rest.starts_with('@') => shown += login,
            None | Some((_, "" | "x-oauth-basic")) if is_http => shown += "***",
            Some((user, _)) if user.len() < SHORTEST_TOKEN => shown.extend([user, ":***"]),
            _ if login.len() >= SHORTEST_TOKEN => shown += "***",
            _ => shown += login,
        }
        shown += rest;
    }
    shown
}
