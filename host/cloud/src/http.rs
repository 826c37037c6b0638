//! One HTTP call, and whether it may have taken effect when it fails.

use std::error::Error;
use std::net::IpAddr;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use plan_core::{Diagnostic, text};
use reqwest::{Client, RequestBuilder, Url};

use crate::config::settings::Settings;
use crate::machine::may_be_called;
use crate::tls::Trust;
use crate::wait::Backoff;

const LARGEST_REPLY: usize = 64 << 20;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub type Parameters = Vec<(String, String)>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    /// It took no effect, and would fail again.
    Refused,
    /// It took no effect, and may work later.
    Busy,
    /// It may have taken effect.
    Lost,
}

#[derive(Debug)]
pub struct Fault {
    pub cause: Cause,
    /// EC2's error code, or an HTTP status.
    pub code: String,
    pub message: String,
}

impl Fault {
    pub fn new(cause: Cause, code: impl ToString, message: impl Into<String>) -> Fault {
        Fault { cause, code: code.to_string(), message: message.into() }
    }

    pub fn unreadable(error: impl std::fmt::Display) -> Fault {
        Fault::new(Cause::Lost, "", format!("the reply cannot be read: {error}"))
    }
}

impl From<Fault> for Diagnostic {
    fn from(fault: Fault) -> Diagnostic {
        let error = Diagnostic::new(text::shorten(&fault.message, 1000));
        match fault.code.as_str() {
            "tls" => error.hint("name the authority with `ca_file`, or pin with `fingerprint`"),
            _ => error,
        }
    }
}

pub struct Reply {
    pub status: u16,
    pub reason: String,
    pub body: String,
}

/// Repeats a call while it is turned away, and after a lost reply too if it is `harmless` to.
pub async fn retry<T>(
    retries: u32,
    harmless: bool,
    call: impl AsyncFn() -> Result<T, Fault>,
) -> Result<T, Fault> {
    let mut backoff = Backoff::new(retries);
    loop {
        let result = call().await;
        let again = result.as_ref().is_err_and(|fault| {
            fault.cause == Cause::Busy || fault.cause == Cause::Lost && harmless
        });
        if !again || !backoff.pause().await {
            return result;
        }
    }
}

/// HTTPS, unless the text says otherwise.
pub fn parse_endpoint(text: &str) -> Option<Url> {
    let scheme = if text.contains("://") { "" } else { "https://" };
    Url::parse(&format!("{scheme}{text}")).ok().filter(|url| {
        ["http", "https"].contains(&url.scheme())
            && url.username().is_empty()
            && url.password().is_none()
            && address(url).is_none_or(may_be_called)
    })
}

pub fn endpoint(settings: &mut Settings, key: &'static str) -> Option<Url> {
    let wanted = "a host name or an http(s) URL, with no login and no link-local address";
    settings.parse(key, wanted, parse_endpoint)
}

fn address(url: &Url) -> Option<IpAddr> {
    url.host_str()?.trim_matches(['[', ']']).parse().ok()
}

/// It follows no redirect, which could take credentials elsewhere, and repeats nothing by itself.
pub fn client(url: &Url, trust: &Trust) -> Result<Client, Diagnostic> {
    let mut client = Client::builder()
        .user_agent(concat!("plan/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .pool_idle_timeout(Duration::from_secs(3))
        .connect_timeout(Duration::from_secs(10))
        .timeout(Duration::from_secs(60));
    if url.host_str() == Some("localhost") || address(url).is_some_and(|ip| ip.is_loopback()) {
        client = client.no_proxy();
    }
    let built = trust.configure(client)?.build();
    built.map_err(|error| Diagnostic::new(format!("cannot set up TLS: {}", root_cause(&error))))
}

pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

pub fn form(parameters: &[(String, String)]) -> String {
    let pair = |(key, value): &(String, String)| format!("{}={}", encode(key), encode(value));
    parameters.iter().map(pair).collect::<Vec<_>>().join("&")
}

pub fn parameters<const N: usize>(pairs: [(&str, &str); N]) -> Parameters {
    pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).into()
}

pub async fn send(request: RequestBuilder) -> Result<Reply, Fault> {
    let mut response = request.send().await.map_err(fault)?;
    let (status, mut body) = (response.status(), Vec::new());
    let reason = match response.extensions().get::<hyper::ext::ReasonPhrase>() {
        Some(phrase) => text::from_bytes(phrase.as_bytes()),
        None => status.canonical_reason().unwrap_or_default().to_owned(),
    };
    while let Some(chunk) = response.chunk().await.map_err(fault)? {
        body.extend(chunk);
        if body.len() > LARGEST_REPLY {
            return Err(Fault::unreadable(format!(
                "it passes {}",
                text::size(LARGEST_REPLY as u64)
            )));
        }
    }
    Ok(Reply { status: status.as_u16(), reason, body: String::from_utf8_lossy(&body).into_owned() })
}

fn fault(error: reqwest::Error) -> Fault {
    let why = root_cause(&error);
    let server = error.url().map_or("the server", Url::authority);
    if !error.is_connect() && !error.is_builder() {
        return Fault::new(Cause::Lost, "", format!("no reply came from {server}: {why}"));
    }
    let message = format!("cannot connect to {server}: {why}");
    // These would not change within the time that retries take.
    let lasting = ["lookup address", "unreachable"].iter().any(|words| why.contains(words));
    match why.contains("certificate") {
        true => Fault::new(Cause::Refused, "tls", message),
        false if lasting || error.is_builder() => Fault::new(Cause::Refused, "connect", message),
        false => Fault::new(Cause::Busy, "connect", message),
    }
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    causes.last().unwrap_or(error).to_string()
}
