//! An EC2 profile's keys.

use base64::prelude::{BASE64_STANDARD, Engine};
use plan_core::{Diagnostic, Map, Result, Value};
use plan_data::yaml::{Kind, Node, Pair};

use super::spot::Spot;
use super::{Access, Network, Region};
use crate::http::{self, Parameters};
use crate::settings::{Settings, as_typed, scalar};

const LARGEST_USER_DATA: usize = 16 << 10;
const VOLUME_TYPES: [&str; 7] = ["gp2", "gp3", "io1", "io2", "sc1", "st1", "standard"];
/// Keys that are one parameter of `RunInstances` each.
const PLAIN: [(&str, &str); 3] = [
    ("keyname", "KeyName"),
    ("availability_zone", "Placement.AvailabilityZone"),
    ("placementgroup", "Placement.GroupName"),
];
/// The lists that AWS's manual and tools call one thing, and a call another.
const LISTS: [(&str, &str); 4] = [
    ("Groups", "SecurityGroupId"),
    ("Ipv4Prefixes", "Ipv4Prefix"),
    ("Ipv6Prefixes", "Ipv6Prefix"),
    ("StandbyAvailabilityZones", "StandbyAvailabilityZone"),
];

/// Not `Debug`, since user data often holds passwords.
pub struct Launch {
    pub region: Region,
    pub image: String,
    pub summary: String,
    pub parameters: Parameters,
    pub tags: Parameters,
    pub network: Network,
    pub spot: Option<Spot>,
    /// Unset, the image decides.
    pub delete_root: Option<bool>,
    pub delete_all: bool,
    pub use_private_ip: bool,
}

impl Launch {
    pub fn read(settings: &mut Settings, access: &Access) -> Launch {
        let image = settings.required("image", Settings::text);
        let size = settings.required("size", Settings::word);
        let mut parameters = http::parameters([("ImageId", &image), ("InstanceType", &size)]);
        let mut set = |name: &str, value: Option<String>| {
            parameters.extend(value.map(|value| (name.to_owned(), value)));
        };
        PLAIN.iter().for_each(|(key, name)| set(name, settings.text(key)));
        let tenancy = settings.choice("tenancy", &["default", "dedicated", "host"]);
        set("Placement.Tenancy", tenancy.map(str::to_owned));
        set("EbsOptimized", settings.boolean("ebs_optimized").map(|on| on.to_string()));
        let protected = settings.boolean("termination_protection");
        set("DisableApiTermination", protected.map(|on| on.to_string()));
        if let Some(profile) = settings.text("iam_profile") {
            let kind = if profile.starts_with("arn:") { "Arn" } else { "Name" };
            set(&format!("IamInstanceProfile.{kind}"), Some(profile));
        }
        set("UserData", user_data(settings));
        let key = settings.strongest(&["del_all_vols_on_destroy", "del_all_vol_on_destroy"]);
        let delete_all = settings.boolean(key) == Some(true);
        disks(settings, delete_all, &mut parameters);
        for (number, block) in (1..).zip(settings.blocks("network_interfaces")) {
            let name = format!("NetworkInterface.{number}");
            flatten_entries(&name, &block.entries, &mut parameters, &mut settings.errors);
        }
        settings.lacks_support(&["userdata_template"]);
        let (spot, given_tags) = (Spot::read(settings), settings.map("tag", as_typed));
        parameters.extend(spot.iter().flat_map(Spot::parameters));
        let market = spot.as_ref().map(|spot| format!(", {}", spot.summary())).unwrap_or_default();
        let network = Network::read(settings, &mut parameters);
        Launch {
            region: access.region(settings),
            summary: format!("{size} from {image}{market}"),
            image,
            parameters,
            tags: tags(settings, "tag", given_tags),
            network,
            spot,
            delete_root: settings.boolean("del_root_vol_on_destroy"),
            delete_all,
            use_private_ip: settings.choice("ssh_interface", &["public_ips", "private_ips"])
                == Some("private_ips"),
        }
    }

    pub fn is_persistent_spot(&self) -> bool {
        self.spot.as_ref().is_some_and(|spot| spot.is_persistent)
    }
}

/// `given` is the value of the key `within`, or a part of it.
pub fn tags(settings: &mut Settings, within: &'static str, given: Map) -> Parameters {
    let mut tags = Parameters::new();
    for (key, value) in given {
        let fault = match value {
            _ if key == "Name" || key.starts_with("plan:") => "is set by plan",
            Value::Null => continue,
            Value::Text(value) => {
                tags.push((key, value));
                continue;
            }
            _ => "must be text",
        };
        settings.refuse(within, Diagnostic::new(format!("the tag `{key}` {fault}")));
    }
    tags
}

fn user_data(settings: &mut Settings) -> Option<String> {
    let key = settings.strongest(&["userdata_file", "userdata"]);
    let bytes = match key {
        "userdata" => Ok(settings.text(key)?.into_bytes()),
        _ => read_user_data(&settings.path(key)?),
    };
    let checked = bytes.and_then(|bytes| match bytes.len() > LARGEST_USER_DATA {
        true => Err("EC2 takes at most 16 KiB of user data".to_owned()),
        false => Ok(BASE64_STANDARD.encode(bytes)),
    });
    checked.map_err(|why| settings.unsupported.extend(settings.at(key, Diagnostic::new(why)))).ok()
}

/// As bytes, since it may be compressed.
fn read_user_data(path: &std::path::Path) -> Result<Vec<u8>, String> {
    use std::io::Read;
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(LARGEST_USER_DATA as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    Ok(bytes)
}

/// `volumes` are made by the launch itself, so that none can be left behind half-way.
fn disks(settings: &mut Settings, delete: bool, parameters: &mut Parameters) {
    let mut names = (1..).map(|number| format!("BlockDeviceMapping.{number}"));
    for (block, name) in settings.blocks("block_device_mappings").iter().zip(&mut names) {
        flatten_entries(&name, &block.entries, parameters, &mut settings.errors);
    }
    for (block, name) in settings.blocks("volumes").iter().zip(names) {
        let blocks = [block];
        let mut volume = Settings::new(&blocks, "".as_ref());
        let fields = [
            ("DeviceName", volume.text("device")),
            ("Ebs.VolumeSize", volume.number("size", 1, 65_536).map(|size| size.to_string())),
            ("Ebs.VolumeType", volume.choice("type", &VOLUME_TYPES).map(str::to_owned)),
            ("Ebs.Iops", volume.number("iops", 1, 256_000).map(|iops| iops.to_string())),
            ("Ebs.SnapshotId", volume.text("snapshot")),
            ("Ebs.Encrypted", volume.boolean("encrypted").map(|on| on.to_string())),
            ("Ebs.KmsKeyId", volume.text("kmskeyid")),
            ("Ebs.DeleteOnTermination", Some(delete.to_string())),
        ];
        if fields[0].1.is_none() {
            volume.errors.push(block.place.diagnostic("a volume needs `device`"));
        }
        parameters.extend(http::given(&format!("{name}."), &fields));
        let known = block.asked.borrow();
        let unknown = block.entries.iter().filter(|entry| !known.contains(entry.key.as_str()));
        settings.errors.extend(volume.errors.into_iter().chain(unknown.map(|entry| {
            let error = entry.place.diagnostic(format!("a volume has no `{}`", entry.key));
            error.suggest(&entry.key, known.iter().copied())
        })));
    }
}

/// These keys are the API's own, so EC2 is left to judge them.
fn flatten_entries(
    name: &str,
    entries: &[Pair],
    into: &mut Parameters,
    errors: &mut Vec<Diagnostic>,
) {
    for Pair { key, place, node, .. } in entries {
        if key.starts_with(char::is_uppercase) && key != "SubnetName" {
            flatten(&format!("{name}.{}", wire_name(key, node)), node, into, errors);
        } else {
            let error = place.diagnostic(format!("plan does not support `{key}`"));
            errors.push(error.hint("only the names of EC2's own API can go here"));
        }
    }
}

/// A list with one item may be written as that item.
fn wire_name(key: &str, node: &Node) -> String {
    let (first, rest) = key.split_at(key.find('.').unwrap_or(key.len()));
    match LISTS.iter().find(|names| first == names.0 || first == names.1) {
        Some((_, list)) if rest.is_empty() && !matches!(node.kind, Kind::List(_)) => {
            format!("{list}.1")
        }
        Some((_, list)) => format!("{list}{rest}"),
        None => key.to_owned(),
    }
}

fn flatten(name: &str, node: &Node, into: &mut Parameters, errors: &mut Vec<Diagnostic>) {
    match (&node.kind, node.value(name)) {
        (Kind::Map(entries), _) => flatten_entries(name, entries, into, errors),
        (Kind::List(items), _) => (1..)
            .zip(items)
            .for_each(|(number, item)| flatten(&format!("{name}.{number}"), item, into, errors)),
        (_, Value::Bool(on)) => into.push((name.to_owned(), on.to_string())),
        (Kind::Scalar { .. }, _) => match scalar(node) {
            Some(text) => into.push((name.to_owned(), text.to_owned())),
            None => errors.push(node.place.diagnostic("plan does not decrypt Ansible Vault")),
        },
    }
}

pub fn check_name(name: &str) -> Result<()> {
    if crate::settings::is_word(name) && name.len() <= 255 {
        return Ok(());
    }
    Err(Diagnostic::new(format!("`{name}` cannot name a machine"))
        .hint("use up to 255 letters, digits, `-`, `_` and `.`, and start with a letter or digit"))
}
