//! Which project files others may not read, so that what is made from them is private too.

use std::collections::HashSet;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::LazyLock;

use plan_sandbox::Project;
use regex::bytes::Regex;

use crate::templates::LARGEST_TEMPLATE;

static INCLUSION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\{%[-+]?\s*(?:include|import|from|extends)\s+["']([^"']+)["']"#)
        .expect("a valid pattern")
});

/// By its own mode, or that of a folder between it and the project's.
pub fn is_private(project: &Project, name: &str) -> bool {
    let Ok(real) = project.resolve_file(Path::new(name)) else { return false };
    let lacks =
        |path: &Path, bit: u32| path.metadata().is_ok_and(|it| it.permissions().mode() & bit == 0);
    let is_inside =
        |folder: &&Path| *folder != project.root() && folder.starts_with(project.root());
    lacks(&real, 0o004) || real.ancestors().skip(1).take_while(is_inside).any(|it| lacks(it, 0o001))
}

/// Whether the template is private, or names one that is, at any depth.
pub fn is_private_template(project: &Project, name: &str) -> bool {
    let (mut left, mut seen) = (vec![name.to_owned()], HashSet::new());
    while let Some(name) = left.pop() {
        if is_private(project, &name) {
            return true;
        }
        let real = project.resolve_file(Path::new(&name));
        if real.is_ok_and(|real| seen.insert(real))
            && let Ok(source) = project.read(Path::new(&name), LARGEST_TEMPLATE)
        {
            let named = INCLUSION.captures_iter(&source);
            left.extend(named.map(|found| String::from_utf8_lossy(&found[1]).into_owned()));
        }
    }
    false
}
