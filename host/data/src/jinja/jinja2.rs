//! What Jinja2 has and MiniJinja lacks, or does otherwise.

use minijinja::value::{Kwargs, from_args};
use minijinja::{Environment, Error, State, Value, filters};

use super::secrets::has_marks;
use super::{LARGEST_OUTPUT, invalid, print, too_large};

pub fn add(environment: &mut Environment<'static>) {
    environment.set_unknown_method_callback(method);
    environment.add_filter("int", number(filters::int, 0.into()));
    environment.add_filter("float", number(filters::float, 0.0.into()));
    environment.add_filter("join", join);
    environment.add_filter("lower", textual(str::to_lowercase));
    environment.add_filter("upper", textual(str::to_uppercase));
    environment.add_filter("replace", replace);
    environment.add_filter("round", round);
    environment.add_filter("string", print::string);
    environment.add_filter("truncate", truncate);
}

/// The way round an error that Jinja2 would not have.
pub fn hint(cause: &str) -> Option<&'static str> {
    let is_change = |name: &&str| cause.ends_with(&format!("has no method named {name}"));
    if cause.contains("% operator on unsupported types string") {
        Some("write `'%s' | format(value)`")
    } else if ["append", "extend", "insert", "pop", "remove", "update"].iter().any(is_change) {
        Some(
            "values cannot change: write `{% set ns = namespace(all=[]) %}`, \
             then `{% set ns.all = ns.all + [item] %}`",
        )
    } else if cause.ends_with("` is undefined") {
        Some(
            "a template sees its `vars`, `host.name`, `host.groups`, `host.data.KEY` and `inventory`",
        )
    } else {
        None
    }
}

/// A filter's only argument, by position or by name.
fn argument(given: Option<Value>, options: &Kwargs, name: &str) -> Result<Option<Value>, Error> {
    let named: Option<Value> = options.get(name)?;
    options.assert_all_used()?;
    Ok(given.or(named))
}

/// Only text that is no number gives the default: a secret or an unavailable value stays an error.
fn number(
    convert: fn(&State, &Value) -> Result<Value, Error>,
    zero: Value,
) -> impl Fn(&State, Value, Option<Value>, Kwargs) -> Result<Value, Error> {
    move |state, value, default, options| {
        let default = argument(default, &options, "default")?.unwrap_or(zero.clone());
        match value.as_str() {
            Some(text) if !has_marks(text) => {
                Ok(convert(state, &text.trim().into()).unwrap_or(default))
            }
            _ if value.is_none() => Ok(default),
            _ => convert(state, &value),
        }
    }
}

/// The engine's own would not write a list or a number as Python does.
fn textual(change: fn(&str) -> String) -> impl Fn(&State, Value) -> Result<String, Error> {
    move |state, value| Ok(change(&print::string(state, &value)?))
}

fn replace(
    state: &State,
    value: Value,
    old: Value,
    new: Value,
    count: Option<usize>,
) -> Result<String, Error> {
    let text = |value: &Value| print::string(state, value);
    Ok(text(&value)?.replacen(&text(&old)?, &text(&new)?, count.unwrap_or(usize::MAX)))
}

/// The engine's own would pass over an undefined item, such as a host's missing address.
fn join(
    state: &State,
    items: &Value,
    separator: Option<&Value>,
    options: Kwargs,
) -> Result<String, Error> {
    let path: Option<String> = options.get("attribute")?;
    let separator = argument(separator.cloned(), &options, "d")?;
    let separator = separator.map(|it| print::string(state, &it)).transpose()?.unwrap_or_default();
    let mut text = if items.is_undefined() { print::string(state, items)? } else { String::new() };
    for (index, mut item) in items.try_iter()?.enumerate() {
        for key in path.iter().flat_map(|path| path.split('.')) {
            item = item.get_item(&key.parse::<usize>().map_or(key.into(), Value::from))?;
        }
        text.push_str(if index == 0 { "" } else { &separator });
        print::write(&mut text, state, &item)?;
    }
    Ok(text)
}

fn round(
    value: Value,
    precision: Option<i32>,
    method: Option<String>,
    options: Kwargs,
) -> Result<Value, Error> {
    let precision = precision.or(options.get("precision")?).unwrap_or(0).clamp(-300, 300);
    let method = method.or(options.get("method")?);
    options.assert_all_used()?;
    let (number, scale) = (f64::try_from(value.clone())?, 10f64.powi(precision));
    Ok(match (method.as_deref().unwrap_or("common"), usize::try_from(precision)) {
        ("ceil", _) => ((number * scale).ceil() / scale).into(),
        ("floor", _) => ((number * scale).floor() / scale).into(),
        ("common", Ok(_)) if value.is_integer() => value,
        // Formatting rounds the exact value, and a half to the even side, as Python does.
        ("common", Ok(digits)) => format!("{number:.digits$}").parse().unwrap_or(number).into(),
        ("common", Err(_)) => {
            let unit = 10f64.powi(-precision);
            let rounded = (number / unit).round_ties_even() * unit;
            if value.is_integer() { (rounded as i64).into() } else { rounded.into() }
        }
        _ => return Err(invalid("the method of `round` is `common`, `ceil` or `floor`")),
    })
}

fn truncate(
    value: Value,
    length: Option<usize>,
    kills_words: Option<bool>,
    end: Option<String>,
    options: Kwargs,
) -> Result<String, Error> {
    let text = value.as_str().filter(|text| !has_marks(text));
    let text = text.ok_or_else(|| invalid("`truncate` needs plain text"))?;
    let length = length.or(options.get("length")?).unwrap_or(255);
    let kills_words = kills_words.or(options.get("killwords")?).unwrap_or(false);
    let end = end.or(options.get("end")?).unwrap_or_else(|| "...".to_owned());
    let leeway = options.get::<Option<usize>>("leeway")?.unwrap_or(5);
    options.assert_all_used()?;
    if text.chars().count() <= length.saturating_add(leeway) {
        return Ok(text.to_owned());
    }
    let kept: String = text.chars().take(length.saturating_sub(end.chars().count())).collect();
    let words = kept.rsplit_once(' ').filter(|_| !kills_words).map_or(&*kept, |(words, _)| words);
    Ok(format!("{words}{end}"))
}

pub fn method(state: &State, value: &Value, name: &str, args: &[Value]) -> Result<Value, Error> {
    let text = value.as_str().filter(|text| !has_marks(text));
    let (Some(text), "ljust" | "rjust") = (text, name) else {
        return minijinja_contrib::pycompat::unknown_method_callback(state, value, name, args);
    };
    let (width, fill): (usize, Option<char>) = from_args(args)?;
    if width > LARGEST_OUTPUT {
        return Err(invalid(too_large()));
    }
    let fill = fill.unwrap_or(' ').to_string().repeat(width.saturating_sub(text.chars().count()));
    Ok(if name == "ljust" { format!("{text}{fill}") } else { format!("{fill}{text}") }.into())
}
