//! What a unit's `[Unit]` section says of other units.

use std::collections::BTreeSet;

use super::install::{expand, settings};
use super::unit::{full_name, is_template};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Tie {
    /// Starting it starts the other.
    Starts,
    /// Starting either stops the other.
    Conflicts,
    /// It stops and restarts when the other does.
    Follows,
    /// Reloading it reloads the other.
    Reloads,
}

pub type Ties = BTreeSet<(Tie, String)>;

/// Nearly every unit is tied to these, and no step changes their state. Reading them would cost each
/// start a round trip.
const FIXTURES: [&str; 5] =
    ["sysinit.target", "basic.target", "shutdown.target", "umount.target", "-.mount"];

/// The names of a setting in a unit's file, which `systemctl show` has too.
pub const SETTINGS: [(&str, &[Tie]); 9] = [
    ("Requires", &[Tie::Starts, Tie::Follows]),
    ("BindsTo", &[Tie::Starts, Tie::Follows]),
    ("Wants", &[Tie::Starts]),
    ("Upholds", &[Tie::Starts]),
    ("Requisite", &[Tie::Follows]),
    ("PartOf", &[Tie::Follows]),
    ("Conflicts", &[Tie::Conflicts]),
    ("ConflictedBy", &[Tie::Conflicts]),
    ("PropagatesReloadTo", &[Tie::Reloads]),
];

/// Of the setting `key` with the value `name`.
pub fn of(key: &str, name: &str) -> Ties {
    let is_unit = full_name(name) == name && !is_template(name) && !name.contains('%');
    let is_fixture =
        FIXTURES.contains(&name) || name.ends_with(".slice") || name.ends_with(".device");
    let known = SETTINGS.iter().filter(|(known, _)| *known == key && is_unit && !is_fixture);
    known.flat_map(|(_, ties)| *ties).map(|tie| (*tie, name.to_owned())).collect()
}

/// `texts` are the unit's file and its drop-ins, which can add ties but take none away.
pub fn declared<'a>(id: &str, texts: impl IntoIterator<Item = &'a String>) -> Ties {
    let mut ties = Ties::new();
    for (section, key, value) in texts.into_iter().flat_map(|text| settings(text)) {
        if section == "Unit" {
            ties.extend(value.split_whitespace().flat_map(|word| of(&key, &expand(word, id))));
        }
    }
    ties
}
