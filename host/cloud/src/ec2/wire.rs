//! The parts of AWS's replies that are read.

use serde::Deserialize;

use crate::{Machine, Mark};

pub const NONCE_TAG: &str = "plan:nonce";
pub const PROVIDER_TAG: &str = "plan:provider";
pub const PROFILE_TAG: &str = "plan:profile";

#[derive(Deserialize)]
pub struct Set<T> {
    #[serde(default = "Vec::new")]
    pub item: Vec<T>,
}

/// `reservation_set` has no default, so that some other page never passes for an empty account.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page {
    pub reservation_set: Set<Reservation>,
    pub next_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reservation {
    pub instances_set: Set<Instance>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Instance {
    pub instance_id: String,
    instance_state: State,
    placement: Option<Placement>,
    private_ip_address: Option<String>,
    ip_address: Option<String>,
    client_token: Option<String>,
    platform: Option<String>,
    #[serde(default)]
    launch_time: String,
    spot_instance_request_id: Option<String>,
    #[serde(default)]
    tag_set: Tags,
    block_device_mapping: Option<Set<Device>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Device {
    #[serde(default)]
    pub device_name: String,
    pub ebs: Option<Volume>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Volume {
    volume_id: Option<String>,
    delete_on_termination: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Images {
    pub images_set: Set<Image>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    #[serde(default)]
    pub root_device_name: String,
    pub block_device_mapping: Option<Set<Device>>,
}

#[derive(Deserialize)]
struct State {
    name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Placement {
    availability_zone: Option<String>,
}

#[derive(Deserialize)]
struct Tag {
    key: String,
    #[serde(default)]
    value: String,
}

#[derive(Default, Deserialize)]
pub struct Tags {
    #[serde(default)]
    item: Vec<Tag>,
}

impl Tags {
    fn get(&self, key: &str) -> Option<String> {
        self.item.iter().find(|tag| tag.key == key).map(|tag| tag.value.clone())
    }

    pub fn name(&self) -> String {
        self.get("Name").unwrap_or_default()
    }

    pub fn mark(&self) -> Option<Mark> {
        Some(Mark {
            nonce: self.get(NONCE_TAG)?,
            provider: self.get(PROVIDER_TAG).unwrap_or_default(),
            profile: self.get(PROFILE_TAG).unwrap_or_default(),
            unfinished: false,
        })
    }
}

impl From<Instance> for Machine {
    fn from(instance: Instance) -> Machine {
        // The console's "launch more like this" copies the tags, but not the token.
        let token = instance.client_token.as_ref();
        let mark = instance.tag_set.mark().filter(|mark| Some(&mark.nonce) == token);
        let devices = instance.block_device_mapping.into_iter().flat_map(|set| set.item);
        let kept = devices.filter_map(|device| {
            let Volume { volume_id, delete_on_termination } = device.ebs?;
            volume_id.filter(|_| delete_on_termination.as_deref() == Some("false"))
        });
        Machine {
            kept_volumes: kept.collect(),
            is_protected: false,
            id: instance.instance_id,
            name: instance.tag_set.name(),
            state: instance.instance_state.name,
            location: instance.placement.and_then(|at| at.availability_zone).unwrap_or_default(),
            private_ip: instance.private_ip_address.and_then(|text| text.parse().ok()),
            public_ip: instance.ip_address.and_then(|text| text.parse().ok()),
            mark,
            spot_request: instance.spot_instance_request_id.filter(|id| !id.is_empty()),
            launched: instance.launch_time,
            windows: instance.platform.is_some_and(|name| name.eq_ignore_ascii_case("windows")),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SpotRequests {
    pub spot_instance_request_set: Set<SpotRequest>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SpotRequest {
    pub spot_instance_request_id: String,
    pub instance_id: Option<String>,
    #[serde(default)]
    pub tag_set: Tags,
    #[serde(default)]
    r#type: String,
    #[serde(default)]
    state: String,
}

impl SpotRequest {
    pub fn may_launch(&self) -> bool {
        self.r#type == "persistent" && ["open", "active", "disabled"].contains(&&*self.state)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cancelled {
    pub spot_instance_request_set: Set<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
pub struct Console {
    #[serde(default)]
    pub output: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Subnets {
    pub subnet_set: Set<Subnet>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Subnet {
    pub vpc_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Groups {
    pub security_group_info: Set<Group>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Group {
    pub group_id: String,
    pub group_name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Terminated {
    pub instances_set: Set<serde::de::IgnoredAny>,
}

/// EC2 wraps its error in `Errors`. STS does not.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Failure {
    errors: Option<Box<Failure>>,
    #[serde(default)]
    error: Vec<Error>,
}

impl Failure {
    pub fn error(self) -> Option<Error> {
        self.error.into_iter().next().or_else(|| self.errors?.error())
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Error {
    pub code: String,
    #[serde(default)]
    pub message: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct CallerIdentity {
    pub get_caller_identity_result: Identity,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Identity {
    pub account: String,
}
