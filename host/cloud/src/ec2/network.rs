//! An instance's subnet, address and security groups.
//!
//! EC2 refuses them beside `network_interfaces`, so there they go into the first interface.

use plan_core::{Diagnostic, Result};

use super::{Ec2, wire};
use crate::http::Parameters;
use crate::settings::Settings;

const FIRST: &str = "NetworkInterface.1.";
const GROUP_KEYS: [&str; 3] = ["securitygroupid", "securitygroup", "securitygroupname"];

pub struct Network {
    /// What the parameters' names start with.
    prefix: &'static str,
    subnet: Option<String>,
    group_ids: Vec<String>,
    group_names: Vec<String>,
}

impl Network {
    /// `parameters` has the interfaces already. What the first one sets itself stays.
    pub fn read(settings: &mut Settings, parameters: &mut Parameters) -> Network {
        let first: Parameters = parameters
            .iter()
            .filter_map(|(name, value)| Some((name.strip_prefix(FIRST)?.to_owned(), value.clone())))
            .collect();
        let own = |start: &str| first.iter().find(|(name, _)| name.starts_with(start));
        let is_taken = |start| own(start).or(own("NetworkInterfaceId")).is_some();
        let prefix = if first.is_empty() { "" } else { FIRST };
        let mut set = |key, name| {
            if is_taken(name) {
                settings.overrule(key, "network_interfaces");
                return Some(("network_interfaces", own(name)?.1.clone()));
            }
            let value = settings.text(key)?;
            parameters.push((format!("{prefix}{name}"), value.clone()));
            Some((key, value))
        };
        let subnet = set("subnetid", "SubnetId").map(|(_, subnet)| subnet);
        let address = set("private_ip", "PrivateIpAddress");
        if let Some((key, address)) = address.filter(|(_, text)| text.contains('.')) {
            settings.claim(key, address, subnet.as_deref().unwrap_or_default());
        }
        let [group_ids, names, more_names] = GROUP_KEYS.map(|key| {
            if is_taken("SecurityGroupId") {
                settings.overrule(key, "network_interfaces");
                return Vec::new();
            }
            settings.list(key)
        });
        let group_names = [names, more_names].concat();
        if !first.is_empty() && subnet.is_none() && !group_names.is_empty() {
            let error =
                Diagnostic::new("an interface takes named security groups only in a subnet")
                    .hint("set `subnetid`, or use `securitygroupid`");
            settings.unsupported.extend(settings.at("network_interfaces", error));
        }
        Network { prefix, subnet, group_ids, group_names }
    }
}

impl Ec2 {
    /// Outside the default VPC, EC2 takes groups only by id.
    pub(super) async fn groups(&self, network: &Network) -> Result<Parameters> {
        let (mut ids, mut names) = (network.group_ids.clone(), network.group_names.clone());
        if let Some(subnet) = network.subnet.as_ref().filter(|_| !names.is_empty()) {
            let subnets: wire::Subnets =
                self.0.call("DescribeSubnets", &[("SubnetId.1", subnet)]).await?;
            let unknown = || Diagnostic::new(format!("there is no subnet {subnet}"));
            let vpc = &subnets.subnet_set.item.first().ok_or_else(unknown)?.vpc_id;
            let filter = [("Filter.1.Name", "vpc-id"), ("Filter.1.Value.1", vpc)];
            let groups: wire::Groups = self.0.call("DescribeSecurityGroups", &filter).await?;
            let groups = groups.security_group_info.item;
            for name in names.drain(..) {
                let group =
                    groups.iter().find(|group| group.group_name == name).ok_or_else(|| {
                        Diagnostic::new(format!("{vpc} has no security group `{name}`"))
                            .suggest(&name, groups.iter().map(|group| group.group_name.as_str()))
                    })?;
                ids.push(group.group_id.clone());
            }
        }
        let mut parameters = Parameters::new();
        for (key, values) in [("SecurityGroupId", ids), ("SecurityGroup", names)] {
            parameters.extend((1..).map(|n| format!("{}{key}.{n}", network.prefix)).zip(values));
        }
        Ok(parameters)
    }
}
