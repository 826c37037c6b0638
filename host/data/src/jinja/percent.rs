//! Python's `%` on text.

use minijinja::value::ValueKind;
use minijinja::{Error, State, Value};

use super::secrets::known_text;
use super::{bounded, invalid, print};

/// The most that Rust's formatting takes, with room for what `%g` adds.
const MOST_DIGITS: usize = 65_000;

/// A list stands for Python's tuple, except where the format has one place and the list has not one item.
pub fn percent_format(state: &State, format: &str, values: &Value) -> Result<String, Error> {
    let is_list = matches!(values.kind(), ValueKind::Seq | ValueKind::Iterable);
    let has_one_place = format.replace("%%", "").matches(['%', '*']).count() == 1;
    let items = if is_list { values.try_iter()?.collect() } else { Vec::new() };
    if is_list && (items.len() == 1 || !has_one_place) {
        fill(state, format, &items)
    } else {
        fill(state, format, std::slice::from_ref(values))
    }
}

pub fn fill(state: &State, mut format: &str, values: &[Value]) -> Result<String, Error> {
    let map = values.first().filter(|it| values.len() == 1 && it.kind() == ValueKind::Map);
    let (mut result, mut values) = (String::new(), values.iter());
    let mut next = || values.next().cloned().ok_or_else(|| invalid("the format needs more values"));
    while let Some((before, mut rest)) = format.split_once('%') {
        result.push_str(before);
        let mut named = None;
        if let Some((key, after)) = rest.strip_prefix('(').and_then(|it| it.split_once(')')) {
            named = Some(map.ok_or_else(|| invalid("the format needs a map"))?.get_attr(key)?);
            rest = after;
        }
        let flags = take(&mut rest, |c| "-+ #0".contains(c));
        let width = count(&mut rest, &mut next)?;
        let has_precision = !take(&mut rest, |c| c == '.').is_empty();
        let precision = has_precision.then(|| count(&mut rest, &mut next)).transpose()?;
        take(&mut rest, |c| "hlL".contains(c));
        let kind = rest.chars().next().ok_or_else(|| invalid("the format ends after `%`"))?;
        if kind == '%' {
            result.push('%');
        } else {
            let value = named.map_or_else(&mut next, Ok)?;
            result += &Field { flags, width, precision, kind }.write(state, &value)?;
        }
        bounded(result.len())?;
        format = &rest[kind.len_utf8()..];
    }
    if map.is_none() && values.next().is_some() {
        return Err(invalid("the format has fewer places than there are values"));
    }
    Ok(result + format)
}

fn take<'a>(rest: &mut &'a str, is_wanted: fn(char) -> bool) -> &'a str {
    let (taken, after) = rest.split_at(rest.find(|c| !is_wanted(c)).unwrap_or(rest.len()));
    *rest = after;
    taken
}

fn count(rest: &mut &str, next: &mut dyn FnMut() -> Result<Value, Error>) -> Result<usize, Error> {
    bounded(match take(rest, |c| c == '*' || c.is_ascii_digit()) {
        "" => 0,
        "*" => next()?.try_into()?,
        digits => digits.parse().unwrap_or(usize::MAX),
    })
}

struct Field<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    kind: char,
}

impl Field<'_> {
    fn write(&self, state: &State, value: &Value) -> Result<String, Error> {
        if self.kind != 's' || self.width > 0 || self.precision.is_some() {
            known_text(state, value)?;
        }
        let mut text = String::new();
        match self.kind {
            's' => print::write(&mut text, state, value)?,
            'r' => print::repr(&mut text, value, 0)?,
            'c' if value.is_integer() => text.extend(char::from_u32(value.clone().try_into()?)),
            'c' => text.push(value.clone().try_into()?),
            _ => text = self.number(value)?,
        }
        if let (Some(precision), 's' | 'r') = (self.precision, self.kind) {
            text = text.chars().take(precision).collect();
        }
        let blanks = " ".repeat(self.width.saturating_sub(text.chars().count()));
        Ok(if self.flags.contains('-') { text + &blanks } else { blanks + &text })
    }

    fn number(&self, value: &Value) -> Result<String, Error> {
        let number = match value.kind() {
            ValueKind::Bool => f64::from(value.is_true()),
            ValueKind::Number => value.clone().try_into()?,
            kind => return Err(invalid(format!("`%{}` needs a number, not {kind}", self.kind))),
        };
        let whole = i128::try_from(value.clone()).unwrap_or(number as i128);
        let (size, least) = (whole.unsigned_abs(), self.precision.unwrap_or(0).min(MOST_DIGITS));
        let places = self.precision.unwrap_or(6).min(MOST_DIGITS);
        let (prefix, digits) = match self.kind.to_ascii_lowercase() {
            'd' | 'i' | 'u' => ("", format!("{size:0least$}")),
            'x' => ("0x", format!("{size:0least$x}")),
            'o' => ("0o", format!("{size:0least$o}")),
            'e' | 'f' | 'g' if !number.is_finite() => ("", number.abs().to_string().to_lowercase()),
            'f' => ("", format!("{:.places$}", number.abs())),
            'e' => {
                let (digits, exponent) = scientific(number.abs(), places);
                ("", format!("{digits}e{exponent:+03}"))
            }
            'g' => ("", general(number.abs(), places.max(1))),
            _ => return Err(invalid(format!("a format has no `%{}`", self.kind))),
        };
        let is_negative = if "diuxXo".contains(self.kind) { whole < 0 } else { number < 0.0 };
        let asked = ["+", " "].into_iter().find(|sign| self.flags.contains(sign));
        let sign = if is_negative { "-" } else { asked.unwrap_or_default() };
        let prefix = if self.flags.contains('#') { prefix } else { "" };
        let width =
            if self.flags.contains('0') && !self.flags.contains('-') { self.width } else { 0 };
        let zeros = "0".repeat(width.saturating_sub(sign.len() + prefix.len() + digits.len()));
        let text = [sign, prefix, &zeros, &digits].concat();
        Ok(if self.kind.is_ascii_uppercase() { text.to_uppercase() } else { text })
    }
}

fn scientific(number: f64, places: usize) -> (String, i32) {
    let text = format!("{number:.places$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.to_owned(), exponent.parse().unwrap_or(0))
}

fn general(number: f64, significant: usize) -> String {
    let trim = |digits: &str| match digits.contains('.') {
        true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => digits.to_owned(),
    };
    let (digits, exponent) = scientific(number, significant - 1);
    match usize::try_from(significant as i32 - 1 - exponent) {
        Ok(places) if exponent >= -4 => trim(&format!("{number:.places$}")),
        _ => format!("{}e{exponent:+03}", trim(&digits)),
    }
}
