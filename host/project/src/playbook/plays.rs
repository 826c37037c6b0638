//! What the plays say before any host is known. The interpreter reports the other mistakes in them.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;

use plan_core::{Map, Result};
use plan_data::Place;
use plan_data::jinja::{self, Dialect};
use plan_data::yaml::{self, Node};
use plan_inventory::read_text;

const DEEPEST_IMPORT: usize = 20;

pub struct Plays {
    /// `None` if not all plays can be found.
    targets: Option<Vec<Target>>,
    remote_users: BTreeSet<Option<String>>,
    names: BTreeSet<String>,
}

struct Target {
    pattern: String,
    place: Place,
    /// `None` if files or imports may give more.
    variables: Option<Map>,
}

impl Target {
    fn evaluate(&self, extra: Option<&Map>) -> Option<String> {
        const FUEL: u64 = 10_000;
        if !self.pattern.contains('{') {
            return Some(self.pattern.clone());
        }
        let variables = extra?
            .clone()
            .into_iter()
            .fold(self.variables.clone()?, |all, (name, it)| all.with(&name, it));
        // Only a name, perhaps with a default, is sure to be cheap and to need no inventory.
        let inner = jinja::sole_expression(&self.pattern)?;
        let is_simple = inner.len() < 200
            && !inner.contains(['.', '[', '*'])
            && inner.matches('|').count() <= 1
            && inner.matches('(').count() <= 1
            && inner.split_once('|').is_none_or(|it| it.1.trim().starts_with("default("));
        let environment = is_simple.then(|| jinja::environment(Dialect::Ansible, FUEL))?;
        let value = jinja::evaluate(
            &environment,
            &self.pattern,
            jinja::to_jinja(&variables.into(), None),
            &|_| Ok(()),
        );
        value.ok()?.as_text().map(str::to_owned)
    }
}

fn read_plays(path: &Path) -> Result<Vec<Rc<Node>>> {
    let here = std::env::current_dir().unwrap_or_default();
    let place = Place::file(path.strip_prefix(here).unwrap_or(path));
    match yaml::parse(&read_text(path)?, &place, plan_inventory::is_password, &mut Vec::new())?
        .as_deref()
    {
        Some(Node { kind: yaml::Kind::List(plays), .. }) => Ok(plays.clone()),
        _ => Err(place
            .diagnostic("a playbook must be a list of plays")
            .hint("an inventory goes after `-i`")),
    }
}

impl Plays {
    pub fn of(playbook: &Path) -> Result<Plays> {
        let mut plays = Plays {
            targets: Some(Vec::new()),
            remote_users: BTreeSet::new(),
            names: BTreeSet::new(),
        };
        if plays.read(playbook, &read_plays(playbook)?, 0).is_none() {
            plays.targets = None;
        }
        Ok(plays)
    }

    fn read(&mut self, path: &Path, plays: &[Rc<Node>], depth: usize) -> Option<()> {
        let is_plain = |text: &&str| !text.contains('{');
        for play in plays {
            if let Some(import) =
                play.entries()?.iter().find(|it| it.key.ends_with("import_playbook"))
            {
                let name =
                    import.node.text().filter(|it| is_plain(it) && depth < DEEPEST_IMPORT)?;
                let path = path.with_file_name(name.trim());
                self.read(&path, &read_plays(&path).ok()?, depth + 1)?;
                continue;
            }
            let hosts = play.entry("hosts")?;
            let pattern =
                Option::<Vec<&str>>::from_iter(hosts.items().iter().map(|it| it.text()))?.join(",");
            self.names.extend(pattern.split([',', ':']).map(|it| it.trim().to_owned()));
            if pattern != "localhost" {
                self.remote_users.insert(
                    play.get("remote_user")
                        .and_then(|it| it.text())
                        .filter(is_plain)
                        .map(str::to_owned),
                );
            }
            let variables =
                play.get("vars").map_or(Some(Map::new()), |it| it.value("").as_map().cloned());
            let variables = variables.filter(|_| {
                depth == 0 && play.get("vars_files").or(play.get("vars_prompt")).is_none()
            });
            self.targets.as_mut()?.push(Target { pattern, place: hosts.place.clone(), variables });
        }
        Some(())
    }

    /// Each play's `hosts`, if `-e` and the play's own variables decide them all.
    pub fn patterns(&self, extra: Option<&Map>) -> Option<Vec<(String, &Place)>> {
        self.targets.as_ref()?.iter().map(|it| Some((it.evaluate(extra)?, &it.place))).collect()
    }

    /// A host has one login for the whole run, so the plays must agree.
    pub fn remote_user(&self) -> Option<&str> {
        self.remote_users.first().filter(|_| self.remote_users.len() == 1)?.as_deref()
    }

    pub fn names_localhost(&self) -> bool {
        self.names.contains("localhost")
    }
}
