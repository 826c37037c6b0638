//! The options that every step takes.

use std::collections::BTreeMap;
use std::time::Duration;

use plan_core::{Diagnostic, Elevation, Map, Privilege, Value, shell};

use super::{Arg, Composed, HostPath, Mismatch, Name, Seconds, Type};

fields! {
    /// How a step runs. Facts take these too.
    pub struct Options {
        /// The folder that commands run in, and that relative paths start from.
        #[needs(Read)] pub chdir: Option<HostPath> = None,
        /// Environment variables for commands.
        #[needs(Env)] pub env: Environment = Environment::default(),
        /// Input for each of the step's own commands. Without it they read nothing.
        #[needs(Stdin)] pub stdin: Option<Composed> = None,
        /// The exit statuses of the step's own commands that count as success.
        pub success_exit_codes: Vec<u32> = vec![0],
        /// Seconds after which a command and its process group are killed.
        pub timeout: Option<Seconds> = None,
        /// How many more times to try what failed.
        pub retries: u32 = 0,
        /// Seconds to wait before each retry.
        pub retry_delay: Seconds = Seconds::whole(5),
        /// Go on with this host if the step fails.
        pub ignore_errors: bool = false,
        /// Run on this host of the inventory, or on `@local`, with its connection and lock.
        #[needs(Host)] pub on: Option<String> = None,
        /// Names for `--tags` and `--skip-tags`. They are no part of the step's id.
        #[needs(Nothing)] pub tags: Vec<String> = Vec::new(),
        /// Run only on the first host that has this step. The others wait for it, and share its result.
        pub run_once: bool = false,
        /// Run on one host at a time.
        pub serial: bool = false,
        /// Run through sudo, or with `false` do not, whatever the host's data says.
        #[needs(RunsAs)] pub sudo: Option<bool> = None,
        /// Run through sudo as this user.
        #[needs(RunsAs)] pub sudo_user: Option<Name> = None,
        /// Run through su as this user, after sudo or doas if one of those is set too.
        #[needs(RunsAs)] pub su_user: Option<SuUser> = None,
        /// Run through doas, or with `false` do not, whatever the host's data says.
        #[needs(RunsAs)] pub doas: Option<bool> = None,
        /// Run through doas as this user.
        #[needs(RunsAs)] pub doas_user: Option<Name> = None,
        /// Write a file that has other hard links in place, so that they get the new content too.
        pub update_hard_links: bool = false,
        /// Show what the step writes to a private file, as for any other. Secrets stay hidden.
        pub show_diff: bool = false,
        /// Show nothing of the step but its name: no arguments, diffs, output or cause of a failure.
        pub conceal: bool = false,
        /// What it does is no change, as with a command that only looks. It fires no handler, and does not count for `--check`.
        pub routine: bool = false,
    }
}

impl Options {
    pub(crate) fn validate(&self) -> Result<(), Diagnostic> {
        if uses(self.sudo, &self.sudo_user) && uses(self.doas, &self.doas_user) {
            return Err(Diagnostic::new("a step runs through sudo or doas, not both"));
        }
        if self.timeout.is_some_and(|timeout| timeout.0.is_zero()) {
            return Err(
                Diagnostic::new("`timeout` must be more than 0").hint("leave it out for no limit")
            );
        }
        Ok(())
    }

    /// What the step says of privilege replaces the host's `usual`.
    pub fn privilege(&self, usual: &Privilege) -> Privilege {
        let name = |name: &Option<Name>| name.as_ref().map(|name| name.0.clone());
        let su_user = self.su_user.as_ref().map(|user| name(&user.0));
        let elevation = match &usual.elevation {
            _ if uses(self.sudo, &self.sudo_user) => {
                Some(Elevation::Sudo { user: name(&self.sudo_user) })
            }
            _ if uses(self.doas, &self.doas_user) => {
                Some(Elevation::Doas { user: name(&self.doas_user) })
            }
            Some(Elevation::Sudo { .. }) if self.sudo == Some(false) => None,
            Some(Elevation::Doas { .. }) if self.doas == Some(false) => None,
            _ => {
                let su_user = su_user.unwrap_or_else(|| usual.su_user.clone());
                return Privilege { elevation: usual.elevation.clone(), su_user };
            }
        };
        Privilege { elevation, su_user: su_user.flatten() }
    }

    /// Puts the values of secrets in `env` and `stdin`, before any command is made from them.
    pub(crate) fn reveal(
        &mut self,
        answers: &impl plan_data::SecretValues,
    ) -> Result<(), Diagnostic> {
        for (name, value) in std::mem::take(&mut self.env.1) {
            let text = String::read(Value::text_or_bytes(value.reveal(answers)?.into_owned()));
            let unfit = format!("the variable {name} must be UTF-8 text, with no NUL character");
            self.env.0.insert(name, text.map_err(|_| Diagnostic::new(unfit))?);
        }
        if let Some(stdin) = self.stdin.as_mut().filter(|stdin| stdin.holds_secrets()) {
            *stdin = stdin.reveal(answers)?.into_owned().into();
        }
        Ok(())
    }

    pub(crate) fn input(&self) -> Option<Vec<u8>> {
        self.stdin.as_ref().and_then(Composed::plain).map(<[u8]>::to_vec)
    }

    pub fn run_options(&self) -> RunOptions {
        RunOptions {
            chdir: self.chdir.clone(),
            env: self.env.0.clone(),
            timeout: self.timeout.map(|timeout| timeout.0),
        }
    }
}

/// Empty text turns off the host's own.
#[derive(Clone, Debug, PartialEq)]
pub struct SuUser(Option<Name>);

impl Arg for SuUser {
    const TYPE: Type = Name::TYPE;

    fn read(value: Value) -> Result<SuUser, Mismatch> {
        (value.as_text() != Some("")).then(|| Name::read(value)).transpose().map(SuUser)
    }

    fn write(self) -> Value {
        self.0.map_or_else(|| "".into(), Name::write)
    }
}

/// Naming a user turns sudo or doas on.
fn uses(switch: Option<bool>, user: &Option<Name>) -> bool {
    switch.unwrap_or(user.is_some())
}

/// The part of the options that surrounds every command of a step, guards included.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RunOptions {
    pub(crate) chdir: Option<HostPath>,
    pub(crate) env: BTreeMap<String, String>,
    pub timeout: Option<Duration>,
}

/// Numbers stand for their digits. The second map has the values that wait for a secret, and the
/// third those of the first that have hidden parts, as they were given.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Environment(BTreeMap<String, String>, BTreeMap<String, Composed>, Map);

impl Arg for Environment {
    const TYPE: Type = Type::Map(&Type::Composed);

    fn read(value: Value) -> Result<Environment, Mismatch> {
        let simplest = |value: Value| match value {
            Value::Int(number) => number.to_string().into(),
            _ if let Some(parts) = value.hidden_parts() => parts.concat().into(),
            Value::Tagged(..) => Composed::read(value.clone()).map_or(value, Arg::write),
            other => other,
        };
        let given = Map::read(value)?;
        let hidden = given.iter().filter(|(_, value)| value.hidden_parts().is_some());
        let hidden = hidden.map(|(key, value)| (key, value.clone())).collect();
        let map = given.into_iter().map(|(key, value)| (key, simplest(value)));
        let (waiting, plain): (Vec<_>, Vec<_>) = map.partition(|(_, value)| value.holds_secrets());
        let variables = BTreeMap::<String, String>::read(Value::Map(plain.into_iter().collect()))?;
        let waiting =
            BTreeMap::<String, Composed>::read(Value::Map(waiting.into_iter().collect()))?;

        match variables.keys().chain(waiting.keys()).find(|name| !shell::is_variable_name(name)) {
            Some(name) => {
                Err(Mismatch::new(format!("has `{name}`, which is not the name of a variable")))
            }
            None => Ok(Environment(variables, waiting, hidden)),
        }
    }

    fn write(self) -> Value {
        let plain = self.0.into_iter().map(|(name, text)| (name, text.into_bytes().into()));
        let written = plain.chain(self.1).map(|(name, value): (_, Composed)| (name, value.write()));
        written.chain(self.2).collect::<BTreeMap<String, Value>>().write()
    }
}
