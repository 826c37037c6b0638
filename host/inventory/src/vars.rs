//! Variables as they were written, before precedence and references.

use std::path::Path;

use indexmap::IndexMap;
use plan_core::{Diagnostic, Map, SECRET, Value};
use plan_data::yaml::{self, Node, Pair};
use plan_data::{Place, scalars};
use rustc_hash::FxBuildHasher;

use crate::objects;

/// The variables of one block: a `vars:` map, a host's line, a file in `group_vars/`.
pub type Vars = IndexMap<String, Setting, FxBuildHasher>;

/// Not `Debug`, since it may be a password.
pub struct Setting {
    pub value: Value,
    pub place: Place,
    /// The value has a YAML anchor, so other variables may be copies of it.
    pub anchored: bool,
    /// How Python makes it again, where `value` is only its plain form.
    pub recipe: Option<Value>,
    /// Where `value` has parts of Ansible Vault: the same with references to them as secrets.
    pub with_secrets: Option<Value>,
}

impl Setting {
    pub fn new(value: Value, place: &Place) -> Setting {
        Setting { value, place: place.clone(), anchored: false, recipe: None, with_secrets: None }
    }

    /// Whether the test holds for any leaf, of the value or of its recipe.
    pub fn holds(&self, test: &impl Fn(&Value) -> bool) -> bool {
        self.recipe.iter().chain([&self.value]).any(|tree| scalars::any_leaf(tree, test))
    }
}

/// A program can copy a password to another variable, as a YAML alias does.
pub fn literal_vars(data: Map, place: &Place) -> Vars {
    let setting = |given| {
        let (value, recipe) = objects::split(given);
        Setting { value, place: place.clone(), anchored: true, recipe, with_secrets: None }
    };
    data.into_iter().map(|(key, value)| (key, setting(value))).collect()
}

/// The variables in a YAML map. `what` names it in the error.
pub fn from_yaml(map: &Node, what: &str) -> Result<Vars, Diagnostic> {
    let wrong = || map.place.diagnostic(format!("{what} must be a map of `name: value`"));
    let setting = |Pair { key, place, node, .. }: &Pair| {
        let (value, place) = (node.value(key), place.clone());
        let secret = |node: &Node| {
            let file = node.place.path().unwrap_or(Path::new("")).to_string_lossy();
            Value::tagged(SECRET, yaml::vault::name(&file, &node.vault_part()))
        };
        let is_encrypted = scalars::any_leaf(&value, &|it| scalars::as_unavailable(it).is_some());
        let with_secrets = is_encrypted.then(|| node.value_with(&secret));
        (key.clone(), Setting { value, place, anchored: node.anchored, recipe: None, with_secrets })
    };
    Ok(map.entries().ok_or_else(wrong)?.iter().map(setting).collect())
}
