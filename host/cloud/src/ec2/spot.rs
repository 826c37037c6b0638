//! Spot instances. The launch itself makes the request, so none is left waiting for capacity.
//!
//! A persistent request outlives its instance, and starts another that has no tags. So the request
//! carries the mark too, and is cancelled before its instance is terminated.

use plan_core::{Diagnostic, Result, Value};

use super::{Ec2, LAG, settings, wire};
use crate::http::{self, Fault, Parameters};
use crate::settings::{Settings, as_typed};
use crate::{Machine, Patience};

const KEY: &str = "spot_config";
const KEYS: [&str; 3] = ["spot_price", "tag", "type"];
const NOT_FOUND: &str = "InvalidSpotInstanceRequestID.NotFound";
/// The state of a machine that is only a request for now.
const REQUESTED: &str = "requested";

pub struct Spot {
    price: Option<String>,
    pub is_persistent: bool,
    /// For the request.
    pub tags: Parameters,
}

impl Spot {
    pub fn read(settings: &mut Settings) -> Option<Spot> {
        if settings.entry(KEY)?.node.text().and_then(plan_data::scalars::truth) == Some(false) {
            return None;
        }
        let mut spot = Spot { price: None, is_persistent: false, tags: Vec::new() };
        for (key, value) in settings.map(KEY, as_typed) {
            let wanted = match (key.as_str(), value) {
                (_, Value::Null) => continue,
                ("spot_price", Value::Text(price)) if is_price(&price) => {
                    spot.price = Some(price);
                    continue;
                }
                ("type", Value::Text(kind)) if kind == "one-time" || kind == "persistent" => {
                    spot.is_persistent = kind == "persistent";
                    continue;
                }
                ("tag", Value::Map(tags)) => {
                    spot.tags = settings::tags(settings, KEY, tags);
                    continue;
                }
                ("spot_price", _) => "dollars an hour, such as 0.10",
                ("type", _) => "one of one-time, persistent",
                ("tag", _) => "a map",
                _ => {
                    let error = Diagnostic::new(format!("`{KEY}` has no `{key}`"));
                    settings.refuse(KEY, error.suggest(&key, KEYS));
                    continue;
                }
            };
            settings.refuse(KEY, Diagnostic::new(format!("`{key}` of `{KEY}` must be {wanted}")));
        }
        if settings.boolean("termination_protection") == Some(true) {
            let error = Diagnostic::new("a spot instance cannot have `termination_protection`");
            settings.unsupported.extend(settings.at(KEY, error));
        }
        Some(spot)
    }

    pub fn parameters(&self) -> Parameters {
        // A launch takes a persistent request only for an instance that is kept when interrupted.
        let (kind, interruption) =
            if self.is_persistent { ("persistent", "stop") } else { ("one-time", "terminate") };
        let options = [
            ("MarketType", Some("spot".into())),
            ("SpotOptions.SpotInstanceType", Some(kind.into())),
            ("SpotOptions.InstanceInterruptionBehavior", Some(interruption.into())),
            ("SpotOptions.MaxPrice", self.price.clone()),
        ];
        http::given("InstanceMarketOptions.", &options)
    }

    pub fn summary(&self) -> String {
        let kind = if self.is_persistent { "persistent spot" } else { "spot" };
        let limit = self.price.as_ref().map(|price| format!(" at up to ${price} an hour"));
        format!("{kind}{}", limit.unwrap_or_default())
    }
}

fn is_price(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_digit() || c == '.') && text.parse().is_ok_and(|n: f64| n > 0.0)
}

impl Machine {
    pub(super) fn is_only_requested(&self) -> bool {
        self.spot_request.as_ref() == Some(&self.id)
    }
}

impl Ec2 {
    async fn requests(&self, query: &[(&str, &str)]) -> Result<Vec<wire::SpotRequest>, Fault> {
        let reply: wire::SpotRequests = self.0.call("DescribeSpotInstanceRequests", query).await?;
        Ok(reply.spot_instance_request_set.item)
    }

    /// Gives each persistent request's mark to its instance, or lists the request in its place.
    /// An account with no sign of such a request is not asked, and needs no right to be.
    pub(super) async fn add_requests(
        &self,
        machines: &mut Vec<Machine>,
        is_expected: bool,
    ) -> Result<(), Fault> {
        let mut spots = machines.iter().filter(|machine| machine.spot_request.is_some()).peekable();
        if !is_expected && spots.peek().is_none() {
            return Ok(());
        }
        let is_expected = is_expected || spots.any(|machine| machine.mark.is_some());
        let marked = [("Filter.1.Name", "tag-key"), ("Filter.1.Value.1", wire::NONCE_TAG)];
        let requests = match self.requests(&marked).await {
            Err(fault) if fault.is_refusal() && !is_expected => return Ok(()),
            requests => requests?,
        };
        for request in requests.into_iter().filter(wire::SpotRequest::may_launch) {
            let (name, mark) = (request.tag_set.name(), request.tag_set.mark());
            let id = request.spot_instance_request_id;
            let serves = |it: &&mut Machine| !it.is_gone() && it.spot_request.as_ref() == Some(&id);
            match machines.iter_mut().find(serves) {
                Some(machine) if machine.mark.is_some() => {}
                Some(machine) => (machine.name, machine.mark) = (name, mark),
                None => machines.push(Machine {
                    spot_request: Some(id.clone()),
                    state: REQUESTED.to_owned(),
                    id,
                    name,
                    mark,
                    ..Machine::default()
                }),
            }
        }
        Ok(())
    }

    /// Gives the last instance that it started, which may be newer than any listing.
    pub(super) async fn cancel(&self, request: &str) -> Result<Option<String>> {
        let (named, patience) = ([("SpotInstanceRequestId.1", request)], Patience::new(LAG));
        loop {
            match self.0.call::<wire::Cancelled>("CancelSpotInstanceRequests", &named).await {
                Err(fault) if fault.code == NOT_FOUND && patience.pause().await => {}
                Ok(reply) if !reply.spot_instance_request_set.item.is_empty() => break,
                reply => {
                    let none = Diagnostic::new("EC2 cancelled nothing");
                    let error = reply.err().map_or(none, Diagnostic::from);
                    return Err(error.note(format!(
                        "nothing was terminated, since {request} could start another instance"
                    )));
                }
            }
        }
        match self.requests(&named).await {
            Err(fault) if fault.code == NOT_FOUND => Ok(None),
            requests => Ok(requests?.pop().and_then(|request| request.instance_id)),
        }
    }
}
