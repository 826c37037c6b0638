//! Plays, with those of the playbooks that a playbook imports.

use std::rc::Rc;

use plan_data::yaml::Node;

use super::document::Document;
use super::keywords::{self, ADDED, INHERITED, Keywords, OF_PLAYS, is_among};
use super::role::Mention;
use super::task::{self, Tasks};
use crate::modules::short_name;
use crate::stop::{Place, Result};
use crate::vars::raw;

pub enum Entry {
    Play(Play),
    Import { file: minijinja::Value, keywords: Keywords, place: Place },
}

/// Its tasks are read only for a host that it is for.
pub struct Play {
    pub keywords: Keywords,
    pub place: Place,
    document: Rc<Document>,
    node: Rc<Node>,
}

const LISTS: &str = "handlers post_tasks pre_tasks roles tasks";

pub fn read_file(path: &str) -> Result<Vec<Entry>> {
    let document = Document::read(path)?;
    document.items("plays")?.iter().map(|node| read(&document, node)).collect()
}

fn read(document: &Rc<Document>, node: &Rc<Node>) -> Result<Entry> {
    let pairs = node.entries().ok_or_else(|| document.invalid(node, "a play must be a map"))?;
    let (place, known) = (document.place(node), [INHERITED, ADDED, OF_PLAYS]);
    let keywords =
        Keywords::read(document, pairs.iter().filter(|it| !is_among(&[LISTS], &it.key)))?;
    if let Some(import) = pairs.iter().find(|it| short_name(&it.key) == "import_playbook") {
        let file = raw::text(import.node.text().unwrap_or_default().trim(), Some(place.clone()));
        return Ok(Entry::Import { file, keywords, place });
    }
    if keywords.get("hosts").is_none() {
        return Err(document
            .invalid(node, "this play has no `hosts`")
            .hint("a file of tasks is not a playbook"));
    }
    match pairs.iter().find(|it| !is_among(&known, &it.key) || it.key == "when") {
        Some(pair) => Err(keywords::unknown(document, pair, "a play", &[INHERITED, OF_PLAYS])),
        None => Ok(Entry::Play(Play {
            keywords,
            place,
            document: document.clone(),
            node: node.clone(),
        })),
    }
}

impl Play {
    pub fn tasks(&self, key: &str) -> Result<Tasks> {
        task::read_under(&self.document, &self.node, key)
    }

    pub fn roles(&self) -> Result<Vec<Mention>> {
        Mention::read_under(&self.document, &self.node, "roles")
    }
}
