//! A host as an inventory writes it: a name with ranges, and a port.

use std::net::Ipv6Addr;

use plan_core::{Diagnostic, Result};

use crate::limits;

const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// Errors here never quote the entry: a mistyped one may run on into a password.
pub struct Address<'a> {
    pub host: &'a str,
    pub port: Option<u16>,
}

impl<'a> Address<'a> {
    pub fn parse(entry: &'a str) -> Result<Address<'a>> {
        if let Some(inner) = unbracket(entry).filter(|inner| is_ipv6(inner)) {
            return Ok(Address { host: inner, port: None });
        }
        let whole = Address { host: entry, port: None };
        let Some((host, port)) = entry.rsplit_once(':').filter(|(_, port)| !port.contains(']'))
        else {
            return Ok(whole);
        };
        let host = match unbracket(host) {
            Some(inner) if is_ipv6(inner) || !inner.contains(':') => inner,
            _ if outside_ranges(host).contains(':') => return Ok(whole),
            _ => host,
        };
        match port.parse() {
            Ok(port) if port > 0 => Ok(Address { host, port: Some(port) }),
            _ => Err(Diagnostic::new("the port after a host's `:` must be from 1 to 65535")),
        }
    }

    /// Every name that the ranges make. They are counted, into `made`, before any is built.
    pub fn names(&self, made: &mut u64) -> Result<Vec<String>> {
        if !self.host.contains('[') {
            return Ok(vec![self.host.to_owned()]);
        }
        if self.host.len() > limits::NAME_BYTES {
            let message = format!("a host name is longer than {} bytes", limits::NAME_BYTES);
            return Err(Diagnostic::new(message));
        }
        let mut parts = Vec::new();
        let mut rest = self.host;
        while let Some((before, after)) = rest.split_once('[') {
            let (range, after) = after.split_once(']').ok_or_else(|| bad_range("has no `]`"))?;
            parts.push((before, Range::parse(range)?));
            rest = after;
        }
        let count = parts.iter().fold(1, |count, (_, range)| range.len().saturating_mul(count));
        *made = made.saturating_add(count);
        if *made > limits::RANGE_NAMES {
            let message = format!("the ranges make more than {} host names", limits::RANGE_NAMES);
            return Err(Diagnostic::new(message));
        }
        let mut names = vec![String::new()];
        for (before, range) in &parts {
            let extend = |name| range.items().map(move |item| format!("{name}{before}{item}"));
            names = names.iter().flat_map(extend).collect();
        }
        names.iter_mut().for_each(|name| name.push_str(rest));
        Ok(names)
    }
}

fn unbracket(text: &str) -> Option<&str> {
    text.strip_prefix('[')?.strip_suffix(']')
}

/// The text with `0` in the place of each range.
fn outside_ranges(text: &str) -> String {
    let mut pieces = text.split('[');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces
        .fold(first, |done, piece| done + "0" + piece.split_once(']').map_or("", |(_, rest)| rest))
}

/// Whether this is an IPv6 address, allowing for ranges and a `%zone`.
pub fn is_ipv6(text: &str) -> bool {
    let address = text.split_once('%').map_or(text, |(address, _)| address);
    outside_ranges(address).parse::<Ipv6Addr>().is_ok()
}

struct Range {
    first: u64,
    last: u64,
    step: u64,
    /// How many digits to pad to, or `None` for letters.
    width: Option<usize>,
}

impl Range {
    fn parse(text: &str) -> Result<Range> {
        let (first, last, step) = match text.split(':').collect::<Vec<&str>>()[..] {
            [first, last] => (first, last, "1"),
            [first, last, step] => (first, last, step),
            _ => return Err(bad_range("needs a start and an end")),
        };
        let step = step.parse().ok().filter(|&step| step > 0);
        let step = step.ok_or_else(|| bad_range("needs a step of 1 or more"))?;
        let letter = |text: &str| LETTERS.find(text).filter(|_| text.len() == 1);
        let range = if let (Some(first), Some(last)) = (letter(first), letter(last)) {
            Range { first: first as u64, last: last as u64, step, width: None }
        } else {
            let padded = first.len() > 1 && first.starts_with('0');
            if padded && first.len() != last.len() {
                return Err(bad_range("with leading zeros needs a start and an end of one length"));
            }
            let number = |text: &str| {
                text.parse().map_err(|_| bad_range("needs two numbers or two single letters"))
            };
            let width = Some(if padded { first.len() } else { 0 });
            let first = if first.is_empty() { 0 } else { number(first)? };
            Range { first, last: number(last)?, step, width }
        };
        if range.first > range.last { Err(bad_range("ends before it starts")) } else { Ok(range) }
    }

    fn len(&self) -> u64 {
        ((self.last - self.first) / self.step).saturating_add(1)
    }

    fn items(&self) -> impl Iterator<Item = String> {
        (0..self.len()).map(|index| self.first + index * self.step).map(|item| match self.width {
            Some(width) => format!("{item:0width$}"),
            None => LETTERS[item as usize..=item as usize].to_owned(),
        })
    }
}

fn bad_range(fault: &str) -> Diagnostic {
    Diagnostic::new(format!("a host range {fault}"))
        .hint("ranges look like `web[1:20]`, `web[01:20:2]` or `db-[a:f]`")
}
