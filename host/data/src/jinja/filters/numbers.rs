//! Filters that read numbers and calculate.

use minijinja::value::ValueKind;
use minijinja::{Error, Value};

use crate::jinja::call::{Call, Definition, Outcome};
use crate::jinja::values::{attribute, bounded_count, is_list};

pub const FILTERS: &[Definition] = &[
    ("float", "default", float),
    ("int", "default base", int),
    ("log", "base", log),
    ("pow", "y", |call| {
        real(call, call.number_of(call.input)?.powf(call.number_of(&call.required("y")?)?))
    }),
    ("root", "base", |call| {
        let (number, base) =
            (call.number_of(call.input)?, call.number_of(&call.get("base").unwrap_or(2.into()))?);
        real(call, if base == 2.0 { number.sqrt() } else { number.powf(1.0 / base) })
    }),
    ("round", "precision method", round),
    ("sum", "attribute start", sum),
];

/// In the engine's smallest type that holds it, since only that can be an index.
pub fn integer(number: i128) -> Value {
    i64::try_from(number).map_or(number.into(), Value::from)
}

/// Python's `float`, or `None` where that fails. A secret or an unavailable value stays an error.
pub fn as_float(call: &Call, value: &Value) -> Result<Option<f64>, Error> {
    Ok(match call.known(value)?.as_str() {
        Some(text) => without_underscores(text.trim()).and_then(|it| it.parse().ok()),
        None => call.number_of(value).ok(),
    })
}

fn without_underscores(text: &str) -> Option<String> {
    text.split('_').all(|part| !part.is_empty()).then(|| text.replace('_', ""))
}

fn float(call: &Call) -> Outcome {
    Ok(as_float(call, call.input)?.map_or(call.given("default").unwrap_or(0.0.into()), Value::from))
}

fn int(call: &Call) -> Outcome {
    if call.input.is_integer() {
        return Ok(call.input.clone());
    }
    let base = call.size("base", 10)?;
    let rounded = as_float(call, call.input)?.filter(|it| it.is_finite()).map(|it| it as i128);
    let number = call.input.as_str().and_then(|text| parse_integer(text.trim(), base)).or(rounded);
    Ok(number.map_or(call.given("default").unwrap_or(0.into()), integer))
}

fn parse_integer(text: &str, base: usize) -> Option<i128> {
    let text = without_underscores(text)?.to_ascii_lowercase();
    let (sign, digits) = text.split_at(usize::from(text.starts_with(['-', '+'])));
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find_map(|(prefix, radix)| {
        Some((digits.strip_prefix(prefix).filter(|_| base == 0 || base == radix)?, radix))
    });
    let (digits, radix) = prefixed.unwrap_or((digits, if base == 0 { 10 } else { base }));
    i128::from_str_radix(
        &[sign, digits].concat(),
        (2..=36).contains(&radix).then_some(radix as u32)?,
    )
    .ok()
}

fn real(call: &Call, number: f64) -> Outcome {
    if number.is_finite() {
        Ok(number.into())
    } else {
        Err(call.error("has no result for these numbers"))
    }
}

fn log(call: &Call) -> Outcome {
    let number = call.number_of(call.input)?;
    let base = call.get("base").map(|it| call.number_of(&it)).transpose()?;
    real(
        call,
        match base {
            None => number.ln(),
            Some(10.0) => number.log10(),
            Some(base) => number.ln() / base.ln(),
        },
    )
}

fn round(call: &Call) -> Outcome {
    let precision = call.integer("precision")?.unwrap_or(0).clamp(-300, 300) as i32;
    let (value, number, scale) = (call.input, call.number_of(call.input)?, 10f64.powi(precision));
    Ok(match (&*call.word_or("method", "common")?, usize::try_from(precision)) {
        ("ceil", _) => ((number * scale).ceil() / scale).into(),
        ("floor", _) => ((number * scale).floor() / scale).into(),
        ("common", Ok(_)) if value.is_integer() => value.clone(),
        // Formatting rounds the exact value, and a half to the even side, as Python does.
        ("common", Ok(digits)) => format!("{number:.digits$}").parse().unwrap_or(number).into(),
        ("common", Err(_)) => {
            let unit = 10f64.powi(-precision);
            let rounded = (number / unit).round_ties_even() * unit;
            if value.is_integer() { (rounded as i64).into() } else { rounded.into() }
        }
        _ => return Err(call.error("has the methods `common`, `ceil` and `floor`")),
    })
}

fn sum(call: &Call) -> Outcome {
    let (path, start) = (call.get("attribute"), call.get("start").unwrap_or(0.into()));
    let mut items = call
        .items()?
        .into_iter()
        .map(|it| path.as_ref().map_or(it.clone(), |path| attribute(&it, path)));
    if !is_list(&start) {
        return items.try_fold(start, |sum, item| add(call, &sum, &item));
    }
    let mut all = call.items_of(&start)?;
    for item in items {
        if !is_list(&item) && !item.is_undefined() {
            return Err(call.error("can add only lists to a list"));
        }
        all.append(&mut call.items_of(&item)?);
        bounded_count(all.len())?;
    }
    Ok(all.into())
}

fn add(call: &Call, a: &Value, b: &Value) -> Outcome {
    let whole = |it: &Value| {
        (it.is_integer() || it.kind() == ValueKind::Bool)
            .then(|| i128::try_from(it.clone()).ok())?
    };
    match whole(a).zip(whole(b)) {
        Some((a, b)) => a.checked_add(b).map(integer).ok_or_else(|| call.error("is too large")),
        None => Ok((call.number_of(a)? + call.number_of(b)?).into()),
    }
}
