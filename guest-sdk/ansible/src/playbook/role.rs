//! Roles: where they are, and what they hold.

use std::sync::Arc;

use minijinja::Value;
use plan_data::yaml::{Node, Pair};

use super::document::Document;
use super::keywords::{ADDED, INHERITED, Keywords, is_among};
use super::task::{self, Task};
use crate::project::{self, SETTINGS};
use crate::stop::{Place, Result, Stop};
use crate::vars::Variables;

/// An item of `roles` or of `dependencies`.
#[derive(Clone, Debug)]
pub struct Mention {
    pub name: Value,
    pub parameters: Variables,
    pub keywords: Keywords,
    pub place: Place,
}

#[derive(Debug)]
pub struct Role {
    pub name: String,
    pub path: String,
    /// Such as `devsec.hardening`.
    pub collection: Option<String>,
}

#[derive(Default)]
pub struct Meta {
    pub dependencies: Vec<Mention>,
    pub collections: Vec<String>,
    pub allows_duplicates: bool,
}

impl Mention {
    pub fn read_under(document: &Document, owner: &Node, key: &str) -> Result<Vec<Mention>> {
        let items = owner.get(key).map_or(Ok(&[][..]), |list| document.list(list, "roles"))?;
        items.iter().map(|node| Mention::read(document, node)).collect()
    }

    fn read(document: &Document, node: &Node) -> Result<Mention> {
        let name = ["role", "name", "src"]
            .into_iter()
            .find_map(|key| node.get(key))
            .or(node.text().map(|_| node));
        let name = name.ok_or_else(|| document.invalid(node, "this names no role"))?;
        let pairs = node
            .entries()
            .unwrap_or_default()
            .iter()
            .filter(|it| !["role", "name"].contains(&&*it.key));
        let (keywords, parameters): (Vec<&Pair>, Vec<&Pair>) =
            pairs.partition(|it| is_among(&[INHERITED, ADDED], &it.key));
        Ok(Mention {
            name: document.value(name),
            parameters: Arc::new(
                parameters.iter().map(|it| (it.key.clone(), document.value(&it.node))).collect(),
            ),
            keywords: Keywords::read(document, keywords)?,
            place: document.place(node),
        })
    }
}

impl Role {
    /// `near` are the playbook's folder, and that of the role which names it.
    pub fn find(name: &str, near: &[&str], collections: &[String]) -> Result<Role> {
        let folders = || {
            let own = [project::join(near[0], "roles")]
                .into_iter()
                .chain(SETTINGS.roles_path.iter().cloned());
            own.chain(near.iter().rev().map(|it| it.to_string()))
        };
        let in_collection = |full: String| {
            let [namespace, collection, role] =
                <[&str; 3]>::try_from(Vec::from_iter(full.splitn(3, '.'))).ok()?;
            let roots = [project::join(near[0], "collections")]
                .into_iter()
                .chain(SETTINGS.collections_path.iter().cloned());
            let inner = format!(
                "ansible_collections/{namespace}/{collection}/roles/{}",
                role.replace('.', "/")
            );
            let path =
                roots.map(|root| project::join(&root, &inner)).find(|it| project::is_folder(it))?;
            Some(Role {
                name: full.clone(),
                path,
                collection: Some(format!("{namespace}.{collection}")),
            })
        };
        let qualified = [name.to_owned()]
            .into_iter()
            .chain(collections.iter().map(|it| format!("{it}.{name}")));
        let plain = || {
            let path = folders()
                .map(|folder| project::join(&folder, name))
                .find(|it| project::is_folder(it))?;
            Some(Role { name: name.to_owned(), path, collection: None })
        };
        qualified.filter(|_| !name.contains('/')).find_map(in_collection).or_else(plain).ok_or_else(
            || {
                Stop::invalid(format!(
                    "there is no role `{name}` in {}",
                    Vec::from_iter(folders()).join(", ")
                ))
                .hint("`ansible-galaxy install` fetches one")
            },
        )
    }

    /// `defaults` or `vars`. Either may be a folder of files.
    pub fn variables(&self, kind: &str, entry: &str) -> Result<Variables> {
        let files = match self.file(kind, entry)? {
            Some(folder) if project::is_folder(&folder) => project::files_below(&folder),
            file => Vec::from_iter(file),
        };
        let is_yaml = |path: &&String| {
            project::file_name(path)
                .rsplit_once('.')
                .is_none_or(|(_, it)| ["yml", "yaml", "json"].contains(&it))
        };
        let mut all = Variables::default();
        for file in files.iter().filter(is_yaml) {
            let more = Document::read(file)?.variables()?;
            match all.is_empty() {
                true => all = more,
                false => Arc::make_mut(&mut all).extend(Arc::unwrap_or_clone(more)),
            }
        }
        Ok(all)
    }

    /// `tasks` or `handlers`.
    pub fn tasks(&self, kind: &str, entry: &str) -> Result<Arc<[Task]>> {
        self.file(kind, entry)?.map_or(Ok(Arc::default()), |file| task::read_file(&file))
    }

    /// Only `main` may be missing.
    fn file(&self, kind: &str, entry: &str) -> Result<Option<String>> {
        match project::yaml_file(&project::join(&self.path, kind), entry) {
            None if entry != "main" => {
                Err(Stop::invalid(format!("the role `{}` has no {kind}/{entry}", self.name)))
            }
            file => Ok(file),
        }
    }

    pub fn meta(&self) -> Result<Meta> {
        let Some(file) = self.file("meta", "main")? else { return Ok(Meta::default()) };
        let document = Document::read(&file)?;
        let Some(root) = &document.root else { return Ok(Meta::default()) };
        let collections =
            root.entry("collections").into_iter().flat_map(Pair::items).filter_map(|it| it.text());
        Ok(Meta {
            dependencies: Mention::read_under(&document, root, "dependencies")?,
            collections: collections.map(str::to_owned).chain(self.collection.clone()).collect(),
            allows_duplicates: root
                .get("allow_duplicates")
                .is_some_and(|it| document.value(it).is_true()),
        })
    }

    /// The `options` of an entry point, as they are written.
    pub fn argument_specs(&self, entry: &str) -> Result<Option<(Value, Place)>> {
        let file = project::yaml_file(&project::join(&self.path, "meta"), "argument_specs");
        let Some(file) = file.or(self.file("meta", "main")?) else { return Ok(None) };
        let document = Document::read(&file)?;
        let entry = entry.trim_end_matches(".yml").trim_end_matches(".yaml");
        let options = document
            .root
            .as_ref()
            .and_then(|root| root.get("argument_specs")?.get(entry)?.get("options"));
        Ok(options.map(|it| (document.value(it), document.place(it))))
    }
}
