//! URLs, taken apart as Python does: nothing is checked or normalised.

use minijinja::{Error, Value};
use percent_encoding::percent_decode_str;

use crate::jinja::call::{Call, Definition, Outcome};

pub const FILTERS: &[Definition] = &[
    ("urldecode", "", |call| {
        Ok(percent_decode_str(&call.text()?.replace('+', " ")).decode_utf8_lossy().into())
    }),
    ("urlsplit", "query", split),
];
pub const TESTS: &[Definition] = &[
    ("uri", "schemes", |call| Ok(has_scheme(call, &Url::new(&call.text()?))?.into())),
    ("url", "schemes", |call| {
        let text = call.text()?;
        let url = Url::new(&text);
        Ok((has_scheme(call, &url)? && (!url.authority.is_empty() || url.scheme == "file")).into())
    }),
];

struct Url<'a> {
    scheme: String,
    authority: &'a str,
    path: &'a str,
    query: &'a str,
    fragment: &'a str,
}

impl Url<'_> {
    fn new(text: &str) -> Url<'_> {
        let is_scheme = |it: &str| {
            it.starts_with(|c: char| c.is_ascii_alphabetic())
                && it.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
        };
        let text = text.trim_start();
        let (scheme, rest) =
            text.split_once(':').filter(|(it, _)| is_scheme(it)).unwrap_or(("", text));
        let (rest, fragment) = rest.split_once('#').unwrap_or((rest, ""));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, path) = rest
            .strip_prefix("//")
            .map_or(("", rest), |it| it.split_at(it.find('/').unwrap_or(it.len())));
        Url { scheme: scheme.to_lowercase(), authority, path, query, fragment }
    }
}

fn has_scheme(call: &Call, url: &Url) -> Result<bool, Error> {
    match call.get("schemes") {
        Some(schemes) => Ok(call.items_of(&schemes)?.contains(&url.scheme.as_str().into())),
        None => Ok(true),
    }
}

fn split(call: &Call) -> Outcome {
    let text = call.text()?;
    let url = Url::new(&text);
    let (login, server) =
        url.authority.rsplit_once('@').map_or((None, url.authority), |(a, b)| (Some(a), b));
    let (host, port) = match server.strip_prefix('[').and_then(|it| it.split_once(']')) {
        Some((host, rest)) => (host, rest.trim_start_matches(':')),
        None => server.split_once(':').unwrap_or((server, "")),
    };
    let port = (!port.is_empty()).then(|| port.parse::<u16>()).transpose();
    let parts = [
        ("fragment", Value::from(url.fragment)),
        ("hostname", (!host.is_empty()).then(|| host.to_lowercase()).into()),
        ("netloc", url.authority.into()),
        ("password", login.and_then(|it| Some(it.split_once(':')?.1)).into()),
        ("path", url.path.into()),
        ("port", port.map_err(|_| call.error("got a port that is no number up to 65535"))?.into()),
        ("query", url.query.into()),
        ("scheme", url.scheme.into()),
        ("username", login.and_then(|it| it.split(':').next()).into()),
    ];
    let Some(wanted) = call.word("query")?.filter(|it| !it.is_empty()) else {
        return Ok(parts.into_iter().collect());
    };
    let part = parts.into_iter().find(|(name, _)| *name == wanted).map(|(_, part)| part);
    part.ok_or_else(|| call.error(&format!("has no part `{wanted}`")))
}
