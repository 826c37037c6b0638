//! Giving another owner to a folder whose contents the model does not know.

use plan_core::shell::quote;

use super::Files;
use crate::HostPath;
use crate::action::Action;
use crate::model::{Owner, Stop};

/// `find`'s test for a setuid or setgid file.
pub const FIND_SETID: &str = r"-type f \( -perm -4000 -o -perm -2000 \)";

impl<'a> Files<'_, 'a> {
    /// `chown -R` enters mounts, and clears setuid and setgid even where the owner stays. So a folder
    /// with either is left to `find`, which is slower. BusyBox's has no `-execdir`.
    pub fn hand_over(
        &mut self,
        folder: &HostPath,
        user: Option<&Owner>,
        group: Option<&Owner>,
    ) -> Result<(), Stop> {
        let tests = [("-user", user), ("-group", group)].into_iter();
        let differs: Vec<String> = tests
            .filter_map(|(test, it)| Some(format!("! {test} {}", quote(it?.word()))))
            .collect();
        if differs.is_empty() {
            return Ok(());
        }
        let mounts = self.leave_mounts(folder)?;
        let group = group.map(|group| format!(":{}", group.word())).unwrap_or_default();
        let owner = quote(user.map(Owner::word).unwrap_or_default() + &group);
        let (folder, differs) = (folder.quoted(), differs.join(" -o "));
        let prune: String = mounts
            .iter()
            .map(|mount| format!("-path {} -prune -o ", quote(as_glob(mount))))
            .collect();
        let carefully = format!(
            r"cd /; each=-exec; ! find /dev/null -execdir true {{}} + 2>/dev/null || each=-execdir
find {folder} {prune}\( {differs} \) $each chown -h {owner} {{}} +"
        );
        if mounts.is_empty() {
            self.host.commands().run(format!(
                r#"if [ -z "$(find {folder} {FIND_SETID} 2>/dev/null)" ]; then chown -hR {owner} {folder}; else {carefully}; fi"#
            ));
        } else {
            self.host.commands().run(carefully);
        }
        Ok(())
    }

    /// A command to run in `folder`, which prints what lacks `group`, one on each line and
    /// from `./`. It leaves out mounts, and names with a line end.
    pub fn find_outside_group(&mut self, folder: &HostPath, group: &Owner) -> Result<String, Stop> {
        let start = as_glob(&folder.join("")).len();
        let prune = |mount: &HostPath| {
            format!("-path {} -prune -o ", quote([b"./", &as_glob(mount)[start..]].concat()))
        };
        let prune: String = self.leave_mounts(folder)?.iter().map(prune).collect();
        Ok(format!("find . {prune}-name '*\n*' -prune -o ! -group {} -print", quote(group.word())))
    }

    /// Names the mounts below `folder` in the row, and makes apply stop if there are others by then.
    fn leave_mounts(&mut self, folder: &HostPath) -> Result<&'a [HostPath], Stop> {
        let mounts = self.mounts_below(folder)?;
        self.name_skipped_mounts(mounts);
        let count = if folder.is_root() { self.mounts()? } else { mounts }.len();
        self.host.trace.actions.push(Action::ExpectMounts { folder: folder.clone(), count });
        Ok(mounts)
    }
}

fn as_glob(path: &HostPath) -> Vec<u8> {
    let escaped = |&byte: &u8| br"\*?[".contains(&byte).then_some(b'\\').into_iter().chain([byte]);
    path.bytes().iter().flat_map(escaped).collect()
}
