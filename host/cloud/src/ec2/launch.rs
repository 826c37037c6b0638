//! Makes one instance, or finishes the one that the journal says was begun.

use std::time::Duration;

use plan_core::Diagnostic;

use super::{Ec2, LAG, Launch, wire};
use crate::http::{self, Cause, Parameters};
use crate::journal::{self, Entry, Lock};
use crate::machine::Recalled;
use crate::wait::Backoff;
use crate::{Machine, Patience};

impl Ec2 {
    pub async fn create(
        &self,
        launch: &Launch,
        timeout: Duration,
        entry: &mut Entry,
        lock: &Lock,
    ) -> Result<Machine, Diagnostic> {
        let id = self.launch(launch, entry, lock).await?;
        entry.id = Some(id.clone());
        lock.write(entry)?;
        let patience = Patience::new(timeout);
        loop {
            match self.find(&id).await? {
                Some(machine) if machine.is_gone() => {
                    lock.forget()?;
                    return Err(Diagnostic::new(format!("EC2 terminated {id} as it started")));
                }
                Some(machine) if machine.state != "pending" => return Ok(machine),
                _ if patience.pause().await => {}
                _ => {
                    let message = format!("{id} is not running after {}s", timeout.as_secs());
                    return Err(Diagnostic::new(message).hint("run this again to wait longer"));
                }
            }
        }
    }

    async fn launch(
        &self,
        launch: &Launch,
        entry: &mut Entry,
        lock: &Lock,
    ) -> Result<String, Diagnostic> {
        let shape = [launch.parameters.clone(), self.groups(launch).await?].concat();
        let (mut backoff, patience) = (Backoff::new(self.0.retries), Patience::new(LAG * 2));
        let mut token_is_used = false;
        loop {
            let mut parameters = request(&shape, launch, entry);
            if entry.sent.is_some() {
                // A token counts only within its zone, so a changed request is never sent with it.
                let is_same = entry.request == Some(journal::digest(&[&http::form(&parameters)]));
                match (self.recall(entry).await?, &entry.id) {
                    (Recalled::Found(machine), _) => return Ok(machine.id),
                    (Recalled::Unsure, Some(id)) => return Ok(id.clone()),
                    (Recalled::Unsure, None) if is_same && !token_is_used => {}
                    (Recalled::Unsure, None) if patience.pause().await => continue,
                    (Recalled::Unsure, None) => {
                        return Err(Diagnostic::new(
                            "EC2 has not said what became of an earlier launch",
                        ));
                    }
                    (Recalled::Gone, _) => {
                        (entry.mark.nonce, entry.sent, entry.id) = (journal::nonce()?, None, None);
                        parameters = request(&shape, launch, entry);
                    }
                }
            }
            let earlier = entry.sent.replace(journal::now());
            entry.request = Some(journal::digest(&[&http::form(&parameters)]));
            lock.write(entry)?;
            let reply = self.0.call_with::<wire::Reservation>(false, "RunInstances", &parameters);
            let fault = match reply.await.map(|reply| reply.instances_set.item.into_iter().next()) {
                Ok(Some(instance)) => return Ok(instance.instance_id),
                Ok(None) => http::Fault::unreadable("it names no instance"),
                Err(fault) => fault,
            };
            token_is_used = fault.code.starts_with("Idempotent");
            if fault.cause != Cause::Lost && !token_is_used {
                entry.sent = earlier;
                return Err(fault.into());
            }
            if !backoff.pause().await {
                return Err(fault.into());
            }
        }
    }

    /// Outside the default VPC, EC2 takes groups only by id.
    async fn groups(&self, launch: &Launch) -> Result<Parameters, Diagnostic> {
        let (mut ids, mut names) = (launch.group_ids.clone(), launch.group_names.clone());
        if let Some(subnet) = launch.subnet.as_ref().filter(|_| !names.is_empty()) {
            let subnets: wire::Subnets =
                self.0.call("DescribeSubnets", &http::parameters([("SubnetId.1", subnet)])).await?;
            let unknown = || Diagnostic::new(format!("there is no subnet {subnet}"));
            let vpc = &subnets.subnet_set.item.first().ok_or_else(unknown)?.vpc_id;
            let filter = http::parameters([("Filter.1.Name", "vpc-id"), ("Filter.1.Value.1", vpc)]);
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
        let numbered = |key: &'static str, values: Vec<String>| {
            (1..).zip(values).map(move |(number, value)| (format!("{key}.{number}"), value))
        };
        Ok(numbered("SecurityGroupId", ids).chain(numbered("SecurityGroup", names)).collect())
    }
}

fn request(
    shape: &[(String, String)],
    launch: &Launch,
    Entry { name, mark, .. }: &Entry,
) -> Parameters {
    let mut parameters = http::parameters([
        ("MinCount", "1"),
        ("MaxCount", "1"),
        ("ClientToken", &mark.nonce),
        ("TagSpecification.1.ResourceType", "instance"),
    ]);
    let own = http::parameters([
        ("Name", name),
        (wire::NONCE_TAG, &mark.nonce),
        (wire::PROVIDER_TAG, &mark.provider),
        (wire::PROFILE_TAG, &mark.profile),
    ]);
    for (number, (key, value)) in (1..).zip(own.iter().chain(&launch.tags)) {
        parameters.push((format!("TagSpecification.1.Tag.{number}.Key"), key.clone()));
        parameters.push((format!("TagSpecification.1.Tag.{number}.Value"), value.clone()));
    }
    parameters.extend_from_slice(shape);
    parameters
}
