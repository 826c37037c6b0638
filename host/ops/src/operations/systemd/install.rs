//! A unit's `[Install]` section, which says what `systemctl enable` does with it.

use super::unit::{is_template, template_of};

/// The types of unit that can have an alias.
const ALIASED: [&str; 6] = ["service", "socket", "target", "device", "timer", "path"];

#[derive(Default)]
pub struct Install {
    wanted_by: Vec<String>,
    required_by: Vec<String>,
    pub upheld_by: Vec<String>,
    aliases: Vec<String>,
    pub also: Vec<String>,
    default_instance: Vec<String>,
}

/// The assignments of a file in systemd's syntax, each with its section.
pub fn settings(text: &str) -> Vec<(String, String, String)> {
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';']));
    let joined = lines.collect::<Vec<&str>>().join("\n").replace("\\\n", " ");
    let (mut section, mut found) = ("", Vec::new());
    for line in joined.lines() {
        if let Some(name) = line.strip_prefix('[') {
            section = name.trim_end_matches(']');
        } else if let Some((key, value)) = line.split_once('=') {
            found.push((section.to_owned(), key.trim().to_owned(), value.trim().to_owned()));
        }
    }
    found
}

impl Install {
    /// `texts` are the unit's file and then its drop-ins.
    pub fn parse<'a>(id: &str, texts: impl IntoIterator<Item = &'a str>) -> Install {
        let mut install = Install::default();
        for (section, key, value) in texts.into_iter().flat_map(settings) {
            let list = match key.as_str() {
                _ if section != "Install" => continue,
                "WantedBy" => &mut install.wanted_by,
                "RequiredBy" => &mut install.required_by,
                "UpheldBy" => &mut install.upheld_by,
                "Alias" => &mut install.aliases,
                "Also" => &mut install.also,
                "DefaultInstance" => &mut install.default_instance,
                _ => continue,
            };
            if value.is_empty() && key != "Also" {
                list.clear();
            }
            list.extend(
                value.split_whitespace().map(|word| word.trim_matches(['"', '\'']).to_owned()),
            );
        }
        let name = install.enabled_name(id);
        let Install { wanted_by, required_by, upheld_by, aliases, also, .. } = &mut install;
        for word in [wanted_by, required_by, upheld_by, aliases, also].into_iter().flatten() {
            *word = expand(word, &name);
        }
        install.also.retain(|name| !name.contains('%'));
        install
    }

    /// What `enable` links: the unit itself, or a template's default instance.
    pub fn enabled_name(&self, id: &str) -> String {
        match self.default_instance.last().filter(|_| is_template(id)) {
            Some(instance) => id.replacen("@.", &format!("@{instance}."), 1),
            None => id.to_owned(),
        }
    }

    /// Links that `enable` is sure to make, such as `multi-user.target.wants/app.service`.
    pub fn links(&self, id: &str) -> Vec<String> {
        let name = self.enabled_name(id);
        let wants = self.wanted_by.iter().map(|unit| format!("{unit}.wants/{name}"));
        let requires = self.required_by.iter().map(|unit| format!("{unit}.requires/{name}"));
        let upholds = self.upheld_by.iter().map(|unit| format!("{unit}.upholds/{name}"));
        wants.chain(requires).chain(upholds).filter(|link| !link.contains('%')).collect()
    }

    /// The names of the links that `enable` is sure to make for `Alias`.
    pub fn alias_links(&self, id: &str) -> Vec<String> {
        let Some((stem, kind)) = id.rsplit_once('.').filter(|it| ALIASED.contains(&it.1)) else {
            return Vec::new();
        };
        let instance = stem.split_once('@').map(|(_, instance)| instance);
        let is_valid = |alias: &&String| {
            alias.ends_with(&format!(".{kind}"))
                && alias.contains('@') == instance.is_some()
                && !alias.contains(['%', '/'])
        };
        let own = format!("@{}.", instance.unwrap_or_default());
        let names = self.aliases(id).filter(is_valid).map(|alias| alias.replacen("@.", &own, 1));
        names.filter(|name| name != id).collect()
    }

    pub fn aliases<'a>(&'a self, id: &'a str) -> impl Iterator<Item = &'a String> {
        self.aliases.iter().filter(move |alias| *alias != id)
    }

    pub fn has_alias(&self, id: &str, name: &str) -> bool {
        self.aliases(id).any(|alias| alias == name || Some(alias) == template_of(name).as_ref())
    }

    /// Whether `enable` links the unit itself, and not just those in `Also`.
    pub fn has_rules(&self, id: &str) -> bool {
        let mut units = self.wanted_by.iter().chain(&self.required_by).chain(&self.upheld_by);
        units.next().is_some() || self.aliases(id).next().is_some()
    }

    pub fn is_empty(&self, id: &str) -> bool {
        !self.has_rules(id) && self.aliases.is_empty() && self.also.is_empty()
    }

    /// Only a template can want a template.
    pub fn lacks_instance(&self, id: &str) -> bool {
        let mut units = self.wanted_by.iter().chain(&self.required_by).chain(&self.upheld_by);
        is_template(&self.enabled_name(id)) && units.any(|unit| !unit.contains('@'))
    }
}

/// Replaces the specifiers that follow from the unit's name. The others stay.
pub fn expand(word: &str, name: &str) -> String {
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let (prefix, instance) = stem.split_once('@').unwrap_or((stem, ""));
    let last = prefix.rsplit('-').next().unwrap_or(prefix);
    let known = [("%n", name), ("%N", stem), ("%p", prefix), ("%i", instance), ("%j", last)];
    known.iter().fold(word.to_owned(), |word, (specifier, value)| word.replace(specifier, value))
}

#[cfg(test)]
mod tests {
    use super::Install;

    #[test]
    fn drop_ins_add_to_a_list_or_empty_it_and_other_sections_do_not_count() {
        let main = "[Unit]\nWantedBy=no.target\n[Install]\nWantedBy = a.target \\\n# note\n b.target\nRequiredBy=c.target";
        let drop_in = "[Install]\nRequiredBy=\nWantedBy=db@%i.service %H.target\nAlso=%p@%i.timer";
        let install = Install::parse("job@x.service", [main, drop_in]);
        let links =
            ["a.target", "b.target", "db@x.service"].map(|it| format!("{it}.wants/job@x.service"));
        assert_eq!(install.links("job@x.service"), links);
        assert_eq!(install.also, ["job@x.timer"]);
    }
}
