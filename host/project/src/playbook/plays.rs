//! What the plays say before any host is known. The interpreter reports what is wrong with them.

use std::collections::BTreeSet;
use std::path::Path;

use plan_data::{Place, yaml};
use plan_inventory::read_text;

const DEEPEST_IMPORT: usize = 20;

pub struct Plays {
    /// Each play's `hosts`. `None` if a template decides any.
    pub patterns: Option<Vec<(String, Place)>>,
    remote_users: BTreeSet<Option<String>>,
    names: BTreeSet<String>,
}

impl Plays {
    pub fn of(playbook: &Path) -> Plays {
        let mut plays = Plays {
            patterns: Some(Vec::new()),
            remote_users: BTreeSet::new(),
            names: BTreeSet::new(),
        };
        if plays.read(playbook, 0).is_none() {
            plays.patterns = None;
        }
        plays
    }

    fn read(&mut self, path: &Path, depth: usize) -> Option<()> {
        let text = read_text(path).ok().filter(|_| depth < DEEPEST_IMPORT)?;
        let shown = std::env::current_dir()
            .ok()
            .and_then(|here| path.strip_prefix(here).ok())
            .unwrap_or(path);
        let root = yaml::parse(&text, &Place::file(shown), |_| false, &mut Vec::new()).ok()??;
        let yaml::Kind::List(plays) = &root.kind else { return None };
        let is_plain = |text: &&str| !text.contains('{');
        for play in plays {
            if let Some(import) =
                play.entries()?.iter().find(|it| it.key.ends_with("import_playbook"))
            {
                self.read(
                    &path.with_file_name(import.node.text().filter(is_plain)?.trim()),
                    depth + 1,
                )?;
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
