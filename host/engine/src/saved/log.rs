//! What the hosts' deploys were told. A question or an answer is saved once, however many hosts have it.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexSet;
use plan_core::grants::Origin;
use plan_core::{Call, Source};
use plan_sandbox::FactCall;

use super::convert::{look_up, look_up_any, number};
use super::secrets::KnownSecrets;
use super::{bounded, wire};
use crate::plan::log::{Encoded, Question, Reading};

/// The facts that come from the content of a host's files.
const OF_CONTENT: [&str; 4] =
    ["apt.sources", "files.contents", "files.find_in_file", "files.sha256"];

#[derive(Default)]
pub struct LogTables<'a> {
    questions: IndexSet<&'a Question>,
    answers: IndexSet<&'a [u8]>,
    readings: IndexSet<wire::Reading>,
    /// Hosts share what they read of another, so its address spares looking at it again.
    judged: HashMap<*const [u8], Option<u32>>,
}

impl<'a> LogTables<'a> {
    pub fn add(&mut self, reading: &'a Reading, source: u32, secrets: &KnownSecrets) -> u32 {
        let Reading { question, value, after, is_watched, .. } = reading;
        let value = value
            .as_ref()
            .filter(|it| !OF_CONTENT.contains(&question.name()) || **it == Encoded::unknown());
        let answer = value.and_then(|Encoded(bytes)| {
            *self.judged.entry(Arc::as_ptr(bytes)).or_insert_with(|| {
                let is_safe = self.answers.contains(&**bytes) || !secrets.may_be_in(bytes);
                is_safe.then(|| number(&mut self.answers, bytes))
            })
        });
        let question = number(&mut self.questions, question);
        let reading =
            wire::Reading { question, answer, after: *after, source, is_watched: *is_watched };
        number(&mut self.readings, reading)
    }

    pub fn finish(
        self,
        origins: &mut IndexSet<&'a Origin>,
    ) -> (Vec<wire::Question>, Vec<bstr::BString>, Vec<wire::Reading>) {
        let question = |question: &'a Question| wire::Question {
            call: question.call.to_vec().into(),
            origin: question.origin.as_deref().map(|origin| number(origins, origin)),
        };
        (
            self.questions.into_iter().map(question).collect(),
            self.answers.into_iter().map(Into::into).collect(),
            self.readings.into_iter().collect(),
        )
    }
}

pub fn from_wire(
    body: &wire::Body,
    origins: &[Arc<Origin>],
    sources: &[Arc<Source>],
) -> Option<Vec<Reading>> {
    let question = |saved: &wire::Question| {
        let Call { kind, args, options, .. } = bounded::decode_call(&saved.call)?;
        let call = FactCall { name: kind, args, options };
        Some(Arc::new(Question::new(call, look_up_any(origins, saved.origin)?)))
    };
    let questions: Vec<Arc<Question>> =
        body.questions.iter().map(question).collect::<Option<_>>()?;
    let answer = |bytes: &bstr::BString| bounded::decode_value(bytes).map(|it| Encoded::of(&it));
    let answers: Vec<Encoded> = body.answers.iter().map(answer).collect::<Option<_>>()?;
    let reading = |saved: &wire::Reading| {
        Some(Reading {
            question: look_up(&questions, saved.question)?,
            value: look_up_any(&answers, saved.answer)?,
            after: saved.after,
            source: look_up(sources, saved.source)?,
            is_watched: saved.is_watched,
        })
    };
    body.readings.iter().map(reading).collect()
}
