use plan_core::{Diagnostic, Verb};

use crate::model::{Host, Operation, Stop};
use crate::operations::files::edit::lines::Lines;
use crate::operations::files::edit::{Edit, Edited, Missing};
use crate::operations::files::place::{Ownership, Safeguards, check_validate};
use crate::{HostPath, Sources};

fields! {
    /// Changes or removes the rules of a PAM service that have a type, a control and a module, or
    /// puts another beside them.
    ///
    /// Without such a rule it does nothing. Other lines stay as they are.
    pub struct PamRule {
        /// The service's file, such as `/etc/pam.d/sshd`.
        #[needs(Write)] path: HostPath,
        /// Such as `session optional pam_motd.so`. Its arguments play no part.
        #[needs(Nothing)] rule: String,
        /// With `false`, remove it.
        present: bool = true,
        /// The type, the control and the module that it gets.
        #[needs(Code)] becomes: Option<String> = None,
        /// All of its arguments.
        #[needs(Code)] arguments: Option<Vec<String>> = None,
        /// Arguments that it must have. A `name=value` replaces another value.
        #[needs(Code)] add_arguments: Vec<String> = Vec::new(),
        /// Arguments that it must not have.
        #[needs(Code)] remove_arguments: Vec<String> = Vec::new(),
        /// A rule to put above it, unless the rule above has that type, control and module.
        #[needs(Code)] preceded_by: Option<String> = None,
        /// A rule to put below it, likewise.
        #[needs(Code)] followed_by: Option<String> = None,
        ..safeguards: Safeguards,
    }
}

#[derive(Clone, PartialEq)]
struct Rule {
    /// The type, the control and the module.
    head: [String; 3],
    arguments: Vec<String>,
}

impl Rule {
    fn parse(line: &str) -> Option<Rule> {
        let mut words = words(line.split('#').next()?).into_iter();
        let head = [words.next()?, words.next()?, words.next()?];
        let is_rule =
            ["auth", "account", "password", "session"].contains(&head[0].trim_start_matches('-'));
        is_rule.then(|| Rule { head, arguments: words.collect() })
    }

    fn line(&self) -> String {
        let rest = Vec::from_iter(self.head[1..].iter().chain(&self.arguments).map(String::as_str));
        format!("{:<10} {}", self.head[0], rest.join(" "))
    }
}

/// What stands in brackets is one word.
fn words(text: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match words.last_mut().filter(|last| last.starts_with('[') && !last.ends_with(']')) {
            Some(open) => *open = format!("{open} {word}"),
            None => words.push(word.to_owned()),
        }
    }
    words
}

impl Operation for PamRule {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        let mut rules = [&self.becomes, &self.preceded_by, &self.followed_by]
            .into_iter()
            .flatten()
            .chain([&self.rule]);
        if let Some(rule) = rules.find(|it| Rule::parse(it).is_none()) {
            return Err(Diagnostic::new(format!(
                "`{rule}` is not a rule like `session optional pam_motd.so`"
            )));
        }
        for list in
            self.arguments.iter_mut().chain([&mut self.add_arguments, &mut self.remove_arguments])
        {
            *list = words(&list.join(" "));
        }
        check_validate(&self.safeguards.validate)
    }

    fn subject(&self) -> String {
        self.path.to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let (step, PamRule { path, safeguards, .. }) = (self.clone(), self);
        let edit = Edit {
            path,
            missing: Missing::Error,
            safeguards,
            owner: &Ownership::NONE,
            mode: &None,
        };
        edit.plan(host, move |old| step.edit(old)).map(drop)
    }
}

impl PamRule {
    fn edit(&self, old: &[u8]) -> Edited {
        let mut new_lines: Vec<(usize, Vec<Vec<u8>>)> = Vec::new();
        let mut file = Lines::parse(old)?;
        let texts =
            Vec::from_iter(file.lines.iter().map(|line| String::from_utf8_lossy(line.text)));
        let is_active = |text: &&std::borrow::Cow<'_, str>| {
            !text.trim().is_empty() && !text.trim().starts_with('#')
        };
        let head = Rule::parse(&self.rule).map(|rule| rule.head);
        for (at, text) in texts.iter().enumerate() {
            let Some(rule) = Rule::parse(text).filter(|it| Some(&it.head) == head.as_ref()) else {
                continue;
            };
            let beside = |wanted: &Option<String>, found: Option<&std::borrow::Cow<'_, str>>| {
                let found = found.and_then(|text| Rule::parse(text)).map(|rule| rule.head);
                let wanted = wanted.as_deref().and_then(Rule::parse);
                wanted
                    .filter(|it| Some(&it.head) != found.as_ref())
                    .map(|it| it.line().into_bytes())
            };
            let changed = Some(self.changed(rule.clone())).filter(|changed| *changed != rule);
            let own =
                changed.map_or_else(|| file.lines[at].text.to_vec(), |it| it.line().into_bytes());
            let lines = [
                beside(&self.preceded_by, texts[..at].iter().rfind(is_active)),
                self.present.then_some(own),
                beside(&self.followed_by, texts[at + 1..].iter().find(is_active)),
            ];
            new_lines.push((at, lines.into_iter().flatten().collect()));
        }
        for (at, lines) in new_lines.iter().rev() {
            if *lines != [file.lines[*at].text] {
                file.splice(*at..at + 1, lines.iter().map(Vec::as_slice));
            }
        }
        let verb = if self.present { Verb::Update } else { Verb::Remove };
        Ok((file.into_bytes(), verb.the("rule").named([&self.rule])))
    }

    fn changed(&self, rule: Rule) -> Rule {
        let head = self.becomes.as_deref().and_then(Rule::parse).map_or(rule.head, |it| it.head);
        let mut arguments = self.arguments.clone().unwrap_or(rule.arguments);
        let name = |argument: &str| argument.split_inclusive('=').next().map(str::to_owned);
        for added in &self.add_arguments {
            match arguments.iter_mut().find(|it| name(it) == name(added)) {
                Some(old) => old.clone_from(added),
                None => arguments.push(added.clone()),
            }
        }
        arguments.retain(|it| !self.remove_arguments.contains(it));
        Rule { head, arguments }
    }
}
