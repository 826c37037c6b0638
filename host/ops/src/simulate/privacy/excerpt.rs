//! The diff of a file that holds a secret.
//!
//! Any line on the host may hold an older secret, whose value nobody here knows. So a line is shown
//! only if the step itself gives it, and of any other at most a key that the step gives too.

use std::collections::{HashMap, HashSet};

use plan_core::{Record, text};

use crate::model::Context;
use crate::registry;
use crate::schema::{Arg, Composed, ProjectFile};

const SECRET: &str = "[secret]";
const HIDDEN: &str = "[hidden]";

pub fn without_secrets(hunks: &str, record: &Record, context: Context<'_>) -> String {
    let given = given_lines(record, context).unwrap_or_default();
    let keys: HashSet<&str> = given.values().filter_map(|line| key(line)).collect();
    let mut shown = String::new();
    for line in hunks.split_terminator('\n') {
        let (sign, rest) = line.split_at_checked(1).unwrap_or_default();
        let rest = rest.strip_suffix('\r').unwrap_or(rest);
        match given.get(rest) {
            _ if matches!(sign, "@" | "\\") || rest.is_empty() => shown += line,
            Some(known) => shown.extend([sign, known]),
            None => {
                let key = key(rest).filter(|key| keys.contains(key));
                shown.extend([sign, key.unwrap_or_default(), HIDDEN]);
            }
        }
        shown.push('\n');
    }
    shown
}

/// Such as `port = ` of `port = 80`.
fn key(line: &str) -> Option<&str> {
    let is_separator = |c: char| c.is_whitespace() || matches!(c, '=' | ':');
    let after_name = line.trim_start().trim_start_matches(|c| !is_separator(c));
    let value = after_name.trim_start_matches(is_separator);
    (!value.is_empty()).then(|| &line[..line.len() - value.len()])
}

/// Each line that the step writes, and how it may be shown.
fn given_lines(record: &Record, context: Context<'_>) -> Option<HashMap<String, String>> {
    let ((operation, _), mut args) = (registry::decode(record).ok()?, record.call().args);
    let written = operation.text()?;
    let argument = written.arguments.iter().find_map(|name| args.remove(name))?;
    let pieces = match Composed::read(argument.clone()) {
        Ok(content) => content.pieces(context.answers).ok()?,
        Err(_) => {
            let digest = ProjectFile::read(argument).ok()?.digest().ok()?;
            vec![(context.blobs.read(digest).ok()?.to_vec(), false)]
        }
    };
    let mut lines: Vec<(Vec<u8>, Vec<u8>)> = vec![Default::default()];
    for (piece, is_secret) in &pieces {
        for (index, part) in piece.split(|&byte| byte == b'\n').enumerate() {
            lines.extend((index > 0).then(Default::default));
            let (real, shown) = lines.last_mut()?;
            real.extend(part);
            shown.extend(if *is_secret && !part.is_empty() { SECRET.as_bytes() } else { part });
        }
    }
    let as_text = |line: &[u8]| text::from_bytes(line.strip_suffix(b"\r").unwrap_or(line));
    let markers = written.markers.into_iter().map(|marker| (marker.clone(), marker));
    Some(lines.iter().map(|(real, shown)| (as_text(real), as_text(shown))).chain(markers).collect())
}
