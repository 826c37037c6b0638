//! Checks a schedule, so that a bad one is an error in the deploy and not on the host.

use plan_core::Diagnostic;

const SPECIAL: [&str; 8] =
    ["@reboot", "@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly"];

/// In the order of a line: the argument, its range, and the names of its values from the lowest.
const FIELDS: [(&str, u32, u32, &str); 5] = [
    ("minute", 0, 59, ""),
    ("hour", 0, 23, ""),
    ("day_of_month", 1, 31, ""),
    ("month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"),
    ("day_of_week", 0, 7, "sun mon tue wed thu fri sat"),
];

pub fn check(fields: [&str; 5], special: Option<&str>) -> Result<(), Diagnostic> {
    match special {
        Some(_) if fields != ["*"; 5] => {
            return Err(Diagnostic::new(
                "give `special_time` or the fields of a schedule, not both",
            ));
        }
        Some(special) if !SPECIAL.contains(&special) => {
            let error = Diagnostic::new(format!("`special_time` cannot be `{special}`"));
            return Err(error.suggest(special, SPECIAL));
        }
        _ => {}
    }
    for (text, (name, low, high, names)) in fields.into_iter().zip(FIELDS) {
        let digits = |word: &str| word.parse::<u32>().ok().filter(|_| !word.starts_with('+'));
        let value = |word: &str| {
            let named = names.split_whitespace().position(|name| name.eq_ignore_ascii_case(word));
            named.map(|at| low + at as u32).or(digits(word)).filter(|it| (low..=high).contains(it))
        };
        let is_valid = |item: &str| {
            let (range, step) = item.split_once('/').map_or((item, None), |(a, b)| (a, Some(b)));
            let is_range_valid = match range.split_once('-') {
                // Sunday is both 0 and 7, so `fri-sun` runs forwards.
                Some((from, to)) => value(from)
                    .zip(value(to))
                    .is_some_and(|(from, to)| from <= to || high == 7 && to == 0),
                None => range == "*" || value(range).is_some() && step.is_none(),
            };
            is_range_valid && step.is_none_or(|step| digits(step).is_some_and(|step| step > 0))
        };
        if !text.split(',').all(is_valid) {
            return Err(Diagnostic::new(format!("`{name}` cannot be `{text}`")).hint(format!(
                "it takes numbers from {low} to {high}, in forms like `*`, `5`, `1-5`, `*/2` and `1,3`"
            )));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::check;

    #[test]
    fn schedules_are_read_as_cron_reads_them() {
        assert!(check(["*/5", "1-5,23", "31", "Jan-mar", "fri-sun"], None).is_ok());
        for minute in ["60", "5-1", "*/0", "1,", "5/2", "1 2", "mon", "+1", "-"] {
            assert!(check([minute, "*", "*", "*", "*"], None).is_err(), "{minute}");
        }
    }
}
