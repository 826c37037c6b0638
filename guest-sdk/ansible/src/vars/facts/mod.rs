//! `ansible_facts`. Each group of them is read from its host when one is first used.

mod hardware;
mod network;
mod system;

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use minijinja::value::{Enumerator, Object, Value};

use super::store::{self, Layer};
use super::{OWN_NAME, Variables};
use crate::engine::Host;
use crate::playbook::task::Action;
use crate::stop::Result;
use crate::template::trouble;

type Facts = Vec<(String, Value)>;

struct Group {
    names: &'static str,
    /// It prints sections, each after a line such as `#: uname`.
    script: &'static str,
    read: fn(&Sections) -> Facts,
    /// A task can change these, and `setup` then reads them again.
    changes: bool,
}

static GROUPS: [&Group; 6] = [
    &system::SYSTEM,
    &system::NAMES,
    &system::PYTHON,
    &system::LOCAL,
    &hardware::HARDWARE,
    &network::NETWORK,
];

struct Sections(HashMap<String, String>);

impl Sections {
    fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", |it| it.trim())
    }

    /// Of lines such as `KEY="value"`.
    fn field(&self, name: &str, key: &str, separator: char) -> Option<&str> {
        let pairs = self.get(name).lines().filter_map(|line| line.split_once(separator));
        pairs
            .into_iter()
            .find(|(it, _)| it.trim() == key)
            .map(|(_, value)| value.trim().trim_matches(['"', '\'']))
    }
}

fn facts<const N: usize>(entries: [(&str, Value); N]) -> Facts {
    entries
        .into_iter()
        .filter(|(_, it)| !it.is_undefined())
        .map(|(name, it)| (name.to_owned(), it))
        .collect()
}

#[derive(Default)]
struct Gathered {
    /// How this host's facts are read. `None` until a play or a task has gathered them.
    reader: Option<Host>,
    /// By host, group, and whether a `later` block read them.
    read: HashMap<(Arc<str>, &'static str, bool), Variables>,
}

thread_local!(static GATHERED: RefCell<Gathered> = RefCell::default());

/// What `gather_facts` does.
pub fn gather(reader: Host) {
    GATHERED.with_borrow_mut(|it| it.reader = Some(reader));
}

/// What `setup` does: the facts that tasks can change, as they are now.
pub fn gather_again(reader: &Host) -> Result<Facts> {
    let groups = || GROUPS.iter().filter(|it| it.changes);
    let printed = reader.look(&script(groups().map(|it| it.script).collect()))?;
    Ok(groups().flat_map(|it| (it.read)(&sections(&printed.stdout))).collect())
}

/// The facts that a task may set, each as `ansible_NAME`.
pub fn set_by(module: &str, action: &Action) -> Vec<String> {
    let names: Vec<String> = match module {
        "package_facts" => vec!["packages".to_owned()],
        "service_facts" => vec!["services".to_owned()],
        "getent" => match action.argument(&["database"]).as_ref().and_then(Value::as_str) {
            Some(database) => vec![format!("getent_{database}")],
            None => ["passwd", "group", "shadow", "hosts", "services"]
                .map(|it| format!("getent_{it}"))
                .into(),
        },
        "setup" | "gather_facts" => GROUPS
            .iter()
            .filter(|it| it.changes)
            .flat_map(|it| it.names.split_whitespace())
            .map(str::to_owned)
            .collect(),
        _ => Vec::new(),
    };
    names.iter().map(|name| format!("ansible_facts.{name}")).collect()
}

fn script(body: String) -> String {
    format!("exec 2>/dev/null\ns() {{ printf '\\n#: %s\\n' \"$1\"; }}\n{body}\nexit 0")
}

fn sections(printed: &str) -> Sections {
    let named = printed.split("\n#: ").filter_map(|it| it.split_once('\n'));
    Sections(named.map(|(name, text)| (name.to_owned(), text.to_owned())).collect())
}

fn read(host: &Arc<str>, group: &Group) -> Result<Variables> {
    let key = |is_live| (host.clone(), group.names, is_live);
    let (known, reader) = GATHERED.with_borrow(|it| {
        (
            it.read.get(&key(false)).or_else(|| it.read.get(&key(store::is_live()))).cloned(),
            it.reader.clone(),
        )
    });
    let (None, Some(mut reader)) = (&known, reader) else { return Ok(known.unwrap_or_default()) };
    if *host != *OWN_NAME {
        reader.options = vec![("on".to_owned(), (&**host).into())];
    }
    let printed = reader.look_before_run(&script(group.script.to_owned()))?;
    let facts = super::variables((group.read)(&sections(&printed.stdout)));
    GATHERED.with_borrow_mut(|it| it.read.insert(key(store::is_live()), facts.clone()));
    Ok(facts)
}

fn get(host: &Arc<str>, name: &str) -> Result<Option<Value>> {
    if *host == *OWN_NAME
        && let found @ Some(_) = store::get(Layer::Facts, name)?
    {
        return Ok(found);
    }
    let group = GROUPS.iter().find(|group| group.names.split_whitespace().any(|it| it == name));
    match group.copied().or(network::may_be_interface(name).then_some(&network::NETWORK)) {
        _ if name == "date_time" => {
            Ok(GATHERED.with_borrow(|it| it.reader.is_some()).then(system::date_time))
        }
        Some(group) => Ok(read(host, group)?.get(name).cloned()),
        None => Ok(None),
    }
}

/// Ansible makes a variable of each fact: `ansible_NAME` of those that it gathers, and else `NAME`.
pub(super) fn variable(host: &Arc<str>, name: &str) -> Result<Option<Value>> {
    match name.strip_prefix("ansible_") {
        Some("local") => get(host, "ansible_local"),
        Some(name) => get(host, name),
        None if *host == *OWN_NAME
            && (name.starts_with("getent_") || ["packages", "services"].contains(&name)) =>
        {
            store::get(Layer::Facts, name)
        }
        None => Ok(None),
    }
}

#[derive(Debug)]
struct OfHost(Arc<str>);

impl Object for OfHost {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        get(&self.0, key.as_str()?).transpose().map(trouble::value_of)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let gathered = GROUPS
            .iter()
            .filter_map(|group| read(&self.0, group).ok())
            .flat_map(|it| Vec::from_iter(it.keys().cloned()));
        let names =
            std::collections::BTreeSet::from_iter(gathered.chain(store::names(Layer::Facts)));
        Enumerator::Values(names.into_iter().map(Value::from).collect())
    }
}

pub(super) fn of(host: &Arc<str>) -> Value {
    Value::from_object(OfHost(host.clone()))
}
