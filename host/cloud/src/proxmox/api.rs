//! Calls to Proxmox VE, and the tasks that they start.

use std::cell::RefCell;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use plan_core::Result;
use reqwest::header::HeaderValue;
use reqwest::{Client, Method, RequestBuilder, Upgraded};
use serde_json::Value;

use super::settings::{Access, Proof};
use crate::http::{self, Cause, Fault, Reply};
use crate::{Patience, Reveal, journal};

pub struct Api {
    client: Client,
    base: String,
    /// The form that gets a new ticket. There is none for a token.
    login: Option<String>,
    headers: RefCell<Vec<(&'static str, String)>>,
    pub retries: u32,
    pub task_timeout: Duration,
}

impl Api {
    pub async fn new(access: &Access, retries: u32, reveal: &Reveal) -> Result<Api> {
        let root = access.url.as_str().trim_end_matches('/').trim_end_matches("/api2/json");
        let mut api = Api {
            client: http::client(&access.url, &access.trust)?,
            base: format!("{root}/api2/json"),
            login: None,
            headers: RefCell::default(),
            retries,
            task_timeout: access.task_timeout,
        };
        match &access.proof {
            Proof::Token(token) => {
                let wrong = "`token` must be USER@REALM!ID=UUID, or its end after `user`";
                let header = token_header(&access.user, &reveal(token)?);
                let header = header.ok_or_else(|| token.place.diagnostic(wrong))?;
                api.headers.get_mut().push(("authorization", header));
            }
            Proof::Password(password) => {
                let password = reveal(password)?;
                api.login =
                    Some(http::form(&[("username", &*access.user), ("password", &password)]));
                api.log_in().await?;
            }
        }
        Ok(api)
    }

    async fn log_in(&self) -> Result<(), Fault> {
        let Some(login) = &self.login else { return Ok(()) };
        let ask =
            async || answer(http::send(self.request(Method::POST, "/access/ticket", login)).await?);
        let session = http::retry(self.retries, true, ask).await?;
        if text(&session["NeedTFA"]) == "1" {
            let message = "this user needs a second factor: use a `token`";
            return Err(Fault::new(Cause::Refused, "", message));
        }
        self.headers.replace(vec![
            ("cookie", format!("PVEAuthCookie={}", http::encode(&text(&session["ticket"])))),
            ("csrfpreventiontoken", text(&session["CSRFPreventionToken"])),
        ]);
        Ok(())
    }

    fn request(&self, method: Method, path: &str, form: &str) -> RequestBuilder {
        let url = format!("{}{path}", self.base);
        match method {
            Method::GET | Method::DELETE if form.is_empty() => self.client.request(method, url),
            Method::GET | Method::DELETE => self.client.request(method, format!("{url}?{form}")),
            _ => {
                let request = self.client.request(method, url).body(form.to_owned());
                request.header("content-type", "application/x-www-form-urlencoded")
            }
        }
    }

    fn signed(&self, method: Method, path: &str, form: &str) -> RequestBuilder {
        let request = self.request(method, path, form);
        self.headers.borrow().iter().fold(request, |it, (name, value)| it.header(*name, value))
    }

    /// Opens a WebSocket, and gives the connection under it.
    pub async fn upgrade(&self, path: &str, query: &[(&str, &str)]) -> Result<Upgraded, Fault> {
        let request = self
            .signed(Method::GET, path, &http::form(query))
            .header("connection", "Upgrade")
            .header("upgrade", "websocket")
            .header("sec-websocket-version", "13")
            .header("sec-websocket-protocol", "binary")
            .header("sec-websocket-key", BASE64_STANDARD.encode(&journal::nonce()?[..16]));
        let response = request.send().await.map_err(|error| http::fault(error.without_url()))?;
        match response.status().as_u16() {
            101 => response.upgrade().await.map_err(|error| http::fault(error.without_url())),
            status => Err(Fault::new(Cause::Refused, status, format!("Proxmox answered {status}"))),
        }
    }

    pub async fn get(&self, path: &str, query: &[(&str, &str)]) -> Result<Value, Fault> {
        self.call(Method::GET, path, &http::form(query)).await
    }

    /// Only a GET is sent again after a lost reply.
    pub async fn call(&self, method: Method, path: &str, form: &str) -> Result<Value, Fault> {
        let send = async || answer(http::send(self.signed(method.clone(), path, form)).await?);
        let call = || http::retry(self.retries, method == Method::GET, &send);
        match call().await {
            // A ticket lasts two hours.
            Err(fault) if fault.code == "401" && self.login.is_some() => {
                self.log_in().await?;
                call().await
            }
            result => result,
        }
    }

    /// Makes a call, and waits for the task that it starts, if it starts one.
    pub async fn run(&self, method: Method, path: &str, form: &str) -> Result<(), Fault> {
        let task = text(&self.call(method, path, form).await?);
        let Some(node) = task.strip_prefix("UPID:").and_then(|rest| rest.split(':').next()) else {
            return Ok(());
        };
        let path = format!("/nodes/{}/tasks/{}/status", http::encode(node), http::encode(&task));
        let patience = Patience::new(self.task_timeout);
        loop {
            let unknown = |fault| Fault { cause: Cause::Lost, ..fault };
            let status = self.get(&path, &[]).await.map_err(unknown)?;
            let exit = text(&status["exitstatus"]);
            match text(&status["status"]).as_str() {
                "stopped" if exit == "OK" || exit.starts_with("WARNINGS:") => return Ok(()),
                "stopped" => {
                    let message = format!("the task {} failed: {exit}", text(&status["type"]));
                    return Err(Fault::new(Cause::Refused, "task", message));
                }
                _ if patience.pause().await => {}
                _ => {
                    let message = format!("{task} is still running");
                    return Err(Fault::new(Cause::Lost, "timeout", message));
                }
            }
        }
    }
}

fn token_header(user: &str, token: &str) -> Option<String> {
    let token = token.trim().trim_start_matches("PVEAPIToken=");
    let whole = match (token.contains('!'), user.contains('!')) {
        (true, _) => token.to_owned(),
        (false, true) => format!("{user}={token}"),
        (false, false) => format!("{user}!{token}"),
    };
    let (user, rest) = whole.split_once('!')?;
    let is_whole =
        user.contains('@') && rest.contains('=') && HeaderValue::from_str(&whole).is_ok();
    is_whole.then(|| format!("PVEAPIToken={whole}"))
}

fn answer(reply: Reply) -> Result<Value, Fault> {
    let body = serde_json::from_str::<Value>(&reply.body);
    if reply.status == 200 {
        let data = body.map_err(Fault::unreadable)?.get_mut("data").map(Value::take);
        return data.ok_or_else(|| Fault::unreadable("it has no `data`"));
    }
    let body = body.unwrap_or_default();
    // Before 2025 the text was only in the status line.
    let mut message = body["message"].as_str().unwrap_or(&reply.reason).trim().to_owned();
    for (parameter, why) in body["errors"].as_object().into_iter().flatten() {
        message += &format!(" {parameter}: {}", text(why).trim());
    }
    // 500 is how Proxmox refuses. From 595 up, one node could not pass the call on to another.
    let cause = match reply.status {
        429 | 503 => Cause::Busy,
        408 | 502 | 504.. => Cause::Lost,
        _ => Cause::Refused,
    };
    Err(Fault::new(cause, reply.status, format!("Proxmox answered {}: {message}", reply.status)))
}

/// Numbers and booleans may come as themselves or as strings.
pub fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Bool(on) => u8::from(*on).to_string(),
        other => other.to_string(),
    }
}
