//! Dates and times, always in UTC. There is no clock here.

use std::cmp::Ordering;
use std::fmt::{self, Write};
use std::sync::Arc;

use chrono::format::{Parsed, StrftimeItems};
use chrono::{DateTime, Datelike, NaiveDateTime, Timelike};
use minijinja::value::{DynObject, Object, ObjectRepr, from_args};
use minijinja::{Error, ErrorKind, State, Value};

use super::numbers::as_float;
use crate::jinja::call::{Call, Definition, Outcome};
use crate::jinja::invalid;

pub const FILTERS: &[Definition] =
    &[("strftime", "second utc", strftime), ("to_datetime", "format", parse)];

fn strftime(call: &Call) -> Outcome {
    let second = call
        .get("second")
        .ok_or_else(|| call.error("needs the time in seconds, since a deploy has no clock"))?;
    let time =
        as_float(call, &second)?.and_then(|it| DateTime::from_timestamp(it.floor() as i64, 0));
    format(time.ok_or_else(|| call.error("needs a number of seconds"))?.naive_utc(), &call.text()?)
}

/// Python's `%f` counts microseconds.
fn translate(format: &str) -> String {
    Vec::from_iter(format.split("%%").map(|it| it.replace("%f", "%6f"))).join("%%")
}

fn format(time: NaiveDateTime, format: &str) -> Outcome {
    let mut text = String::new();
    let written = write!(text, "{}", time.and_utc().format(&translate(format)));
    written
        .map(|()| text.into())
        .map_err(|_| invalid(format!("`{format}` is not a format for a time")))
}

fn parse(call: &Call) -> Outcome {
    let (text, format) = (call.text()?, call.word_or("format", "%Y-%m-%d %H:%M:%S")?);
    let read = || {
        let mut parsed = Parsed::new();
        chrono::format::parse(
            &mut parsed,
            &text,
            StrftimeItems::new(&translate(&format).replace(".%6f", "%.f")),
        )?;
        // What the format leaves out is at its start. A field that is set refuses another value.
        if parsed.ordinal().is_none() {
            let _ = (parsed.set_month(1), parsed.set_day(1));
        }
        if parsed.year_mod_100().is_none() {
            let _ = parsed.set_year(1900);
        }
        if parsed.hour_mod_12().is_none() {
            parsed.set_hour(0)?;
        }
        let _ = parsed.set_minute(0);
        match parsed.offset() {
            Some(_) => parsed.to_datetime().map(|it| it.naive_utc()),
            None => parsed.to_naive_datetime_with_offset(0),
        }
    };
    let time =
        read().map_err(|error| call.error(&format!("cannot read this as `{format}`: {error}")))?;
    Ok(Value::from_object(Time(time)))
}

#[derive(Debug)]
pub struct Time(NaiveDateTime);

impl Time {
    fn iso(&self, separator: char) -> String {
        let fraction = if self.0.nanosecond() == 0 { "" } else { "%.6f" };
        self.0.format(&format!("%F{separator}%T{fraction}")).to_string()
    }
}

impl Object for Time {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        Some(match key.as_str()? {
            "year" => self.0.year().into(),
            "month" => self.0.month().into(),
            "day" => self.0.day().into(),
            "hour" => self.0.hour().into(),
            "minute" => self.0.minute().into(),
            "second" => self.0.second().into(),
            _ => return None,
        })
    }

    fn call_method(
        self: &Arc<Self>,
        _: &State,
        name: &str,
        args: &[Value],
    ) -> Result<Value, Error> {
        match (name, args) {
            ("strftime", _) => format(self.0, from_args::<(&str,)>(args)?.0),
            ("isoformat", []) => Ok(self.iso('T').into()),
            ("timestamp", []) => Ok((self.0.and_utc().timestamp_micros() as f64 / 1e6).into()),
            ("weekday", []) => Ok(self.0.weekday().num_days_from_monday().into()),
            _ => Err(ErrorKind::UnknownMethod.into()),
        }
    }

    fn custom_cmp(self: &Arc<Self>, other: &DynObject) -> Option<Ordering> {
        Some(self.0.cmp(&other.downcast_ref::<Time>()?.0))
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.iso(' '))
    }
}
