//! What the plays say before any host is known. The interpreter reports the other mistakes in them.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;

use plan_core::Result;
use plan_data::Place;
use plan_data::yaml::{self, Node};
use plan_inventory::read_text;

const DEEPEST_IMPORT: usize = 20;

pub struct Plays {
    /// Each play's `hosts`. `None` if a template decides any.
    pub patterns: Option<Vec<(String, Place)>>,
    remote_users: BTreeSet<Option<String>>,
    names: BTreeSet<String>,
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
            patterns: Some(Vec::new()),
            remote_users: BTreeSet::new(),
            names: BTreeSet::new(),
        };
        if plays.read(playbook, &read_plays(playbook)?, 0).is_none() {
            plays.patterns = None;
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
            match self.patterns.as_mut().filter(|_| is_plain(&pattern.as_str())) {
                Some(patterns) => patterns.push((pattern, hosts.place.clone())),
                None => self.patterns = None,
            }
        }
        Some(())
    }

    /// A host has one login for the whole run, so the plays must agree.
    pub fn remote_user(&self) -> Option<&str> {
        self.remote_users.first().filter(|_| self.remote_users.len() == 1)?.as_deref()
    }

    pub fn names_localhost(&self) -> bool {
        self.names.contains("localhost")
    }
}
