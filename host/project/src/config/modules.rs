//! The `[modules.NAME]` tables of `plan.toml`.

use std::collections::BTreeMap;

use plan_core::grants::Grants;
use plan_core::{Diagnostic, Result};
use plan_modules::{Source, from_toml};
use plan_ops::schema::description::check_name;
use serde::Deserialize;
use toml::Spanned;

use super::limits::LimitSettings;
use super::toml_file::TomlFile;

pub type ModuleTables = BTreeMap<Spanned<String>, ModuleTable>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModuleTable {
    source: Spanned<String>,
    #[serde(default)]
    build: bool,
    allow: Option<Spanned<BTreeMap<Spanned<String>, toml::Value>>>,
    #[serde(default)]
    limits: LimitSettings,
}

pub struct ModuleSettings {
    pub name: String,
    /// As it is written.
    pub address: String,
    pub source: Source,
    /// The source is the user's own code, so its toolchain may run.
    pub build: bool,
    pub allowed: Grants,
    pub limits: LimitSettings,
    /// Of `source`.
    pub place: String,
    /// Where a grant would go.
    pub allow_place: String,
}

pub fn read(tables: ModuleTables, file: &TomlFile) -> Result<Vec<ModuleSettings>> {
    let settings = |(name, table): (Spanned<String>, ModuleTable)| {
        let place = file.place(table.source.span().start);
        check_name(name.get_ref(), "a module")
            .map_err(|it| it.at(file.place(name.span().start)))?;
        let source = Source::parse(table.source.get_ref()).map_err(|error| error.at(&place))?;
        if table.build && matches!(source, Source::Registry(_)) {
            return Err(Diagnostic::new("`build` is for a path, and this module is in a registry")
                .at(place));
        }
        let start = table.allow.as_ref().map_or(name.span(), Spanned::span).start;
        let mut allowed = Grants::default();
        for (key, value) in table.allow.map(Spanned::into_inner).unwrap_or_default() {
            let granted = allowed.set(key.get_ref(), from_toml(value));
            granted.map_err(|error| error.at(file.place(key.span().start)))?;
        }
        Ok(ModuleSettings {
            name: name.into_inner(),
            address: table.source.into_inner(),
            source,
            build: table.build,
            allowed,
            limits: table.limits,
            place,
            allow_place: format!("plan.toml:{}", file.line(start)),
        })
    };
    tables.into_iter().map(settings).collect()
}
