//! Adds a module to the text of `plan.toml`, leaving the user's own lines as they are.

use plan_core::grants::{Grants, toml_line};
use plan_core::{Diagnostic, Result};

pub fn add_to_manifest(
    old: &str,
    name: &str,
    source: &str,
    is_built: bool,
    allowed: &Grants,
) -> Result<String> {
    let (source, build) = (toml::Value::from(source), if is_built { "build = true\n" } else { "" });
    let gap = if old.ends_with('\n') { "" } else { "\n" };
    let mut new = format!("{old}{gap}\n[modules.{name}]\nsource = {source}\n{build}");
    new += &format!("\n[modules.{name}.allow]\n");
    new.extend(allowed.iter().map(|(grant, names)| toml_line(grant, names) + "\n"));
    match new.parse::<toml::Table>() {
        Ok(_) => Ok(new),
        Err(error) => Err(Diagnostic::new(format!("cannot add to plan.toml: {}", error.message()))
            .hint("write each module there as a table of its own, [modules.NAME]")),
    }
}
