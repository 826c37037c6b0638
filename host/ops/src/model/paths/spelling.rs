//! Filesystems that ignore case, as a Mac's does.

use std::cell::OnceCell;

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::HostPath;
use crate::model::{Host, Kind, Node, Stop};

/// The paths that a tree should have.
pub struct Wanted {
    paths: FxHashSet<HostPath>,
    by_lower_case: OnceCell<FxHashMap<Vec<u8>, HostPath>>,
}

impl FromIterator<HostPath> for Wanted {
    fn from_iter<I: IntoIterator<Item = HostPath>>(paths: I) -> Wanted {
        Wanted { paths: paths.into_iter().collect(), by_lower_case: OnceCell::new() }
    }
}

impl Wanted {
    /// A listed `Readme` is wanted too, if it is what the host finds under the name `README`.
    pub fn has(&self, host: &mut Host<'_>, listed: &HostPath) -> Result<bool, Stop> {
        if self.paths.contains(listed) {
            return Ok(true);
        }
        let twins = self.by_lower_case.get_or_init(|| {
            self.paths.iter().map(|path| (path.bytes().to_lowercase(), path.clone())).collect()
        });
        let Some(twin) = twins.get(&listed.bytes().to_lowercase()) else { return Ok(false) };
        let (one, other) = together!(host.paths().found(listed), host.paths().found(twin))?;
        Ok(one.zip(other).is_some_and(|(one, other)| {
            let has_one_name = one.hard_links == 1 || Node::from(one).kind == Kind::Directory;
            has_one_name && one.signature == other.signature
        }))
    }
}
