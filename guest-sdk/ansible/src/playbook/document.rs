//! A YAML file, and its values as variables.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use minijinja::Value;
use plan_core::Diagnostic;
use plan_data::yaml::{self, Kind, Node, Pair, Reading};

use crate::engine::{self, Level};
use crate::project;
use crate::stop::{Place, Result, Stop};
use crate::template::secrets;
use crate::vars::{Variables, raw};

pub const VAULT_HEADER: &str = "$ANSIBLE_VAULT;";

pub struct Document {
    pub file: Arc<str>,
    pub root: Option<Rc<Node>>,
    text: String,
}

thread_local!(static READ: RefCell<HashMap<String, Rc<Document>>> = RefCell::default());

fn line_of(diagnostic: &Diagnostic) -> u32 {
    let mut numbers =
        diagnostic.place.iter().flat_map(|it| it.split(':')).filter_map(|it| it.parse().ok());
    numbers.next().unwrap_or(1)
}

impl Document {
    pub fn read(path: &str) -> Result<Rc<Document>> {
        if let Some(known) = READ.with_borrow(|read| read.get(path).cloned()) {
            return Ok(known);
        }
        let (file, text, mut warnings) =
            (Arc::<str>::from(path), project::read_text(path)?, Vec::new());
        let place = |it: &Diagnostic| Place { file: file.clone(), line: line_of(it) };
        let root = match text.starts_with(VAULT_HEADER) {
            true => None,
            false => yaml::parse(&text, &plan_data::Place::named("line"), |_| false, &mut warnings)
                .map_err(|error| {
                    let stop = Stop::invalid(&error.message).at(&place(&error));
                    error.hint.into_iter().fold(stop, Stop::hint)
                })?,
        };
        warnings.iter().for_each(|it| engine::log(Level::Warning, &it.message, &[place(it)]));
        let document = Rc::new(Document { file, root, text });
        READ.with_borrow_mut(|read| read.insert(path.to_owned(), document.clone()));
        Ok(document)
    }

    /// Whether it, or a file beside it, has this text. That spares working out what nobody reads.
    pub fn is_mentioned_near(path: &str, text: &str) -> bool {
        let has = |path: &String| Document::read(path).is_ok_and(|it| it.text.contains(text));
        let is_in_role = project::file_name(project::parent(path)) == "tasks";
        let beside =
            if is_in_role { project::files_below(project::parent(path)) } else { Vec::new() };
        beside
            .iter()
            .filter(|it| it.ends_with(".yml") || it.ends_with(".yaml"))
            .chain([&path.to_owned()])
            .any(has)
    }

    pub fn place(&self, node: &Node) -> Place {
        Place { file: self.file.clone(), line: node.place.line_number() }
    }

    pub fn place_of_key(&self, pair: &Pair) -> Place {
        Place { file: self.file.clone(), line: pair.place.line_number() }
    }

    pub fn invalid(&self, node: &Node, message: impl Into<String>) -> Stop {
        Stop::invalid(message).at(&self.place(node))
    }

    /// Those of the whole file.
    pub fn items(&self, what: &str) -> Result<&[Rc<Node>]> {
        if self.text.starts_with(VAULT_HEADER) {
            let stop = Stop::unsupported(format!("a file of {what} that Ansible Vault encrypts"));
            return Err(stop.at(&Place { file: self.file.clone(), line: 1 }));
        }
        self.root.as_ref().map_or(Ok(&[]), |root| self.list(root, what))
    }

    pub fn list<'a>(&self, node: &'a Node, what: &str) -> Result<&'a [Rc<Node>]> {
        match &node.kind {
            Kind::List(items) => Ok(items),
            _ if node.is_null() => Ok(&[]),
            _ => Err(self.invalid(node, format!("this must be a list of {what}"))),
        }
    }

    /// Its templates are left for each use.
    pub fn value(&self, node: &Node) -> Value {
        match &node.kind {
            Kind::Scalar { typed, reading } => match reading {
                Reading::Plain if !raw::is_template(typed) => plan_data::jinja::yaml_scalar(typed),
                Reading::Plain | Reading::Text => raw::text(typed, Some(self.place(node))),
                Reading::Verbatim => typed.as_str().into(),
                Reading::Vault => secrets::named(&yaml::vault::name(
                    project::shown(&self.file),
                    &node.vault_part(),
                )),
            },
            Kind::List(items) => raw::list(items.iter().map(|it| self.value(it)).collect()),
            Kind::Map(pairs) => {
                raw::map(pairs.iter().map(|it| (it.key.clone(), self.value(&it.node))).collect())
            }
        }
    }

    pub fn variables_at(&self, node: &Node) -> Result<Variables> {
        let pairs =
            node.entries().ok_or_else(|| self.invalid(node, "this must be a map of variables"))?;
        Ok(Arc::new(pairs.iter().map(|it| (it.key.clone(), self.value(&it.node))).collect()))
    }

    /// Those of the whole file.
    pub fn variables(&self) -> Result<Variables> {
        let place = Place { file: self.file.clone(), line: 1 };
        match &self.root {
            Some(root) => self.variables_at(root),
            None if self.text.starts_with(VAULT_HEADER) => Ok(raw::variables(
                engine::ask_controller("vault", project::shown(&self.file), Some(&place)),
            )),
            None => Ok(Variables::default()),
        }
    }
}
