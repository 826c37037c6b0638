//! Takes the values of a host's secrets out of what it prints.

use std::sync::Arc;

use plan_core::{Diagnostic, DiffBody, Forecast, text};
use plan_ops::schema::Encoding;

use crate::{Failure, Message};

/// A shorter line of a longer value, such as a brace, gives nothing away.
const SHORTEST_LINE: usize = 4;

#[derive(Clone, Default)]
pub struct Mask {
    /// Each way in which a value may be printed, and its secret's name.
    forms: Vec<(Vec<u8>, Arc<str>)>,
}

impl Mask {
    pub fn add(&mut self, name: &str, value: &[u8]) {
        let encoded = Encoding::ALL.into_iter().filter_map(|encoding| encoding.apply(value).ok());
        // What surrounds the value may be quoted along with it.
        let encoded = encoded.map(|form| form.trim_matches(['"', '\'', '=']).as_bytes().to_vec());
        let lines = value.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        let mut forms: Vec<Vec<u8>> = encoded
            .chain(lines.flat_map(|line| [line.to_vec(), text::from_bytes(line).into_bytes()]))
            .filter(|form| form.len() >= SHORTEST_LINE)
            .chain([value.to_vec()])
            .collect();
        forms.sort();
        forms.dedup();
        let name: Arc<str> = name.into();
        self.forms.extend(forms.into_iter().map(|form| (form, name.clone())));
    }

    /// Gives whether anything was hidden.
    pub fn bytes(&self, bytes: &mut Vec<u8>) -> bool {
        let mut found: Vec<(usize, usize, &str)> = Vec::new();
        for (form, name) in &self.forms {
            let starts = memchr::memmem::find_iter(bytes, form);
            found.extend(starts.map(|start| (start, start + form.len(), &**name)));
        }
        if found.is_empty() {
            return false;
        }
        found.sort_unstable();
        let (mut masked, mut next) = (Vec::with_capacity(bytes.len()), 0);
        for (start, end, name) in found {
            if start >= next {
                masked.extend([&bytes[next..start], b"[secret ", name.as_bytes(), b"]"].concat());
            }
            next = next.max(end);
        }
        masked.extend(&bytes[next..]);
        *bytes = masked;
        true
    }

    fn text(&self, text: &mut String) {
        let mut bytes = text.as_bytes().to_vec();
        if self.bytes(&mut bytes) {
            *text = text::from_bytes(&bytes);
        }
    }

    pub fn report(&self, failure: Option<&mut Failure>, messages: &mut [Message]) {
        let said = messages.iter_mut().map(|message| &mut message.text);
        let all = said.chain(failure.map(|failure| &mut failure.error));
        for Diagnostic { message, notes, hint, .. } in all.filter(|_| !self.forms.is_empty()) {
            notes.iter_mut().chain(hint).chain([message]).for_each(|text| self.text(text));
        }
    }

    /// For a value in a file that no step is known to put it in.
    pub fn diffs(&self, forecast: &mut Forecast) {
        let Some(detail) = forecast.detail.as_mut().filter(|_| !self.forms.is_empty()) else {
            return;
        };
        for index in 0..detail.diffs.len() {
            if let DiffBody::Hunks(hunks) = &detail.diffs[index].body
                && self.bytes(&mut hunks.clone().into())
            {
                Arc::make_mut(detail).diffs[index].body = DiffBody::Secret;
            }
        }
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
            ("one%27two b25lJ3R3bw==", "[secret a] [secret a]=="),
            ("2: first line }", "2: [secret key] }"),
        ] {
            let mut bytes = printed.as_bytes().to_vec();
            mask.bytes(&mut bytes);
            assert_eq!(String::from_utf8(bytes).unwrap(), shown);
        }
    }
}
