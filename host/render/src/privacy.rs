//! A step's arguments as every format shows them.

use std::collections::BTreeSet;

use plan_core::{Call, Privacy, Variant};
use plan_engine::Plan;
use plan_ops::HostPath;
use plan_ops::model::Text;
use plan_ops::registry;

use crate::output::Output;

pub struct Arguments<'a> {
    plan: &'a Plan,
    shows_private: bool,
    /// Offline, the paths that the deploy itself makes private. No host has told of others.
    closed: BTreeSet<HostPath>,
}

impl<'a> Arguments<'a> {
    pub fn new(plan: &'a Plan, output: Output) -> Arguments<'a> {
        let variants = plan.rows.iter().filter(|_| plan.offline).flat_map(|row| &row.variants);
        let paths = variants.filter_map(|variant| registry::private_path(&variant.record));
        let closed = paths.map(|path| tidy(&path)).collect();
        Arguments { plan, shows_private: output.diff_private, closed }
    }

    pub fn of(&self, variant: &Variant) -> Call {
        registry::shown(&variant.record, |text| {
            !self.shows_private && self.is_private(variant, text)
        })
    }

    /// What is private on one host is not shown for another.
    fn is_private(&self, variant: &Variant, text: &Text<'_>) -> bool {
        let mut found = variant.members.iter().map(|&member| self.plan.forecast(member).privacy);
        let is_closed = |file| tidy(file).ancestors().any(|path| self.closed.contains(&path));
        found.any(|privacy| privacy != Privacy::Public) || text.file.is_none_or(is_closed)
    }
}

/// One spelling for `a/b`, `./a/b/` and `a//b`.
fn tidy(path: &HostPath) -> HostPath {
    let start = if path.bytes().starts_with(b"/") { "/" } else { "/." };
    path.components().fold(HostPath::new(start), |path, name| path.join(name))
}
