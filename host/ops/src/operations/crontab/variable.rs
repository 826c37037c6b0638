use plan_core::{Diagnostic, Verb};

use super::stored::Stored;
use super::table::without_headers;
use crate::model::{Host, Operation, Stop, Table, Thing};
use crate::operations::files::edit::lines::Lines;
use crate::schema::Name;
use crate::{HostPath, Sources};

fields! {
    /// Sets or removes a variable of a crontab, such as `PATH` or `MAILTO`.
    ///
    /// A new one goes at the top, so that every job has it.
    pub struct Variable {
        /// Its name.
        #[needs(Code)] variable: Name,
        /// It is written in double quotes.
        #[needs(Code)] value: String = String::new(),
        /// Whether it should be there.
        present: bool = true,
        /// Whose crontab. By default, that of the user that the step runs as.
        #[needs(Privilege)] user: Option<Name> = None,
        /// A file such as `/etc/cron.d/backup`, in place of the user's crontab.
        #[needs(Write)] file: Option<HostPath> = None,
        /// Put a new one above this variable, which must be there.
        #[needs(Nothing)] insert_before: Option<Name> = None,
        /// Put a new one below this variable, likewise.
        #[needs(Nothing)] insert_after: Option<Name> = None,
    }
}

impl Operation for Variable {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        match self.variable.0.contains([' ', '=']) || self.value.contains(['\n', '\r']) {
            true => Err(Diagnostic::new("`variable` must be one word, and `value` one line")),
            false => Ok(()),
        }
    }

    fn subject(&self) -> String {
        self.variable.to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let given = self.user.as_ref().map(|user| user.0.as_str());
        let stored = Stored::find(host, given, &self.file)?;
        let stored = stored.ok_or_else(|| Table::Users.lacks(given.unwrap_or_default()))?;
        let (line, old) =
            (format!("{}=\"{}\"", self.variable, self.value), without_headers(&stored.text));
        let mut file = Lines::parse(old)?;
        let sets = |name: &Name, text: &[u8]| {
            text.strip_prefix(name.0.as_bytes())
                .is_some_and(|it| it.trim_ascii_start().starts_with(b"="))
        };
        let place_of = |name: &Name| file.lines.iter().position(|it| sets(name, it.text));
        let verb = if !self.present {
            file.lines.retain(|it| !sets(&self.variable, it.text));
            Verb::Remove
        } else if place_of(&self.variable).is_some() {
            file.lines
                .iter_mut()
                .filter(|it| sets(&self.variable, it.text))
                .for_each(|it| it.text = line.as_bytes());
            Verb::Update
        } else {
            let needed = |name| {
                place_of(name)
                    .ok_or_else(|| Stop::error(format!("the crontab has no variable {name}")))
            };
            let at = match (&self.insert_before, &self.insert_after) {
                (_, Some(name)) => needed(name)? + 1,
                (Some(name), None) => needed(name)?,
                (None, None) => 0,
            };
            file.splice(at..at, [line.as_bytes()]);
            Verb::Add
        };
        let new = file.into_bytes();
        if new == old {
            return Ok(());
        }
        let thing = Thing::named("cron variable", format!("{} of {}", self.variable, stored.user));
        stored.replace(host, new, thing, vec![verb.the("variable")])
    }
}
