//! Answers for sudo, su and ssh: the inventory's first, and then the user's, once for the whole run.

use std::collections::HashMap;
use std::sync::Arc;

use plan_inventory::Route;
use plan_transport::{Answering, Prompts, Question};
use tokio::sync::Mutex;

use crate::Access;

/// The person who runs `plan`.
pub trait Operator: Send + Sync {
    /// `None` where nobody answers. A secret is not shown as it is typed.
    fn ask<'a>(&'a self, prompt: &'a str, is_secret: bool) -> Answering<'a>;
}

pub struct Keyring {
    operator: Option<Arc<dyn Operator>>,
    /// Held while asking, so that there is one prompt at a time.
    answers: Mutex<HashMap<Question, Option<String>>>,
}

impl Keyring {
    pub fn new(operator: Option<Arc<dyn Operator>>) -> Keyring {
        Keyring { operator, answers: Mutex::default() }
    }

    async fn ask(&self, question: Question) -> Option<String> {
        let (operator, mut answers) = (self.operator.as_ref()?, self.answers.lock().await);
        if let Some(known) = answers.get(&question) {
            return known.clone();
        }
        let prompt = match &question {
            Question::Privilege(tool) => format!("{tool} password: "),
            Question::Password => "SSH password: ".to_owned(),
            Question::Passphrase(prompt) | Question::JumpPassword(prompt) => prompt.clone(),
            Question::Code(prompt) => return operator.ask(prompt, true).await,
            Question::Confirm(prompt) => return operator.ask(prompt, false).await,
        };
        answers.entry(question).insert_entry(operator.ask(&prompt, true).await).get().clone()
    }
}

/// One host's.
pub struct Credentials {
    pub access: Arc<Access>,
    pub keyring: Arc<Keyring>,
}

impl Credentials {
    fn configured(&self, question: &Question) -> Option<String> {
        match (question, &self.access.connection.route) {
            (Question::Privilege(_), _) => self.access.connection.privilege.password.clone(),
            (Question::Password, Route::Ssh(ssh)) => ssh.password.clone(),
            (Question::Passphrase(_), Route::Ssh(ssh)) => ssh.key_password.clone(),
            _ => None,
        }
    }
}

impl Prompts for Credentials {
    fn answer(&self, question: Question) -> Answering<'_> {
        Box::pin(async move {
            match self.configured(&question) {
                Some(answer) => Some(answer),
                None => self.keyring.ask(question).await,
            }
        })
    }

    fn can_answer_ssh(&self) -> bool {
        let asked = [Question::Password, Question::Passphrase(String::new())];
        self.keyring.operator.is_some()
            || asked.iter().any(|question| self.configured(question).is_some())
    }
}
