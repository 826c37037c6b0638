//! `plan inventory`.

use plan_core::text::printable;
use plan_core::{Map, Result, Value};
use plan_inventory::{HostId, Inventory, Origin};

use super::planning::select;
use crate::args::InventoryArgs;
use crate::exit::Exit;
use crate::render::json;
use crate::terminal;

pub fn run(args: &InventoryArgs) -> Result<Exit> {
    let (inventory, selection) = select(&args.hosts)?;
    selection.iter().try_for_each(|&id| inventory.check(id))?;
    let origins = |id: HostId| if args.origins { inventory.origins(id) } else { Ok(Vec::new()) };
    let text = if args.json {
        let host = |id| {
            let origins = args.origins.then_some(origins(id)?);
            Ok((inventory.name(id), as_value(&inventory, id, origins)?))
        };
        let hosts: Map = selection.into_iter().map(host).collect::<Result<_>>()?;
        json::document(&Map::new().with("format", 1).with("hosts", hosts).into(), 4)
    } else {
        let host = |id| as_text(&inventory, id, &origins(id)?);
        selection.into_iter().map(host).collect::<Result<_>>()?
    };
    terminal::stdout(&text).map(|()| Exit::Done)
}

fn as_value(inventory: &Inventory, id: HostId, origins: Option<Vec<Origin>>) -> Result<Value> {
    let mut host = Map::new()
        .with("groups", Value::from_iter(inventory.groups(id)))
        .with("data", inventory.data(id)?.as_ref().clone());
    if let Some(origins) = origins {
        let setting =
            |place: &str, scope: String| Map::new().with("place", place).with("scope", scope);
        let origin = |Origin { key, place, scope, overrode, .. }| {
            let overrode = overrode.iter().map(|lost| setting(&lost.place, lost.scope.to_string()));
            let origin = setting(&place, scope.to_string());
            (key, origin.with("overrode", Value::from_iter(overrode)).into())
        };
        host.insert("origins", origins.into_iter().map(origin).collect::<Map>());
    }
    Ok(host.into())
}

fn as_text(inventory: &Inventory, id: HostId, origins: &[Origin]) -> Result<String> {
    let groups = inventory.groups(id).join(", ");
    let groups = if groups.is_empty() { groups } else { format!(" ({groups})") };
    let mut lines = vec![format!("{}{groups}", inventory.name(id))];
    for (key, value) in inventory.data(id)?.iter() {
        lines.push(format!("  {key}: {}", json::compact(value)));
        for origin in origins.iter().filter(|origin| origin.key == key) {
            lines.push(format!("    from {} ({})", origin.place, origin.scope));
            for lost in &origin.overrode {
                lines.push(format!("    over {} ({})", lost.place, lost.scope));
            }
        }
    }
    Ok(lines.iter().map(|line| format!("{}\n", printable(line))).collect())
}
