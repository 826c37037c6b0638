//! Edits one job of a crontab, and keeps every other byte.

use bstr::ByteSlice;
use plan_core::{Diagnostic, text};

use crate::operations::files::shared::lines::Lines;

/// The comment above a named job. Those of other tools are read too, so that their jobs are taken over.
const MARKERS: [&str; 3] = ["# plan: ", "# pyinfra-name=", "#Ansible: "];

pub struct Job<'a> {
    pub name: Option<&'a str>,
    pub schedule: &'a str,
    pub command: &'a str,
}

/// A job that a crontab has.
struct Entry<'a> {
    /// Its line. A name stands on the one before.
    at: usize,
    name: Option<&'a [u8]>,
    schedule: String,
    command: &'a [u8],
}

fn marked_name(line: &[u8]) -> Option<&[u8]> {
    MARKERS.iter().find_map(|marker| line.strip_prefix(marker.as_bytes())).map(<[u8]>::trim_ascii)
}

fn entries<'a>(file: &Lines<'a>) -> Vec<Entry<'a>> {
    let entry = |at: usize| {
        let mut rest = file.lines[at].text.trim_ascii();
        let count = match rest.first()? {
            b'@' => 1,
            b'*' | b'0'..=b'9' => 5,
            _ => return None,
        };
        let mut fields = Vec::new();
        for _ in 0..count {
            let (field, tail) = rest.split_at(rest.find_byteset(b" \t")?);
            fields.push(text::from_bytes(field));
            rest = tail.trim_ascii_start();
        }
        let name = at.checked_sub(1).and_then(|above| marked_name(file.lines[above].text));
        Some(Entry { at, name, schedule: fields.join(" "), command: rest })
    };
    (0..file.lines.len()).filter_map(entry).collect()
}

impl Job<'_> {
    /// The entries that are this job: those of its name, or else unnamed ones with its command.
    fn find<'a>(&self, file: &Lines<'a>, present: bool) -> Vec<Entry<'a>> {
        let (mut found, name) = (entries(file), self.name.map(str::as_bytes));
        if name.is_some() && found.iter().any(|entry| entry.name == name) {
            found.retain(|entry| entry.name == name);
            return found;
        }
        let takes_named = !present && name.is_none();
        found.retain(|entry| {
            entry.command == self.command.as_bytes() && (entry.name.is_none() || takes_named)
        });
        if name.is_some() {
            // At another time, the same command may be another job.
            found.retain(|entry| entry.schedule == self.schedule);
        }
        found
    }

    /// Whether a job at another time is taken for this one, by nothing but its command.
    pub fn displaces(&self, old: &[u8]) -> Result<bool, Diagnostic> {
        let found = self.find(&Lines::parse(old)?, true);
        Ok(self.name.is_none() && found.iter().any(|entry| entry.schedule != self.schedule))
    }

    /// The commands of the jobs that it would take the place of.
    pub fn old_commands(&self, old: &[u8]) -> Result<Vec<String>, Diagnostic> {
        Ok(self
            .find(&Lines::parse(old)?, true)
            .iter()
            .map(|entry| text::from_bytes(entry.command))
            .collect())
    }

    /// The new crontab, and the reasons for it, which quote no command.
    pub fn edit(&self, old: &[u8], present: bool) -> Result<(Vec<u8>, Vec<String>), Diagnostic> {
        let line = format!("{} {}", self.schedule, self.command);
        let marker = self.name.map(|name| format!("{}{name}", MARKERS[0]));
        let (mut file, mut reasons) = (Lines::parse(old)?, Vec::new());
        let mut found = self.find(&file, present);
        let exact = found.iter().position(|entry| entry.schedule == self.schedule);
        let kept = (present && !found.is_empty()).then(|| found.remove(exact.unwrap_or(0)));
        let mut splices: Vec<(std::ops::Range<usize>, Vec<&[u8]>)> = Vec::new();
        let marker: Vec<&[u8]> = marker.iter().map(String::as_bytes).collect();
        if let Some(entry) = kept {
            if entry.schedule != self.schedule {
                reasons.push(format!("schedule {} → {}", entry.schedule, self.schedule));
            }
            if entry.command != self.command.as_bytes() {
                reasons.push("the command differs".to_owned());
            }
            if !reasons.is_empty() {
                file.lines[entry.at].text = line.as_bytes();
            }
            if entry.name.is_none() && self.name.is_some() {
                reasons.push("name the job".to_owned());
                splices.push((entry.at..entry.at, marker));
            }
        } else if present {
            reasons.push(format!("add a job at {}", self.schedule));
            // A name whose job was deleted or commented out by hand must not claim the new one.
            let end = file.lines.len();
            let is_orphan = file.lines.last().is_some_and(|last| marked_name(last.text).is_some());
            splices.push((
                end - usize::from(is_orphan)..end,
                [marker, vec![line.as_bytes()]].concat(),
            ));
        }
        for entry in found {
            reasons.push(format!("remove the job at {}", entry.schedule));
            splices.push((entry.at - usize::from(entry.name.is_some())..entry.at + 1, Vec::new()));
        }
        splices.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
        splices.into_iter().for_each(|(range, lines)| file.splice(range, lines));
        let mut new = file.into_bytes();
        // cron refuses a last line without an ending.
        if !new.is_empty() && !new.ends_with(b"\n") {
            new.push(b'\n');
        }
        Ok((new, reasons))
    }
}

#[cfg(test)]
mod tests {
    use super::Job;

    fn edited(old: &str, name: Option<&str>, present: bool) -> String {
        let job = Job { name, schedule: "0 3 * * *", command: "run  it" };
        String::from_utf8(job.edit(old.as_bytes(), present).unwrap().0).unwrap()
    }

    #[test]
    fn a_job_that_is_commented_out_or_longer_is_another() {
        let old = "#0 3 * * * run  it\n0 3 * * * run  it now\n";
        assert_eq!(edited(old, None, true), format!("{old}0 3 * * * run  it\n"));
        assert_eq!(edited(old, None, false), old);
    }

    #[test]
    fn a_name_claims_only_the_job_right_below_it() {
        let old = "# plan: a\nMAILTO=x\n@daily other\n";
        assert_eq!(edited(old, Some("a"), false), old);
        assert_eq!(
            edited("#Ansible: a\n@daily x\n", Some("a"), true),
            "#Ansible: a\n0 3 * * * run  it\n"
        );
    }

    #[test]
    fn of_duplicates_the_one_that_matches_stays() {
        let old = "@daily run  it\n0\t3 * * *  run  it\n";
        assert_eq!(edited(old, None, true), "0\t3 * * *  run  it\n");
    }
}
