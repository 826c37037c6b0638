//! A map: Jinja, then YAML, which puts machines' names under their profiles.

use std::collections::HashMap;
use std::path::Path;

use minijinja::UndefinedBehavior;
use plan_core::{Diagnostic, Result, text};
use plan_data::Place;
use plan_data::jinja::Dialect;
use plan_data::yaml::Pair;

use super::files;
use crate::settings::{Block, scalar};

const MOST_MACHINES: usize = 10_000;
const FUEL: u64 = 5_000_000;

/// Each profile's entry, and under it each machine with its overrides.
pub fn read(path: &Path, warnings: &mut Vec<Diagnostic>) -> Result<Vec<(Pair, Vec<Block>)>> {
    let written = plan_inventory::read_text(path)?;
    let rendered = render(&written, path)?;
    let source = match rendered.lines().count() == written.lines().count() {
        true => Place::file(path),
        false => Place::named(&format!("{} (as rendered)", path.display())),
    };
    let profiles = files::top_level(&rendered, &source, warnings)?;
    let map: Vec<(Pair, Vec<Block>)> = profiles
        .into_iter()
        .map(|profile| machines(&profile).map(|machines| (profile, machines)))
        .collect::<Result<_, _>>()?;
    let count: usize = map.iter().map(|(_, machines)| machines.len()).sum();
    warnings.extend((count == 0).then(|| source.diagnostic("the map has no machines")));
    if count > MOST_MACHINES {
        return Err(source.diagnostic(format!("the map has more than {MOST_MACHINES} machines")));
    }
    Ok(map)
}

fn render(text: &str, path: &Path) -> Result<String> {
    let mut jinja = plan_data::jinja::environment(Dialect::Jinja2, FUEL);
    // A condition may ask for a key that a machine's settings lack.
    jinja.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    jinja.set_loader(minijinja::path_loader(path.parent().unwrap_or(path)));
    jinja.render_str(text, ()).map_err(|error| {
        let file = error.name().filter(|name| *name != "<string>").map(|n| path.with_file_name(n));
        let place = Place::file(file.as_deref().unwrap_or(path)).line(error.line().unwrap_or(0));
        let detail = error.detail().map(|detail| format!(": {detail}")).unwrap_or_default();
        place.diagnostic(format!("cannot render the map: {}{detail}", error.kind()))
    })
}

fn machines(profile: &Pair) -> Result<Vec<Block>> {
    let mut machines = Vec::new();
    for item in profile.items() {
        match (item.entries(), scalar(item)) {
            (Some(entries), _) => {
                for entry in entries {
                    let what = format!("what follows the machine `{}`", entry.key);
                    machines.push(Block::new(&entry.key, &entry.place, files::body(entry, &what)?));
                }
            }
            (_, Some(name)) => machines.push(Block::new(name, &item.place, &[])),
            _ => return Err(item.place.diagnostic("a machine is a name, or `name: {overrides}`")),
        }
    }
    Ok(machines)
}

/// For each machine, the length of the longest chain of machines that must come before it.
pub fn waves(machines: &[(&Block, Vec<String>)]) -> Result<Vec<usize>> {
    let place = |block: &Block| block.get("requires").map_or(&block.place, |e| &e.place).clone();
    let mut index = HashMap::new();
    for (position, (block, _)) in machines.iter().enumerate() {
        if index.insert(block.name.as_str(), position).is_some() {
            return Err(block.place.diagnostic(format!("`{}` is named twice", block.name)));
        }
    }
    let mut dependents = vec![Vec::new(); machines.len()];
    for (position, (block, requires)) in machines.iter().enumerate() {
        for name in requires {
            let required = index.get(name.as_str()).ok_or_else(|| {
                place(block)
                    .diagnostic(format!("`{}` requires `{name}`, which the map lacks", block.name))
                    .suggest(name, machines.iter().map(|(block, _)| block.name.as_str()))
            })?;
            dependents[*required].push(position);
        }
    }
    let mut waiting: Vec<usize> = machines.iter().map(|(_, requires)| requires.len()).collect();
    let mut ready: Vec<usize> = (0..machines.len()).filter(|&at| waiting[at] == 0).collect();
    let mut waves = vec![0; machines.len()];
    while let Some(done) = ready.pop() {
        for &next in &dependents[done] {
            waves[next] = waves[next].max(waves[done] + 1);
            waiting[next] -= 1;
            ready.extend((waiting[next] == 0).then_some(next));
        }
    }
    let stuck = || machines.iter().zip(&waiting).filter(|(_, n)| **n > 0).map(|((b, _), _)| *b);
    let Some(first) = stuck().next() else { return Ok(waves) };
    let names: Vec<&str> = stuck().map(|block| block.name.as_str()).collect();
    let message = format!("`requires` goes in a circle, which holds up {}", text::list(&names, 10));
    Err(place(first).diagnostic(message))
}
