//! The host keys that cloud-init prints on a serial console, for a guest agent that reads no files.
//!
//! Proxmox keeps no console output, so this has to listen while the machine first boots.

use std::time::Duration;

use futures::{SinkExt, StreamExt};
use reqwest::Method;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::Role;

use super::api::text;
use super::{Proxmox, path};
use crate::http::{self, Fault};
use crate::machine::printed_host_keys;
use crate::{Machine, Patience};

/// How much of the latest output is searched.
const WINDOW: usize = 64 << 10;

impl Proxmox {
    /// `None` as soon as the agent shows that it has them too.
    pub async fn printed_host_keys(
        &self,
        machine: &Machine,
        timeout: Duration,
        say: &dyn Fn(&str),
    ) -> Result<Option<String>, Fault> {
        let config = self.api.get(&path(machine, "/config"), &[]).await?;
        let mut values = config.as_object().into_iter().flatten().map(|(_, value)| text(value));
        let is_cloud_init_drive =
            |it: String| it.contains("cloudinit") && it.contains("media=cdrom");
        if config["serial0"] != "socket" || !values.any(is_cloud_init_drive) {
            return Ok(None);
        }
        say("watching its console for its host key");
        tokio::select! {
            keys = self.listen(machine) => keys,
            () = self.wait_for_agents_keys(machine, timeout) => Ok(None),
        }
    }

    async fn wait_for_agents_keys(&self, machine: &Machine, timeout: Duration) {
        let patience = Patience::new(timeout);
        let has_keys = |keys: Option<String>| keys.is_some_and(|keys| !keys.is_empty());
        while !self.host_keys(machine, false).await.is_ok_and(has_keys) && patience.pause().await {}
    }

    /// It types nothing: the one line that it sends is for Proxmox's own proxy.
    async fn listen(&self, machine: &Machine) -> Result<Option<String>, Fault> {
        let serial = http::form(&[("serial", "serial0")]);
        let proxy = self.api.call(Method::POST, &path(machine, "/termproxy"), &serial).await?;
        let [user, ticket, port] = ["user", "ticket", "port"].map(|key| text(&proxy[key]));
        let query = [("port", &*port), ("vncticket", &*ticket)];
        let stream = self.api.upgrade(&path(machine, "/vncwebsocket"), &query).await?;
        let mut socket = WebSocketStream::from_raw_socket(stream, Role::Client, None).await;
        let login = Message::binary(format!("{user}:{ticket}\n"));
        socket.send(login).await.map_err(Fault::unreadable)?;
        let mut output = Vec::new();
        while let Some(message) = socket.next().await {
            let message = message.map_err(Fault::unreadable)?;
            if message.is_binary() || message.is_text() {
                output.drain(..output.len().saturating_sub(WINDOW));
                output.extend(message.into_data());
            }
            if let Some(keys) = printed_host_keys(&output) {
                return Ok(Some(keys));
            }
        }
        Ok(None)
    }
}
