//! Where things that outlive a test run are kept.

use std::env;
use std::path::PathBuf;

pub(crate) fn folder() -> PathBuf {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    variable("XDG_CACHE_HOME")
        .or_else(|| Some(variable("HOME")?.join(".cache")))
        .expect("neither XDG_CACHE_HOME nor HOME is set")
        .join("plan-tests")
}
