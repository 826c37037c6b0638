//! Launches one instance, or finds the one that the journal says was asked for.

use plan_core::{Diagnostic, Result};

use super::{Ec2, LAG, Launch, USUAL_LAG, wire};
use crate::http::{self, Cause, Parameters};
use crate::journal::{self, JournalEntry, Lock};
use crate::machine::Recalled;
use crate::wait::Backoff;
use crate::{Machine, Patience};

/// For how many seconds a name keeps its tokens. EC2 remembers a token for a day, but lists a
/// terminated instance only for an hour, so a token's holder that is not listed must be new.
const PERIOD: u64 = 30 * 60;

pub struct Launched {
    pub id: String,
    pub maker: Maker,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Maker {
    /// Two controllers that send the very same call cannot tell whose came first. Both made it.
    ThisRun,
    /// One with this journal. The instance may have been put to use since.
    EarlierRun,
    Other,
}

impl Ec2 {
    pub(super) async fn launch(
        &self,
        launch: &Launch,
        entry: &mut JournalEntry,
        lock: &Lock,
        say: &dyn Fn(&str),
    ) -> Result<Launched> {
        let shape =
            [self.with_volumes(launch).await?, self.groups(&launch.network).await?].concat();
        let digest = |form: &str| Some(journal::digest(&[form]));
        let (mut backoff, patience) = (Backoff::new(self.0.retries), Patience::new(LAG * 2));
        let (mut spent, mut maker) = (Vec::new(), Maker::EarlierRun);
        loop {
            if entry.sent.is_some() {
                // A token counts only within its zone, so a changed request is never sent with it.
                let is_same = entry.request == digest(&request(&shape, launch, entry));
                match (self.recall(entry).await?, entry.id.clone()) {
                    (Recalled::Found(Machine { id, .. }), _) | (Recalled::Unsure, Some(id)) => {
                        return Ok(Launched { id, maker });
                    }
                    (Recalled::Unsure, None) if is_same => {}
                    (Recalled::Unsure, None) if patience.pause().await => continue,
                    (Recalled::Unsure, None) | (Recalled::Hidden, _) => {
                        let message = "EC2 has not said what became of an earlier launch";
                        return Err(Diagnostic::new(message));
                    }
                    (Recalled::Gone, _) => lock.abandon(entry)?,
                }
            }
            if entry.sent.is_none() {
                // The plan may have waited for its answer for a long time.
                for machine in self.named(&entry.name).await? {
                    if !machine.is_gone() {
                        return Ok(Launched { id: machine.id, maker: Maker::Other });
                    }
                    spent.extend(machine.mark.map(|mark| mark.nonce));
                }
                entry.mark.nonce = token(entry, self.0.time(), &spent);
                // One that was renamed still holds the token of its old name.
                let holder = self.holder(&entry.mark.nonce).await?;
                if holder.is_some_and(|holder| holder.name != entry.name) {
                    spent.push(entry.mark.nonce.clone());
                    continue;
                }
                entry.persistent_spot = launch.is_persistent_spot();
            }
            let form = request(&shape, launch, entry);
            let earlier = entry.sent.replace(journal::now());
            entry.request = digest(&form);
            lock.write(entry)?;
            maker = Maker::ThisRun;
            let reply = self.0.call_with::<wire::Reservation>(false, "RunInstances", &form);
            let reply = reply.await.and_then(|reply| {
                let instance = reply.instances_set.item.into_iter().next();
                instance.ok_or_else(|| http::Fault::unreadable("it names no instance"))
            });
            let holder = match reply.map(Machine::from) {
                Ok(machine) if machine.is_gone() => None,
                Ok(Machine { id, .. }) => return Ok(Launched { id, maker }),
                Err(fault) if fault.code == "IdempotentInstanceTerminated" => None,
                Err(fault) if fault.code == "IdempotentParameterMismatch" => {
                    lock.abandon(entry)?;
                    self.wait_for_holder(&entry.mark.nonce, say).await?
                }
                Err(fault) if fault.cause != Cause::Lost => {
                    entry.sent = earlier;
                    return Err(fault.into());
                }
                Err(_) if backoff.pause().await => continue,
                Err(fault) => return Err(fault.into()),
            };
            lock.abandon(entry)?;
            match holder.filter(|holder| !holder.is_gone() && holder.name == entry.name) {
                Some(Machine { id, .. }) => return Ok(Launched { id, maker: Maker::Other }),
                None if patience.pause().await => spent.push(entry.mark.nonce.clone()),
                None => return Err(Diagnostic::new("EC2 takes every launch for an earlier one")),
            }
        }
    }

    /// The instance that another call made with the token.
    async fn wait_for_holder(&self, token: &str, say: &dyn Fn(&str)) -> Result<Option<Machine>> {
        say("waiting for EC2 to show another launch of this name");
        let patience = Patience::new(USUAL_LAG);
        loop {
            match self.holder(token).await? {
                None if patience.pause().await => {}
                holder => return Ok(holder),
            }
        }
    }

    /// The image's volumes are named by device, which only the image can tell.
    async fn with_volumes(&self, launch: &Launch) -> Result<Parameters> {
        let mut parameters = launch.parameters.clone();
        if launch.delete_root.is_none() && !launch.delete_all {
            return Ok(parameters);
        }
        let query = [("ImageId.1", &*launch.image)];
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

/// Every controller comes to the same one.
fn token(JournalEntry { account, name, .. }: &JournalEntry, time: u64, spent: &[String]) -> String {
    let period = (time / PERIOD).to_string();
    let token = |turn: u32| journal::digest(&[account, name, &period, &turn.to_string()]);
    (0..).map(token).find(|token| !spent.contains(token)).expect("the turns do not end")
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

/// The form of `RunInstances`.
fn request(shape: &Parameters, launch: &Launch, entry: &JournalEntry) -> String {
    let JournalEntry { name, mark, .. } = entry;
    let mut parameters =
        http::parameters([("MinCount", "1"), ("MaxCount", "1"), ("ClientToken", &mark.nonce)]);
    let own = http::parameters([
        ("Name", name),
        (wire::NONCE_TAG, &mark.nonce),
        (wire::PROVIDER_TAG, &mark.provider),
        (wire::PROFILE_TAG, &mark.profile),
    ]);
    let spot = launch.spot.iter().map(|spot| ("spot-instances-request", &spot.tags));
    let tagged = [("instance", &launch.tags), ("volume", &launch.tags)].into_iter().chain(spot);
    for (number, (kind, tags)) in (1..).zip(tagged) {
        let name = format!("TagSpecification.{number}");
        parameters.push((format!("{name}.ResourceType"), kind.to_owned()));
        for (number, (key, value)) in (1..).zip(own.iter().chain(tags)) {
            parameters.push((format!("{name}.Tag.{number}.Key"), key.clone()));
            parameters.push((format!("{name}.Tag.{number}.Value"), value.clone()));
        }
    }
    parameters.extend_from_slice(shape);
    http::form(&parameters)
}
