//! Keys that a YAML map gives twice. Only the last counts, so the others may be lost.

use plan_core::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Kind, Node, Pair};

impl Node {
    /// Fails if a key of this map is repeated, and the last one lacks what an earlier one says.
    pub fn refuse_losses(&self) -> Result<()> {
        for entry in self.entries().unwrap_or_default() {
            if let Some((place, _)) = entry.earlier.iter().find(|(_, it)| !entry.node.covers(it)) {
                let error = entry.place.diagnostic(format!("`{}` is given twice", entry.key));
                let error = error.note(format!("the one at {place} would be lost"));
                return Err(error.hint("join the two, or rename one"));
            }
        }
        Ok(())
    }

    /// As [`Node::refuse_losses`], at any depth.
    pub fn refuse_all_losses(&self) -> Result<()> {
        self.refuse_losses()?;
        match &self.kind {
            Kind::Scalar { .. } => Ok(()),
            Kind::List(items) => items.iter().try_for_each(|item| item.refuse_all_losses()),
            Kind::Map(entries) => entries.iter().try_for_each(|it| it.node.refuse_all_losses()),
        }
    }

    fn covers(&self, earlier: &Node) -> bool {
        match (&self.kind, &earlier.kind) {
            _ if earlier.is_null() => true,
            (Kind::Map(own), Kind::Map(earlier)) => {
                let own: FxHashMap<&str, &Node> =
                    own.iter().map(|it| (&*it.key, &*it.node)).collect();
                let is_kept = |it: &Pair| own.get(&*it.key).is_some_and(|own| own.covers(&it.node));
                earlier.iter().all(is_kept)
            }
            (Kind::List(own), Kind::List(earlier)) => {
                let names: FxHashSet<&str> = own.iter().filter_map(|it| it.text()).collect();
                earlier.iter().enumerate().all(|(index, item)| match item.text() {
                    Some(name) => names.contains(name),
                    None => own.get(index).is_some_and(|own| own.covers(item)),
                })
            }
            _ => self.text().is_some() && self.text() == earlier.text(),
        }
    }
}
