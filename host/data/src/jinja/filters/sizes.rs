//! Sizes in bytes and bits, to and from text such as `1.5 GB`.

use super::numbers::{as_float, integer};
use crate::jinja::call::{Call, Definition, Outcome};

pub const FILTERS: &[Definition] = &[
    ("filesizeformat", "binary", file_size),
    ("human_readable", "isbits unit", readable),
    ("human_to_bytes", "default_unit isbits", to_bytes),
];

const LETTERS: &str = "BKMGTPEZY";
const PREFIXES: [&str; 9] = ["", "kilo", "mega", "giga", "tera", "peta", "exa", "zetta", "yotta"];

fn power_of(size: f64, base: f64) -> usize {
    (1..LETTERS.len()).take_while(|power| size >= base.powi(*power as i32)).count()
}

fn file_size(call: &Call) -> Outcome {
    let size = as_float(call, call.input)?.ok_or_else(|| call.error("needs a number"))?;
    let is_binary = call.flag("binary", false);
    let base = if is_binary { 1024.0 } else { 1000.0 };
    let power = power_of(size, base);
    let (scaled, letter) = (size / base.powi(power as i32), &LETTERS[power..=power]);
    Ok(match power {
        0 if size == 1.0 => "1 Byte".into(),
        0 => format!("{} Bytes", size as i64).into(),
        _ if is_binary => format!("{scaled:.1} {letter}iB").into(),
        _ => format!("{scaled:.1} {}B", letter.replace('K', "k")).into(),
    })
}

fn readable(call: &Call) -> Outcome {
    let size = call.number_of(call.input)?;
    let power = match call.word("unit")? {
        Some(unit) => {
            LETTERS.chars().position(|it| unit.to_uppercase() == it.to_string()).unwrap_or(0)
        }
        None => power_of(size, 1024.0),
    };
    let unit = match (power, call.flag("isbits", false)) {
        (0, true) => "bits".to_owned(),
        (0, false) => "Bytes".to_owned(),
        (_, are_bits) => [&LETTERS[power..=power], if are_bits { "b" } else { "B" }].concat(),
    };
    Ok(format!("{:.2} {unit}", size / 1024f64.powi(power as i32)).into())
}

fn to_bytes(call: &Call) -> Outcome {
    let text = call.text()?;
    let wrong = || call.error("needs a number and a unit, such as `1.5 GB`");
    let (number, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let number: f64 = number.parse().map_err(|_| wrong())?;
    let unit = if unit.trim().is_empty() {
        call.word_or("default_unit", "B")?
    } else {
        unit.trim().to_owned()
    };
    let (symbol, word) = if call.flag("isbits", false) { ("b", "bit") } else { ("B", "byte") };
    let is_unit = |(letter, prefix): (char, &str)| {
        unit.to_uppercase() == letter.to_string()
            || !prefix.is_empty() && unit == format!("{letter}{symbol}")
            || unit.to_lowercase() == format!("{prefix}{word}")
    };
    let power = LETTERS.chars().zip(PREFIXES).position(is_unit).ok_or_else(wrong)?;
    Ok(integer((number * 1024f64.powi(power as i32)).round_ties_even() as i128))
}
