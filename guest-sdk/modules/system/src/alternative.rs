//! One group of Debian's alternatives.

use std::collections::BTreeMap;

use plan_sdk::resource::{Change, Check, Command, Refusal};
use plan_sdk::{Function, Value};

use crate::arguments::{absolute, check_line};

const PROGRAM: &str = "update-alternatives";

pub fn describe() -> Function {
    Function::resource("alternative", plan)
        .doc(
            "Chooses which program a name such as `editor` stands for.\n\n\
             It needs Debian's `update-alternatives`.",
        )
        .required("group", "text", "Such as `editor` or `java`.")
        .optional(
            "path",
            "path",
            (),
            "The program. Without it, the group follows the highest priority.",
        )
        .optional(
            "priority",
            "integer",
            (),
            "Register `path` with this priority. Without it, `path` must be registered already.",
        )
        .optional(
            "link",
            "path",
            (),
            "The common name, such as `/usr/bin/editor`. A new group needs it.",
        )
        .optional("selected", "boolean", true, "With `false`, only register `path`.")
        .optional("present", "boolean", true, "With `false`, take `path` out of the group.")
        .optional(
            "update_priority",
            "boolean",
            true,
            "With `false`, `priority` is only for a `path` that is not registered yet.",
        )
}

fn plan(check: &mut Check, args: &Value) -> Result<(), Refusal> {
    let name: String = args["group"].to();
    if name.is_empty()
        || name.starts_with(['-', '.'])
        || name.contains(|it: char| it == '/' || it <= ' ')
    {
        return Err(format!("{name:?} is not the name of a group of alternatives").into());
    }
    let path_in = |argument: &str| {
        let path = args[argument].to::<Option<String>>();
        path.map(|it| check_line(argument, &it).and_then(|()| absolute(argument, &it))).transpose()
    };
    let (path, link) = (path_in("path")?, path_in("link")?);
    let priority: Option<i64> = args["priority"].to();
    let (is_present, is_selected): (bool, bool) = (args["present"].to(), args["selected"].to());
    if path.is_none() && (priority.is_some() || link.is_some() || !is_present || !is_selected) {
        return Err("`priority`, `link`, `selected` and `present` need a `path`".into());
    }
    if priority.is_some_and(|it| i32::try_from(it).is_err()) {
        return Err("`priority` must fit in 32 bits".into());
    }
    let mut group = Group::find(check, name)?;
    match path {
        None => group.follow_priority(check)?,
        Some(path) if !is_present => group.unregister(check, &path),
        Some(path) => {
            let keeps_own =
                !args["update_priority"].to::<bool>() && group.choices.contains_key(&path);
            group.register(check, &path, link, priority.filter(|_| !keeps_own))?;
            if is_selected {
                group.select(check, &path);
            }
        }
    }
    group.expect(check);
    Ok(())
}

#[derive(Debug, Default)]
struct Group {
    name: String,
    /// Empty if there is no such group.
    link: String,
    /// The links that follow this one, such as a manual page, by their names.
    followers: BTreeMap<String, String>,
    is_manual: bool,
    value: String,
    /// The link was removed or changed by hand.
    is_broken: bool,
    choices: BTreeMap<String, Choice>,
}

#[derive(Debug, Default)]
struct Choice {
    priority: i64,
    followers: BTreeMap<String, String>,
}

impl Group {
    fn find(check: &mut Check, name: String) -> Result<Group, Refusal> {
        if let Some(query) = check.expected(&format!("alternative {name}")) {
            return Ok(Group::parse(name, &query.to::<String>()));
        }
        let output = check.probe(Command::new([PROGRAM, "--query", &name]));
        if output.stderr.contains("no alternatives for") {
            return Ok(Group { name, ..Group::default() });
        }
        if output.status != 0 && !output.stderr.starts_with(PROGRAM) {
            return Err(format!("this host's {PROGRAM} is not Debian's").into());
        }
        let group = Group::parse(name, &output.succeeded()?);
        let leads_there = check.probe(Command::new(["test", &group.link, "-ef", &group.value]));
        Ok(Group { is_broken: leads_there.status != 0, ..group })
    }

    fn parse(name: String, query: &str) -> Group {
        let mut group = Group { name, ..Group::default() };
        let mut choice = None;
        for line in query.lines() {
            if let Some((name, path)) = line.strip_prefix(' ').and_then(|it| it.split_once(' ')) {
                let of_choice = choice.and_then(|it| group.choices.get_mut(it));
                of_choice
                    .map_or(&mut group.followers, |it| &mut it.followers)
                    .insert(name.into(), path.into());
                continue;
            }
            match (line.split_once(": "), choice) {
                (Some(("Link", link)), _) => group.link = link.into(),
                (Some(("Status", status)), _) => group.is_manual = status == "manual",
                (Some(("Value", value)), _) => group.value = value.into(),
                (Some(("Alternative", path)), _) => choice = Some(path),
                (Some(("Priority", priority)), Some(path)) => {
                    group.choices.entry(path.into()).or_default().priority =
                        priority.parse().unwrap_or(0);
                }
                _ => {}
            }
        }
        group
    }

    /// Later steps read it as `--query` would print it.
    fn expect(&self, check: &mut Check) {
        let list = |all: &BTreeMap<String, String>| -> String {
            all.iter().map(|(name, path)| format!(" {name} {path}\n")).collect()
        };
        let status = if self.is_manual { "manual" } else { "auto" };
        let mut query = format!(
            "Link: {}\n{}Status: {status}\nValue: {}\n",
            self.link,
            list(&self.followers),
            self.value
        );
        for (path, it) in &self.choices {
            query +=
                &format!("Alternative: {path}\nPriority: {}\n{}", it.priority, list(&it.followers));
        }
        check.expect(&format!("alternative {}", self.name), query);
    }

    fn register(
        &mut self,
        check: &mut Check,
        path: &str,
        link: Option<String>,
        priority: Option<i64>,
    ) -> Result<(), Refusal> {
        let found = self.choices.get(path).map(|it| it.priority);
        let Some(priority) = priority.or(found) else {
            return Err(Refusal::new(format!("{path} is not an alternative for {}", self.name))
                .hint("install its package, or give a `priority` to register it"));
        };
        let link = link.unwrap_or(self.link.clone());
        if link.is_empty() {
            return Err(format!("{} is a new group, which needs a `link`", self.name).into());
        }
        if found == Some(priority) && link == self.link {
            return Ok(());
        }
        check.stat(path).ok_or_else(|| format!("there is no {path}"))?;
        if link != self.link && check.stat(&link).is_some() {
            return Err(format!("{link} exists, and does not belong to {}", self.name).into());
        }
        match found {
            None => {
                check.change(Change::new("add").names([format!("{path} with priority {priority}")]))
            }
            Some(found) if found != priority => {
                check.change(Change::set("priority", found, priority))
            }
            Some(_) => {}
        }
        if self.link.is_empty() {
            check.change(Change::new("create").what("link").names([&link]));
        } else if link != self.link {
            check.change(Change::set("link", &self.link, &link));
        }
        let mut command =
            Command::new([PROGRAM, "--install", &link, &self.name, path, &priority.to_string()]);
        let choice = self.choices.entry(path.into()).or_default();
        choice.priority = priority;
        // It forgets the followers that are not named again.
        for (name, target) in &choice.followers {
            if let Some(link) = self.followers.get(name) {
                command = command.args(["--slave", link, name, target]);
            }
        }
        let old_link = std::mem::replace(&mut self.link, link);
        self.run(check, command, &old_link);
        self.settle(check);
        Ok(())
    }

    fn select(&mut self, check: &mut Check, path: &str) {
        if !self.is_manual {
            check.change(Change::set("mode", "auto", "manual"));
        } else if self.value == path && !self.is_broken {
            return;
        }
        self.is_manual = true;
        self.point_to(check, path.into());
        self.run(check, Command::new([PROGRAM, "--set", &self.name, path]), "");
    }

    fn follow_priority(&mut self, check: &mut Check) -> Result<(), Refusal> {
        let best =
            self.best().ok_or_else(|| format!("there are no alternatives for {}", self.name))?;
        if self.is_manual {
            check.change(Change::set("mode", "manual", "auto"));
        } else if self.value == best && !self.is_broken {
            return Ok(());
        }
        self.is_manual = false;
        self.point_to(check, best);
        self.run(check, Command::new([PROGRAM, "--auto", &self.name]), "");
        Ok(())
    }

    fn unregister(&mut self, check: &mut Check, path: &str) {
        if self.choices.remove(path).is_none() {
            return;
        }
        check.change(Change::new("remove").what("alternative").names([path]));
        self.run(check, Command::new([PROGRAM, "--remove", &self.name, path]), "");
        self.is_manual &= self.value != path;
        self.settle(check);
        if self.choices.is_empty() {
            check.change(Change::new("remove").what("link").names([&self.link]));
            *self = Group::parse(self.name.clone(), "");
        }
    }

    /// Of equals, the current one stays.
    fn best(&self) -> Option<String> {
        let best =
            self.choices.iter().rev().max_by_key(|(path, it)| (it.priority, **path == self.value));
        best.map(|(path, _)| path.clone())
    }

    /// In auto mode, the program moves the link by itself.
    fn settle(&mut self, check: &mut Check) {
        if let Some(best) = self.best().filter(|_| !self.is_manual) {
            self.point_to(check, best);
        }
    }

    fn point_to(&mut self, check: &mut Check, path: String) {
        if self.value != path && !self.value.is_empty() {
            check.change(Change::set("target", &self.value, &path));
        } else if self.is_broken {
            check.change(Change::new("replace").what("link").names([&self.link]));
        }
        self.is_broken = false;
        self.value = path;
    }

    fn run(&self, check: &mut Check, command: Command, old_link: &str) {
        // A package may bring another choice, or move the link.
        check.wait_for_commands();
        let own = format!("/etc/alternatives/{}", self.name);
        let links =
            self.followers.values().map(String::as_str).chain([&*self.link, &own, old_link]);
        check.run(command.contained().touches(links.filter(|it| !it.is_empty())));
    }
}

#[test]
fn a_query_gives_each_choice_its_followers() {
    let query = "Name: e\nLink: /bin/e\nSlaves:\n e.1 /man/e 1\nStatus: auto\nBest: /a\nValue: /b c\n\n\
                 Alternative: /a\nPriority: -5\nSlaves:\n e.1 /man/a.1\n\nAlternative: /b c\nPriority: -5\n";
    let group = Group::parse("e".into(), query);
    assert_eq!(group.followers["e.1"], "/man/e 1");
    assert_eq!(group.choices["/a"].followers["e.1"], "/man/a.1");
    assert_eq!(group.best().unwrap(), "/b c");
}
