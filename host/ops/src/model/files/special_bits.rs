//! Files that run as their owner or their group, whoever starts them.

use plan_core::{Diagnostic, Note};

use super::Files;
use crate::HostPath;
use crate::model::{Attributes, Kind, Node, Owner, Place, Stop};
use crate::schema::Mode;

impl Files<'_, '_> {
    /// For a file that the step writes or changes.
    pub fn name_special_file(&mut self, path: &HostPath, node: &Node) {
        for (bit, name, owner) in bits(&node.user, &node.group) {
            if node.mode.0 & bit != 0 && matches!(node.kind, Kind::File(_)) {
                self.host.reason(Note::Setid {
                    bit: name.into(),
                    owner: owner.to_string(),
                    path: path.to_string(),
                });
            }
        }
    }

    /// The mode for a file at `place`, where `mode` was not chosen for that very file. It lacks a
    /// bit that would make the file run as root, unless the step names the owner, or the host has
    /// the bit already and `keeps_content`.
    pub fn mode_without_root(
        &mut self,
        place: &Place,
        mode: Mode,
        asked: &Attributes,
        keeps_content: bool,
    ) -> Result<Mode, Stop> {
        if !mode.is_setid() || !self.host.backend().features().permissions {
            return Ok(mode);
        }
        let (user, group) = match &place.node {
            Some(node) => (node.user.clone(), node.group.clone()),
            None => {
                let born = self.born(&place.path, Kind::Special)?;
                (born.user, born.group)
            }
        };
        let standing = place.node.as_ref().filter(|_| keeps_content).map_or(0, |node| node.mode.0);
        Ok(Mode(mode.0 & (!unasked_root_bits(&user, &group, asked) | standing)))
    }

    /// For a file that the step changes, and gives `given` in place of `wanted`.
    pub fn name_bits_left_off(&mut self, path: &HostPath, wanted: Mode, given: Mode) {
        for (bit, name, argument) in bits("user", "group") {
            if wanted.0 & !given.0 & bit != 0 {
                self.host.reason(Note::SetidLeftOff { bit: name.into(), path: path.to_string() });
                let warning = format!("{path} is not made {name}, since it would run as root");
                self.host.warn(Diagnostic::new(warning).hint(format!(
                    "set `{argument}` to \"root\" if that is meant, or to another {argument}"
                )));
            }
        }
    }
}

/// The bits that would give root's powers to a file of this user and group, without the step's word.
pub fn unasked_root_bits(user: &Owner, group: &Owner, asked: &Attributes) -> u32 {
    let is_root = |owner: &Owner| owner.id == Some(0);
    let setuid = is_root(user) && asked.user.is_none();
    let setgid =
        is_root(group) && asked.group.is_none() && !asked.user.as_ref().is_some_and(is_root);
    bits(setuid, setgid).iter().filter(|(.., is_unasked)| *is_unasked).map(|(bit, ..)| bit).sum()
}

fn bits<T>(for_user: T, for_group: T) -> [(u32, &'static str, T); 2] {
    [(Mode::SETUID, "setuid", for_user), (Mode::SETGID, "setgid", for_group)]
}
