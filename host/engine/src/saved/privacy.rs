//! What a saved plan keeps of which files are private.

use std::sync::Arc;

use plan_core::{DiffBody, Forecast, Privacy};

use super::wire;
use crate::Plan;
use crate::store::lock;

pub fn to_wire(plan: &Plan) -> wire::Addendum {
    let of_step = |forecast: &Forecast| match forecast.privacy {
        Privacy::Public => wire::Privacy::Public,
        Privacy::Private => wire::Privacy::Private,
        Privacy::Secret => wire::Privacy::Secret,
    };
    wire::Addendum {
        privacy: plan
            .hosts
            .iter()
            .map(|host| host.forecasts.iter().map(of_step).collect())
            .collect(),
        private_sources: lock(&plan.store.private).iter().cloned().collect(),
    }
}

pub fn restore(plan: &mut Plan, addendum: Option<wire::Addendum>) {
    let (privacy, sources) =
        addendum.map(|it| (it.privacy, it.private_sources)).unwrap_or_default();
    lock(&plan.store.private).extend(sources);
    for (index, host) in plan.hosts.iter_mut().enumerate() {
        for (position, forecast) in Arc::make_mut(&mut host.forecasts).iter_mut().enumerate() {
            forecast.privacy = match privacy.get(index).and_then(|steps| steps.get(position)) {
                Some(wire::Privacy::Public) => Privacy::Public,
                Some(wire::Privacy::Secret) => Privacy::Secret,
                None if plan.offline || has_public_diff(forecast) => Privacy::Public,
                Some(wire::Privacy::Private) | None => Privacy::Private,
            };
        }
    }
}

/// Where the plan does not say, nothing else shows that a file is public.
fn has_public_diff(forecast: &Forecast) -> bool {
    forecast.diffs().iter().any(|diff| !matches!(diff.body, DiffBody::Withheld | DiffBody::Secret))
}
