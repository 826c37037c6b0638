//! What a deploy was told while planning. With the same answers it runs again to the same steps.

use std::sync::Arc;

use plan_core::grants::Origin;
use plan_core::{Call, Diagnostic, Source, Value};
use plan_ops::registry::{self, FactReader};
use plan_ops::{Options, grants};
use plan_sandbox::FactCall;

pub const READ_IT_LATER: &str =
    "read it in a `later` block, with the steps that use it. For the old value, pass `before_run`";

#[derive(Clone, Default)]
pub struct Log {
    /// In the order in which the deploy asked.
    pub readings: Vec<Reading>,
    /// What `will-change` answered, in order.
    pub guesses: Vec<bool>,
}

#[derive(Clone)]
pub struct Reading {
    pub question: Arc<Question>,
    /// `None` where a saved plan may not hold it. Apply then reads it before the host's first change.
    pub value: Option<Encoded>,
    /// How many steps there were when it was read.
    pub after: usize,
    pub source: Arc<Source>,
    /// An earlier step may change it, so apply reads it again at its place.
    pub is_watched: bool,
}

/// A fact, with its arguments and options.
#[derive(PartialEq, Eq, Hash)]
pub struct Question {
    /// A [`Call`], in postcard.
    pub call: Box<[u8]>,
    /// What `on` names.
    pub host: Option<Box<str>>,
    /// The module that asks, whose grants say where it may look.
    pub origin: Option<Arc<Origin>>,
    /// In an apply, an earlier block's answer will do, if no step has run since.
    pub is_shared: bool,
}

/// A [`Value`] in postcard, which takes far less room.
#[derive(Clone, PartialEq, Eq)]
pub struct Encoded(pub Arc<[u8]>);

/// How a deploy that is run again parts from its plan.
pub struct Difference {
    pub how: String,
    pub place: Option<String>,
}

impl Reading {
    /// `what` has happened to it, or will, and with its new value the deploy has that `difference`.
    pub fn outdated(&self, what: String, Difference { how, place }: Difference) -> Diagnostic {
        let place = place.map(|place| format!(", at {place}")).unwrap_or_default();
        Diagnostic::new(format!("{what}, and the deploy would act on the old value"))
            .at(&self.source)
            .note(format!("with the new value, {how}{place}"))
            .hint(READ_IT_LATER)
    }
}

impl Encoded {
    pub fn of(value: &Value) -> Encoded {
        Encoded(postcard::to_stdvec(value).expect("a value is plain data").into())
    }

    /// The answer to a fact with `if_known`, where only the apply can tell.
    pub fn unknown() -> Encoded {
        Encoded::of(&Value::tagged("unknown", Value::Null))
    }

    pub fn value(&self) -> Value {
        postcard::from_bytes(&self.0).expect("the bytes were encoded from a value")
    }
}

impl Question {
    pub fn new(
        FactCall { name, args, options }: FactCall,
        origin: Option<Arc<Origin>>,
    ) -> Question {
        let host = options.get("on").and_then(Value::as_text).map(Box::from);
        let mut call = Call { kind: name, name: None, args, options };
        call.args.sort_keys();
        call.options.sort_keys();
        Question {
            call: postcard::to_stdvec(&call).expect("a call is plain data").into(),
            host,
            origin,
            is_shared: false,
        }
    }

    pub fn call(&self) -> Call {
        postcard::from_bytes(&self.call).expect("the bytes were encoded from a call")
    }

    pub fn name(&self) -> &str {
        postcard::from_bytes(&self.call).expect("a call starts with its kind")
    }

    pub fn reader(&self) -> Result<(FactReader, Options), Diagnostic> {
        let Call { kind, args, options, .. } = self.call();
        let (fact, options) = registry::decode_fact(&kind, args.clone(), options)?;
        Ok(match self.origin.clone() {
            Some(origin) => (grants::granted_fact(origin, &kind, args, fact)?, options),
            None => (fact, options),
        })
    }

    pub fn is_command(&self) -> bool {
        self.name() == "server.command"
    }

    /// It is one value, which may be a clock's or a random one. In a list, one such entry must not
    /// hide a change of another.
    pub fn may_vary(&self) -> bool {
        self.is_command() || matches!(self.name(), "files.contents" | "files.sha256")
    }

    /// Whether a step of `host` may change it. A command may look at other hosts than its own.
    pub fn turns_on_steps_of(&self, host: &str) -> bool {
        !self.ignores_steps()
            && (self.is_command() || self.host.as_deref().is_none_or(|own| own == host))
    }

    /// No step changes it, or it changes all the time.
    pub fn ignores_steps(&self) -> bool {
        let is_clock = || {
            let command = self.call().args.remove("command").unwrap_or_default();
            let words =
                command.as_text().filter(|it| !it.contains([';', '&', '|', '$', '`', '\n']));
            let words = Vec::from_iter(words.into_iter().flat_map(str::split_whitespace));
            let is_format = |word: &&str| {
                word.trim_start_matches(['"', '\'']).starts_with(['+', '%'])
                    || matches!(*word, "-u" | "--utc")
            };
            matches!(&words[..], ["date", rest @ ..] if rest.iter().all(is_format))
        };
        matches!(self.name(), "server.os" | "server.arch") || self.is_command() && is_clock()
    }

    /// Such as "server.hostname of db-1".
    pub fn label(&self) -> String {
        self.host.iter().fold(self.name().to_owned(), |name, host| format!("{name} of {host}"))
    }
}
