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
    let mut lines = vec![String::new(), format!("[modules.{name}]")];
    lines.push(format!("source = {}", toml::Value::from(source)));
    lines.extend(is_built.then(|| "build = true".to_owned()));
    lines.extend([String::new(), format!("[modules.{name}.allow]")]);
    lines.extend(allowed.iter().map(|(grant, names)| toml_line(grant, names)));
    let gap = if old.ends_with('\n') { "" } else { "\n" };
    let new = [old, gap, &lines.join("\n"), "\n"].concat();
    match new.parse::<toml::Table>() {
        Ok(_) => Ok(new),
        Err(error) => Err(Diagnostic::new(format!("cannot add to plan.toml: {}", error.message()))
            .hint("write each module there as a table of its own, [modules.NAME]")),
    }
}
