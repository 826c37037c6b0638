//! Takes the values of a host's secrets out of what it prints.

use std::collections::BTreeSet;
use std::sync::Arc;

use memchr::memmem::find_iter;
use plan_core::{Call, Diagnostic, Diff, DiffBody, Forecast, Privacy, Step, secret_marker, text};
use plan_ops::HostPath;
use plan_ops::model::PathState;
use plan_ops::schema::Encoding;

use crate::{Drift, Failure, Message};

/// A shorter line of a longer value, such as a brace, gives nothing away.
const SHORTEST_LINE: usize = 4;

const TOO_LONG_FOR_CHANCE: usize = 8;

/// Each shell's `set -x` quotes in a way of its own, so a value is looked for without these.
const QUOTING: &[u8] = b"'\"\\";

#[derive(Clone, Default)]
pub struct Mask {
    own: Vec<Hidden>,
    /// All of the project's secrets, which hosts share.
    pub(super) project: Option<Arc<Mask>>,
}

#[derive(Clone)]
struct Hidden {
    /// Empty for a value that the deploy itself has hidden.
    name: String,
    value: Vec<u8>,
    /// The other ways in which it may be printed, less their quoting.
    forms: BTreeSet<Vec<u8>>,
}

/// What the value leaves in the base64 of a longer text, such as a whole file, at each of its three alignments.
fn inside_base64(value: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let own_characters = |offset: usize| {
        let text = Encoding::Base64.apply(&[&[0; 2][..offset], value].concat()).ok()?;
        Some(text.as_bytes()[(offset * 4).div_ceil(3)..(offset + value.len()) * 4 / 3].to_vec())
    };
    (0..3).filter(|_| value.len() >= TOO_LONG_FOR_CHANCE).filter_map(own_characters)
}

impl Mask {
    fn all(&self) -> impl Iterator<Item = &Hidden> {
        self.own.iter().chain(self.project.iter().flat_map(|project| &project.own))
    }

    fn is_empty(&self) -> bool {
        self.all().next().is_none()
    }

    /// The first secret whose value one of `facts` has given the deploy, and the deploy has given to `step`.
    pub fn read_back(&self, facts: &[&[u8]], step: &Step) -> Option<&str> {
        let is_in = |it: &Hidden, bytes: &[u8]| find_iter(bytes, &it.value).next().is_some();
        let mut long =
            self.all().filter(|it| it.value.len() >= TOO_LONG_FOR_CHANCE && !it.name.is_empty());
        long.find(|it| is_in(it, step.record.bytes()) && facts.iter().any(|fact| is_in(it, fact)))
            .map(|it| &*it.name)
    }

    /// For a value that the deploy has read back from a host, and gives to a step as plain text.
    pub fn arguments(&self, step: &Step, forecast: &mut Forecast) {
        if self.all().any(|it| {
            it.value.len() >= SHORTEST_LINE
                && find_iter(step.record.bytes(), &it.value).next().is_some()
        }) {
            forecast.privacy = Privacy::Secret;
        }
    }

    /// The values that the deploy has hidden in `call`.
    pub fn add_hidden(&mut self, call: &Call) {
        let values = call.hidden().into_iter().filter(|value| !value.is_empty());
        values.for_each(|value| self.add("", value.as_bytes()));
    }

    pub fn add(&mut self, name: &str, value: &[u8]) {
        // A value that the deploy has hidden may be a secret's too, and is then kept from it.
        if self
            .all()
            .any(|known| known.value == value && (name.is_empty() || !known.name.is_empty()))
        {
            return;
        }
        let encoded = Encoding::ALL.into_iter().filter_map(|encoding| encoding.apply(value).ok());
        let encoded = encoded.map(|form| form.trim_end_matches('=').as_bytes().to_vec());
        let lines = value.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        let forms = encoded
            .chain(inside_base64(value))
            .chain(lines.flat_map(|line| [line.to_vec(), text::from_bytes(line).into_bytes()]))
            .map(|form| Vec::from_iter(form.into_iter().filter(|byte| !QUOTING.contains(byte))))
            .filter(|form| form.len() >= SHORTEST_LINE)
            .collect();
        self.own.push(Hidden { name: name.to_owned(), value: value.to_vec(), forms });
    }

    pub fn has_marker(&self, bytes: &[u8]) -> bool {
        self.all().any(|it| find_iter(bytes, &secret_marker(&it.name)).next().is_some())
    }

    /// Gives whether anything was hidden.
    pub fn bytes(&self, bytes: &mut Vec<u8>) -> bool {
        self.hide(bytes, |_| true)
    }

    /// For the deploy, which knows what it has hidden itself, and may compare output with that.
    pub fn secrets_only(&self, bytes: &mut Vec<u8>) {
        self.hide(bytes, |it| !it.name.is_empty());
    }

    fn hide(&self, bytes: &mut Vec<u8>, is_meant: fn(&&Hidden) -> bool) -> bool {
        if !self.all().any(|it| is_meant(&it)) {
            return false;
        }
        let (places, bare): (Vec<usize>, Vec<u8>) =
            bytes.iter().enumerate().filter(|(_, byte)| !QUOTING.contains(byte)).unzip();
        let mut found: Vec<(usize, usize, &str)> = Vec::new();
        for Hidden { name, value, forms } in self.all().filter(is_meant) {
            found.extend(find_iter(bytes, value).map(|at| (at, at + value.len(), &**name)));
            for form in forms {
                let span = |at: usize| (places[at], places[at + form.len() - 1] + 1, &**name);
                found.extend(find_iter(&bare, form).map(span));
            }
        }
        self.spare_markers(bytes, &mut found);
        if found.is_empty() {
            return false;
        }
        found.sort_unstable();
        let (mut masked, mut next) = (Vec::with_capacity(bytes.len()), 0);
        for (start, end, name) in found {
            if start >= next {
                masked.extend([&bytes[next..start], secret_marker(name).as_bytes()].concat());
            }
            next = next.max(end);
        }
        masked.extend(&bytes[next..]);
        *bytes = masked;
        true
    }

    /// Output is masked again in the error that quotes it, and a value may be part of a marker.
    fn spare_markers(&self, bytes: &[u8], found: &mut Vec<(usize, usize, &str)>) {
        if found.is_empty() {
            return;
        }
        let mut is_marker = vec![false; bytes.len()];
        for marker in self.all().map(|it| secret_marker(&it.name)) {
            find_iter(bytes, &marker).for_each(|at| is_marker[at..at + marker.len()].fill(true));
        }
        found.retain(|&(start, end, _)| is_marker[start..end].contains(&false));
    }

    pub fn text(&self, text: &mut String) {
        let mut bytes = text.as_bytes().to_vec();
        if self.bytes(&mut bytes) {
            *text = text::from_bytes(&bytes);
        }
    }

    pub fn report(&self, mut failure: Option<&mut Failure>, messages: &mut [Message]) {
        match failure.as_mut().and_then(|it| it.drift.as_deref_mut()) {
            Some(Drift::Step { now: Err(error), .. }) => self.text(error),
            Some(Drift::Path { then, now }) => {
                for state in [then, now] {
                    if let PathState::Link(target) = state {
                        let mut bytes = target.bytes().to_vec();
                        self.bytes(&mut bytes);
                        *target = HostPath::new(bytes);
                    }
                }
            }
            _ => {}
        }
        let said = messages.iter_mut().map(|message| &mut message.text);
        let all = said.chain(failure.map(|failure| &mut failure.error));
        for Diagnostic { message, notes, hint, .. } in all {
            notes.iter_mut().chain(hint).chain([message]).for_each(|text| self.text(text));
        }
    }

    /// For a value in a file that no step is known to put it in, and in what a guard printed.
    pub fn diffs(&self, forecast: &mut Forecast) {
        let Some(detail) = forecast.detail.as_mut().filter(|_| !self.is_empty()) else {
            return;
        };
        for index in 0..detail.reasons.len() {
            let mut reason = detail.reasons[index].clone();
            reason.texts_mut().into_iter().for_each(|text| self.text(text));
            if reason != detail.reasons[index] {
                Arc::make_mut(detail).reasons[index] = reason;
            }
        }
        for index in 0..detail.diffs.len() {
            if self.is_in(&detail.diffs[index]) {
                Arc::make_mut(detail).diffs[index].body = DiffBody::Secret;
            }
        }
    }

    pub fn is_in(&self, diff: &Diff) -> bool {
        matches!(&diff.body, DiffBody::Hunks(hunks) if self.bytes(&mut hunks.clone().into()))
    }
}

#[cfg(test)]
mod tests {
    use super::Mask;

    #[test]
    fn overlapping_values_lines_and_encodings_are_hidden() {
        let mut mask = Mask::default();
        mask.add("a", b"one'two");
        mask.add("b", b"two three");
        mask.add("key", b"{\n  first line\n}\n");
        for (printed, shown) in [
            ("<one'two three>", "<[secret a]>"),
            (r"+ X='one'\''two'", "+ X='[secret a]'"),
            (r#"'one'"'"'two'"#, "'[secret a]'"),
            ("one%27two b25lJ3R3bw==", "[secret a] [secret a]=="),
            ("eD10d28gdGhyZWUK", "eD1[secret b]UK"),
            ("2: first line }", "2: [secret key] }"),
        ] {
            let mut bytes = printed.as_bytes().to_vec();
            mask.bytes(&mut bytes);
            assert_eq!(String::from_utf8(bytes).unwrap(), shown);
        }
    }

    #[test]
    fn masking_twice_leaves_the_markers_whole() {
        let mut mask = Mask::default();
        mask.add("token", b"secret");
        mask.add("pin", b"token");
        let mut text = "a secret, a token".to_owned();
        for _ in 0..2 {
            mask.text(&mut text);
            assert_eq!(text, "a [secret token], a [secret pin]");
        }
    }
}
