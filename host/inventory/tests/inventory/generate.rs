//! Seeded inventories in every format, with few names so that settings often collide.

use rand::prelude::*;
use serde_json::{Map, Value as Json, json};

pub struct Case {
    /// The first is the inventory, in `i/`. `p/` is the project.
    pub files: Vec<(String, String)>,
    pub sources: Vec<String>,
    pub patterns: Vec<String>,
}

/// An entry, and the names that it stands for.
const HOSTS: [(&str, &[&str]); 7] = [
    ("alpha", &["alpha"]),
    ("beta.example.com", &["beta.example.com"]),
    ("w[08:10]", &["w08", "w09", "w10"]),
    ("d[a:b]-[1:3:2]", &["da-1", "da-3", "db-1", "db-3"]),
    ("192.0.2.1:2222", &["192.0.2.1"]),
    ("2001:db8::1", &["2001:db8::1"]),
    ("server/one", &["server/one"]),
];

struct Group {
    name: &'static str,
    vars: Map<String, Json>,
    hosts: Vec<(usize, Map<String, Json>)>,
    children: Vec<&'static str>,
}

pub fn case(seed: u64) -> Case {
    let random = &mut StdRng::seed_from_u64(seed);
    let mut names = vec!["web", "db", "prod", "east", "Zone", "app_1"];
    names.shuffle(random);
    names.insert(0, "all");

    let mut files = Vec::new();
    let mut hosts = Vec::new();
    for file in ["i/1", "i/2"].into_iter().take(random.random_range(1..=2)) {
        let groups = groups(&names, random);
        hosts.extend(groups.iter().flat_map(|g| &g.hosts).flat_map(|(host, _)| HOSTS[*host].1));
        files.push(match random.random_range(0..4) {
            0 => (format!("{file}.yml"), yaml(&tree(&groups), 0)),
            1 => (format!("{file}.json"), tree(&groups).to_string()),
            2 => (file.to_owned(), ini(&groups)),
            _ => (format!("{file}.script.json"), script(&groups).to_string()),
        });
    }
    let as_folder = random.random() && files.iter().all(|(name, _)| !name.contains("script"));
    let each_file = files.iter().rev().map(|(name, _)| name.clone());
    let sources = if as_folder { vec!["i".to_owned()] } else { each_file.collect() };

    let groups = names.iter().chain(&["ungrouped"]).map(|name| format!("group_vars/{name}"));
    for owner in groups.chain(hosts.iter().map(|name| format!("host_vars/{name}"))) {
        for root in ["i", "p"] {
            let forms = ["", ".yml", ".yaml", ".json", "/b.yml", "/a/deep"];
            let forms = if random.random() { &forms[..4] } else { &forms[1..] };
            let taken = files.iter().any(|(name, _)| name.starts_with(&format!("{root}/{owner}")));
            for form in forms.iter().filter(|_| !taken) {
                if random.random_ratio(1, 10) {
                    files.push((format!("{root}/{owner}{form}"), json!(vars(random)).to_string()));
                }
            }
        }
    }
    let patterns = (0..25).map(|_| pattern(&names, &hosts, random)).collect();
    Case { files, sources, patterns }
}

/// A group's children come after it in `names`, so there is no circle.
fn groups(names: &[&'static str], random: &mut StdRng) -> Vec<Group> {
    let mut groups = Vec::new();
    for (index, &name) in names.iter().enumerate() {
        let mut group = Group { name, vars: vars(random), hosts: Vec::new(), children: Vec::new() };
        if random.random_ratio(1, 4) {
            group.vars.insert("ansible_group_priority".into(), random.random_range(0..3).into());
        }
        for _ in 0..random.random_range(usize::from(index == 0)..3) {
            let host = random.random_range(0..HOSTS.len());
            if group.hosts.iter().all(|(other, _)| *other != host) {
                group.hosts.push((host, if random.random() { vars(random) } else { Map::new() }));
            }
        }
        group.children.extend(names[index + 1..].iter().filter(|_| random.random_ratio(1, 4)));
        group.children.shuffle(random);
        groups.push(group);
    }
    groups.shuffle(random);
    groups
}

fn vars(random: &mut StdRng) -> Map<String, Json> {
    let mut vars = Map::new();
    for _ in 0..random.random_range(0..4) {
        let n = random.random_range(0..1000);
        let values = [
            json!(n),
            json!(f64::from(n) + 0.5),
            json!(n % 2 == 0),
            json!(null),
            json!(format!("é {n} # \\ = : x")),
            json!(n.to_string()),
            json!([n, "x", [false]]),
            json!({format!("k{}", n % 2): {"n": n}}),
        ];
        let key = *["a", "b", "c", "d", "e"].choose(random).unwrap();
        vars.insert(key.to_owned(), values.choose(random).unwrap().clone());
    }
    vars
}

fn pattern(groups: &[&str], hosts: &[&str], random: &mut StdRng) -> String {
    let wild = ["*", "w*", "d?-1", "*.com", "[ab]*", "[!w]*", "~w0", "~(web|al)", "ungrouped"];
    let mut terms = Vec::new();
    for _ in 0..random.random_range(1..4) {
        let group = groups.choose(random).unwrap();
        // Ansible orders cousins by chance, and the last four groups are too low to have any.
        let low = groups[groups.len() - 4..].choose(random).unwrap();
        let term = match random.random_range(0..6) {
            0 => hosts.choose(random).unwrap().to_string(),
            1 => wild.choose(random).unwrap().to_string(),
            2 => format!("{low}{}", ["[0]", "[-1]", "[1:2]", "[1:]"].choose(random).unwrap()),
            _ => group.to_string(),
        };
        terms.push(format!("{}{term}", ["", "", "", "!", "&"].choose(random).unwrap()));
    }
    // Ansible cannot tell the colons of an address from those between terms.
    if random.random() || terms.concat().contains("::") {
        terms.join(",") + ","
    } else {
        terms.join(":")
    }
}

fn tree(groups: &[Group]) -> Json {
    let body = |group: &Group| {
        let hosts: Json =
            group.hosts.iter().map(|(host, vars)| (HOSTS[*host].0, json!(vars))).collect();
        let children: Json = group.children.iter().map(|child| (*child, Json::Null)).collect();
        json!({"children": children, "hosts": hosts, "vars": group.vars})
    };
    groups.iter().map(|group| (group.name, body(group))).collect()
}

fn yaml(value: &Json, depth: usize) -> String {
    let entry = |(key, value)| format!("\n{}{key}: {}", "  ".repeat(depth), yaml(value, depth + 1));
    match value {
        Json::Object(map) if !map.is_empty() => map.iter().map(entry).collect(),
        other => other.to_string(),
    }
}

fn script(groups: &[Group]) -> Json {
    let mut hostvars = Map::new();
    let mut output = Map::new();
    for Group { name, vars, hosts, children } in groups {
        let mut names = Vec::new();
        for (host, vars) in hosts {
            let (entry, listed) = HOSTS[*host];
            let mut vars = vars.clone();
            vars.extend(entry.ends_with(":2222").then(|| ("ansible_port".into(), json!(2222))));
            hostvars.extend(listed.iter().map(|name| (name.to_string(), json!(vars))));
            names.extend(listed.iter().copied());
        }
        output
            .insert(name.to_string(), json!({"hosts": names, "vars": vars, "children": children}));
    }
    output.insert("_meta".into(), json!({ "hostvars": hostvars }));
    output.into()
}

fn ini(groups: &[Group]) -> String {
    let python = |value: &Json| {
        value.to_string().replace("true", "True").replace("false", "False").replace("null", "None")
    };
    let mut text = String::new();
    for Group { name, vars, hosts, children } in groups {
        text += &format!("[{name}]\n");
        for (host, vars) in hosts {
            text += HOSTS[*host].0;
            text.extend(vars.iter().map(|(key, value)| format!(" {key}='{}'", python(value))));
            text += " # comment\n";
        }
        text += &format!("[{name}:children]\n{}\n[{name}:vars]\n", children.join("\n"));
        text.extend(vars.iter().map(|(key, value)| format!("{key} = {}\n", python(value))));
    }
    text
}
