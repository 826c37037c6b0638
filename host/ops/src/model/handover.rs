//! Giving another owner to a folder whose contents the model does not know.

use plan_core::shell::quote;

use super::{Host, Owner, Stop};
use crate::HostPath;

/// `find`'s test for a setuid or setgid file.
pub const FIND_SETID: &str = r"-type f \( -perm -4000 -o -perm -2000 \)";

impl Host<'_> {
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
        let mounts = self.mounts_below(folder)?;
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
            self.run(format!(
                r#"if [ -z "$(find {folder} {FIND_SETID} 2>/dev/null)" ]; then chown -hR {owner} {folder}; else {carefully}; fi"#
            ));
        } else {
            self.name_skipped_mounts(mounts);
            self.run(carefully);
        }
        Ok(())
    }
}

fn as_glob(path: &HostPath) -> Vec<u8> {
    let escaped = |&byte: &u8| br"\*?[".contains(&byte).then_some(b'\\').into_iter().chain([byte]);
    path.bytes().iter().flat_map(escaped).collect()
}
