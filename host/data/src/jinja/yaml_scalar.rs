//! Unquoted scalars of YAML 1.1, as PyYAML reads them.

use minijinja::Value;

/// `0644` is octal, `1.10` a float and `1:30` is 90. Dates stay text.
pub fn yaml_scalar(typed: &str) -> Value {
    match typed {
        "" | "~" | "null" | "Null" | "NULL" => ().into(),
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => true.into(),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => false.into(),
        ".nan" | ".NaN" | ".NAN" => f64::NAN.into(),
        _ => number(typed).unwrap_or_else(|| typed.into()),
    }
}

fn number(typed: &str) -> Option<Value> {
    let unsigned = typed.strip_prefix(['-', '+']).unwrap_or(typed);
    let sign: i8 = if typed.starts_with('-') { -1 } else { 1 };
    let starts_with_point =
        typed.as_bytes().get(..2).is_some_and(|it| matches!(it, [b'.', b'0'..=b'9']));
    if matches!(unsigned, ".inf" | ".Inf" | ".INF") {
        Some((f64::from(sign) * f64::INFINITY).into())
    } else if !unsigned.starts_with(|c: char| c.is_ascii_digit()) && !starts_with_point {
        None
    } else if let Some((whole, fraction)) = unsigned.split_once('.') {
        Some((f64::from(sign) * float(whole, fraction)?).into())
    } else {
        let number = i128::from(sign) * integer(unsigned)?;
        Some(i64::try_from(number).map_or(number.into(), Value::from))
    }
}

fn integer(text: &str) -> Option<i128> {
    match text.as_bytes() {
        [b'0', b'x', ..] => digits(&text[2..], 16),
        [b'0', b'b', ..] => digits(&text[2..], 2),
        [b'0', ..] => digits(text, 8),
        _ => sexagesimal(text),
    }
}

fn digits(text: &str, radix: u32) -> Option<i128> {
    let are_digits = text.chars().all(|c| c == '_' || c.is_digit(radix));
    i128::from_str_radix(&are_digits.then(|| text.replace('_', ""))?, radix).ok()
}

/// Also a decimal number, which has no colon.
fn sexagesimal(text: &str) -> Option<i128> {
    let mut parts = text.split(':');
    let first = digits(parts.next()?, 10)?;
    parts.try_fold(first, |sum, part| {
        let is_short = part.len() <= 2 && !part.contains('_');
        sum.checked_mul(60)?.checked_add(digits(part, 10).filter(|&it| is_short && it < 60)?)
    })
}

fn float(whole: &str, fraction: &str) -> Option<f64> {
    let whole_number = if whole.is_empty() { 0 } else { sexagesimal(whole)? };
    let (places, exponent) = fraction.split_once(['e', 'E']).unwrap_or((fraction, "+0"));
    let is_valid = places.chars().all(|c| c == '_' || c.is_ascii_digit())
        && exponent.starts_with(['-', '+'])
        && (places == fraction || !whole.contains(':'));
    is_valid.then(|| format!("{whole_number}.{}e{exponent}", places.replace('_', "")))?.parse().ok()
}
