//! Whom steps run as where they do not say, which `--sudo` and the inventory decide.

use plan_core::text::{self, printable};
use plan_core::{Elevation, Privilege};
use plan_engine::Plan;
use serde::Serialize;

use super::group;
use super::table::host_list;

/// Each field names the user that its tool becomes.
#[derive(Serialize)]
pub struct Report<'a> {
    sudo: Option<String>,
    doas: Option<String>,
    su: Option<String>,
    pub hosts: Vec<&'a str>,
}

/// Hosts whose steps run as the login user are left out.
pub fn of(plan: &Plan) -> Vec<Report<'_>> {
    let hosts = plan.hosts.iter().filter(|host| host.failure.is_none());
    let each = hosts.filter_map(|host| Some((host.access.as_ref()?.privilege(), &*host.name)));
    let groups = group(each.filter(|(privilege, _)| !privilege.is_login()));
    groups.into_iter().map(|(privilege, hosts)| report(privilege, hosts)).collect()
}

fn report(Privilege { elevation, su_user: su }: Privilege, hosts: Vec<&str>) -> Report<'_> {
    let or_root = |user: Option<String>| user.or_else(|| Some("root".to_owned()));
    let (sudo, doas) = match elevation {
        Some(Elevation::Sudo { user }) => (or_root(user), None),
        Some(Elevation::Doas { user }) => (None, or_root(user)),
        None => (None, None),
    };
    Report { sudo, doas, su, hosts }
}

/// As [`Report::way`].
pub fn way(privilege: Privilege) -> String {
    report(privilege, Vec::new()).way()
}

impl Report<'_> {
    /// Such as "sudo as root".
    pub fn way(&self) -> String {
        let tools = [("sudo", &self.sudo), ("doas", &self.doas), ("su", &self.su)];
        let used =
            tools.iter().filter_map(|(tool, user)| Some(format!("{tool} as {}", user.as_ref()?)));
        used.collect::<Vec<String>>().join(", then ")
    }
}

pub fn lines(plan: &Plan, verbose: bool) -> String {
    let line = |report: Report<'_>| {
        let hosts = match report.hosts.len() {
            count if count == plan.hosts.len() && count > 3 => {
                format!("all {}", text::count(count, "host"))
            }
            _ => host_list(&report.hosts, verbose),
        };
        format!("Steps use {} on {hosts}, unless they say otherwise.\n", printable(&report.way()))
    };
    of(plan).into_iter().map(line).collect()
}
