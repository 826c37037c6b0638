//! Who a shell runs as, which decides what a new file looks like.

use bstr::ByteSlice;

use crate::HostPath;
use crate::filesystem::{Identity, Owner};
use crate::probe::Output;

pub const SCRIPT: &str =
    r#"LC_ALL=C id && umask && cd -P . && printf '%s\0%s\0%s' "$PWD" "$HOME" "$__plan_kernel""#;

/// The first line is like `uid=0(root) gid=0(root) groups=0(root),27(sudo)`.
pub fn parse(output: &Output) -> Option<Identity> {
    let mut lines = output.stdout.splitn_str(3, "\n");
    let (ids, umask, folders) = (lines.next()?.to_str_lossy(), lines.next()?, lines.next()?);
    let (user, rest) = ids.strip_prefix("uid=")?.split_once(" gid=")?;
    let (group, groups) = rest.split_once(" groups=").unwrap_or((rest, ""));
    let (folder, rest) = folders.split_once_str("\0")?;
    let (home, kernel) = rest.split_once_str("\0")?;
    Some(Identity {
        user: owner(user)?,
        group: owner(group)?,
        groups: groups.split(',').filter_map(owner).collect(),
        umask: u32::from_str_radix(umask.to_str().ok()?, 8).ok()?,
        folder: HostPath::new(folder),
        home: HostPath::new(if home.starts_with(b"/") { home } else { folder }),
        is_bsd: kernel == b"bsd",
    })
}

fn owner(text: &str) -> Option<Owner> {
    let id = text.split(|c: char| !c.is_ascii_digit()).next()?;
    let name = text[id.len()..].strip_prefix('(').and_then(|rest| rest.split(')').next());
    Some(Owner { id: Some(id.parse().ok()?), name: name.unwrap_or(id).into() })
}
