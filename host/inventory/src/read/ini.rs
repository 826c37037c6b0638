//! Reads Ansible's INI form. No message quotes a line, since any may hold a password.

use indexmap::IndexMap;
use plan_core::Result;
use plan_data::Place;

use super::literal;
use crate::address;
use crate::builder::Builder;
use crate::model::{GroupId, UNGROUPED};
use crate::syntax::words::{self, Comments};
use crate::vars::{Setting, Vars};

pub fn read(builder: &mut Builder, text: &str, source: &Place) -> Result<()> {
    let mut reader =
        Reader { builder, group: UNGROUPED, section: Section::Hosts, undeclared: IndexMap::new() };
    for (index, line) in text.lines().enumerate() {
        let line = line.trim();
        if !line.is_empty() && !line.starts_with(['#', ';']) {
            reader.line(line, &source.line(index + 1))?;
        }
    }
    reader.finish()
}

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Hosts,
    Vars,
    Children,
}

struct Reader<'a> {
    builder: &'a mut Builder,
    group: GroupId,
    section: Section,
    /// Groups that were used before a section declared them. One that stays here is a typo.
    undeclared: IndexMap<&'a str, Undeclared>,
}

struct Undeclared {
    first_use: Place,
    parents: Vec<(GroupId, Place)>,
}

impl<'a> Reader<'a> {
    fn line(&mut self, line: &'a str, place: &Place) -> Result<()> {
        if let Some(title) = section_title(line) {
            return self.start_section(title, place);
        }
        if line.starts_with('[') && !line.contains(']') {
            return Err(place.diagnostic("this section's name has no closing `]`"));
        }
        match self.section {
            Section::Hosts => self.host(line, place),
            Section::Vars => self.variable(line, place),
            Section::Children => self.child(without_comment(line), place),
        }
    }

    fn start_section(&mut self, title: &'a str, place: &Place) -> Result<()> {
        let (name, kind) = title.split_once(':').unwrap_or((title, "hosts"));
        if name.contains(char::is_whitespace) {
            return Err(place.diagnostic("a section's name cannot hold spaces"));
        }
        self.section = match kind {
            "hosts" => Section::Hosts,
            "vars" => Section::Vars,
            "children" => Section::Children,
            _ => {
                let error = place.diagnostic("this kind of section is unknown");
                return Err(error.suggest(kind, ["vars", "children"]));
            }
        };
        if self.section == Section::Vars && !self.builder.model().groups.contains_key(name) {
            self.use_undeclared(name, place);
        }
        self.group = self.builder.group(name, place)?;
        if self.section != Section::Vars
            && let Some(Undeclared { parents, .. }) = self.undeclared.swap_remove(name)
        {
            parents.iter().for_each(|(parent, at)| self.builder.link(*parent, self.group, at));
        }
        Ok(())
    }

    fn use_undeclared(&mut self, name: &'a str, place: &Place) -> &mut Undeclared {
        let first = || Undeclared { first_use: place.clone(), parents: Vec::new() };
        self.undeclared.entry(name).or_insert_with(first)
    }

    fn host(&mut self, line: &str, place: &Place) -> Result<()> {
        let split = words::split(line, Comments::Allowed)
            .map_err(|fault| place.diagnostic(format!("cannot read this host's line: {fault}")))?;
        if split.cut_short {
            let error = place.diagnostic("a `#` inside a word would cut this line short");
            return Err(error.hint("put the value in quotes, or a space before the comment"));
        }
        let Some((entry, assignments)) = split.words.split_first() else { return Ok(()) };
        if entry.contains('=') || assignments.first().is_some_and(|word| word == "=") {
            let error = place.diagnostic("a variable stands where a host should");
            return Err(error.hint("a group's variables go under `[GROUP:vars]`"));
        }
        if entry == "---" || entry.ends_with(':') && !address::is_ipv6(entry) {
            return Err(place.diagnostic("this line looks like YAML, but the file starts as INI"));
        }
        if entry.contains(',') {
            return Err(place.diagnostic("each host needs a line of its own, without commas"));
        }
        let vars = assignments.iter().enumerate().map(|(index, word)| {
            let (key, typed) = assignment(word).ok_or_else(|| {
                let error = place.diagnostic(format!("word {} is not KEY=VALUE", index + 2));
                error.hint("a value with spaces needs quotes, and `=` takes no spaces around it")
            })?;
            Ok((key.to_owned(), Setting::new(literal::value(key, typed), place)))
        });
        self.builder.host_entry(entry, self.group, vars.collect::<Result<_>>()?, place)
    }

    fn variable(&mut self, line: &str, place: &Place) -> Result<()> {
        let wrong = || place.diagnostic("a line in a `:vars` section must be KEY=VALUE");
        let (key, typed) = assignment(line).ok_or_else(wrong)?;
        let typed = typed.trim_start();
        let setting = Setting::new(literal::value(key, typed), place);
        if setting.value.as_text() == Some(typed) && (typed.contains(" #") || typed.contains("\t#"))
        {
            let warning = place.diagnostic(format!("the `#` and what follows are part of `{key}`"));
            self.builder
                .warn(warning.hint("put a comment on its own line, or the value in quotes"));
        }
        self.builder.group_vars(self.group, Vars::from_iter([(key.to_owned(), setting)]))
    }

    fn child(&mut self, name: &'a str, place: &Place) -> Result<()> {
        if name.contains(|c: char| c.is_whitespace() || ":]=".contains(c)) {
            return Err(
                place.diagnostic("a line in a `:children` section must be one group's name")
            );
        }
        let parent = self.group;
        match self.builder.model().groups.get_index_of(name) {
            Some(child) => self.builder.link(parent, child, place),
            None => self.use_undeclared(name, place).parents.push((parent, place.clone())),
        }
        Ok(())
    }

    fn finish(self) -> Result<()> {
        let Some((&name, group)) = self.undeclared.first() else { return Ok(()) };
        let declared = self.builder.model().groups.keys().map(String::as_str);
        let error = group.first_use.diagnostic(format!("no section declares the group `{name}`"));
        Err(error.suggest(name, declared.filter(|group| !self.undeclared.contains_key(group))))
    }
}

/// What is between the brackets of `[web:vars]`. A host such as `[::1]:22` is no section.
pub fn section_title(line: &str) -> Option<&str> {
    let (title, rest) = line.strip_prefix('[')?.split_once(']')?;
    let rest = rest.trim_start();
    ((rest.is_empty() || rest.starts_with(['#', ';'])) && !address::is_ipv6(title)).then_some(title)
}

fn without_comment(line: &str) -> &str {
    line.split(['#', ';']).next().unwrap_or_default().trim_end()
}

fn assignment(text: &str) -> Option<(&str, &str)> {
    let (key, value) = text.split_once('=')?;
    Some((key.trim_end(), value)).filter(|(key, _)| !key.is_empty())
}
