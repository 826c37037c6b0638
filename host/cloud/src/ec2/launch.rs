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
        let shape =
            [self.with_volumes(launch).await?, self.groups(&launch.network).await?].concat();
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
                    (Recalled::Unsure, None) | (Recalled::Hidden, _) => {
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

    /// The image's volumes are named by device, which only the image can tell.
    async fn with_volumes(&self, launch: &Launch) -> Result<Parameters, Diagnostic> {
        let mut parameters = launch.parameters.clone();
        if launch.delete_root.is_none() && !launch.delete_all {
            return Ok(parameters);
        }
        let query = http::parameters([("ImageId.1", &launch.image)]);
        let images: wire::Images = self.0.call("DescribeImages", &query).await?;
        let unknown = || Diagnostic::new(format!("there is no image {}", launch.image));
        let image = images.images_set.item.into_iter().next().ok_or_else(unknown)?;
        let devices = image.block_device_mapping.into_iter().flat_map(|set| set.item);
        for device in devices.filter(|device| device.ebs.is_some()).map(|d| d.device_name) {
            let own = launch.delete_root.filter(|_| device == image.root_device_name);
            if let Some(delete) = own.or(launch.delete_all.then_some(true)) {
                set_deletion(&mut parameters, device, delete);
            }
        }
        Ok(parameters)
    }
}

/// A device has one mapping, and what `block_device_mappings` says of it stays.
fn set_deletion(parameters: &mut Parameters, device: String, delete: bool) {
    let value = |name: &str| parameters.iter().find(|(key, _)| key == name).map(|(_, value)| value);
    let mut mappings = (1..).map(|number| format!("BlockDeviceMapping.{number}."));
    let is_free = |start: &String| !parameters.iter().any(|(key, _)| key.starts_with(start));
    let mapping = mappings
        .find(|start| is_free(start) || value(&format!("{start}DeviceName")) == Some(&device))
        .expect("the numbers do not end");
    if value(&format!("{mapping}NoDevice")).is_some() {
        return;
    }
    let fields = [("DeviceName", device), ("Ebs.DeleteOnTermination", delete.to_string())];
    let mut fields = Vec::from(fields.map(|(field, text)| (format!("{mapping}{field}"), text)));
    fields.retain(|(name, _)| value(name).is_none());
    parameters.extend(fields);
}

fn request(
    shape: &[(String, String)],
    launch: &Launch,
    Entry { name, mark, .. }: &Entry,
) -> Parameters {
    let mut parameters =
        http::parameters([("MinCount", "1"), ("MaxCount", "1"), ("ClientToken", &mark.nonce)]);
    let own = http::parameters([
        ("Name", name),
        (wire::NONCE_TAG, &mark.nonce),
        (wire::PROVIDER_TAG, &mark.provider),
        (wire::PROFILE_TAG, &mark.profile),
    ]);
    for (name, kind) in [("TagSpecification.1", "instance"), ("TagSpecification.2", "volume")] {
        parameters.push((format!("{name}.ResourceType"), kind.to_owned()));
        for (number, (key, value)) in (1..).zip(own.iter().chain(&launch.tags)) {
            parameters.push((format!("{name}.Tag.{number}.Key"), key.clone()));
            parameters.push((format!("{name}.Tag.{number}.Value"), value.clone()));
        }
    }
    parameters.extend_from_slice(shape);
    parameters
}
