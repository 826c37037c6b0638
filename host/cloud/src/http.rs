//! One HTTP call, and whether it may have taken effect when it fails.

use std::error::Error;
use std::io::{self, ErrorKind};
use std::net::IpAddr;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use plan_core::{Diagnostic, Result, text};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::HeaderMap;
use reqwest::{Client, ClientBuilder, RequestBuilder, Url};

use crate::machine::may_be_called;
use crate::settings::Settings;
use crate::tls::Trust;
use crate::wait::Backoff;

/// Completes "must be …".
pub const ENDPOINT: &str = "a host name or an http(s) URL, with no login and no link-local address";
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
    /// All of it, where the call failed before it was sent.
    pub local: Option<Box<Diagnostic>>,
}

impl Fault {
    pub fn new(cause: Cause, code: impl ToString, message: impl Into<String>) -> Fault {
        Fault { cause, code: code.to_string(), message: message.into(), local: None }
    }

    /// The server itself said no to the call.
    pub fn is_refusal(&self) -> bool {
        self.cause == Cause::Refused && !["connect", "local", "tls"].contains(&self.code.as_str())
    }

    pub fn unreadable(error: impl std::fmt::Display) -> Fault {
        Fault::new(Cause::Lost, "", format!("the reply cannot be read: {error}"))
    }
}

impl From<Diagnostic> for Fault {
    fn from(error: Diagnostic) -> Fault {
        let fault = Fault::new(Cause::Refused, "local", &error.message);
        Fault { local: Some(Box::new(error)), ..fault }
    }
}

impl From<Fault> for Diagnostic {
    fn from(fault: Fault) -> Diagnostic {
        if let Some(error) = fault.local {
            return *error;
        }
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
    pub headers: HeaderMap,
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
    settings.parse(key, ENDPOINT, parse_endpoint)
}

fn address(url: &Url) -> Option<IpAddr> {
    url.host_str()?.trim_matches(['[', ']']).parse().ok()
}

pub fn client(url: &Url, trust: &Trust) -> Result<Client> {
    let mut client = Client::builder()
        .dns_resolver(Resolver)
        .connect_timeout(Duration::from_secs(10))
        .timeout(Duration::from_secs(60));
    if url.host_str() == Some("localhost") || address(url).is_some_and(|ip| ip.is_loopback()) {
        client = client.no_proxy();
    }
    build(client, trust)
}

/// The service answers on the instance itself, so at once and never through a proxy.
pub fn metadata_client() -> Result<Client> {
    build(Client::builder().no_proxy().timeout(Duration::from_secs(2)), &Trust::System)
}

/// It follows no redirect, which could take credentials elsewhere, and repeats nothing by itself.
fn build(client: ClientBuilder, trust: &Trust) -> Result<Client> {
    let client = client
        .user_agent(concat!("plan/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .pool_idle_timeout(Duration::from_secs(3));
    let built = trust.configure(client)?.build();
    built.map_err(|error| Diagnostic::new(format!("cannot set up TLS: {}", root_cause(&error))))
}

/// A metadata service has names too.
struct Resolver;

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let unknown = |why: String| io::Error::new(ErrorKind::NotFound, why);
            let found = tokio::net::lookup_host((name.as_str(), 0)).await;
            let found = found.map_err(|error| unknown(error.to_string()))?;
            let usable: Vec<_> = found.filter(|address| may_be_called(address.ip())).collect();
            match usable.is_empty() {
                true => Err(unknown("it has only link-local addresses".to_owned()).into()),
                false => Ok(Box::new(usable.into_iter()) as Addrs),
            }
        })
    }
}

pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

pub fn form<T: AsRef<str>>(parameters: &[(T, T)]) -> String {
    let pair = |(key, value): &(T, T)| [key, value].map(|it| encode(it.as_ref())).join("=");
    parameters.iter().map(pair).collect::<Vec<_>>().join("&")
}

pub fn parameters<const N: usize>(pairs: [(&str, &str); N]) -> Parameters {
    pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).into()
}

/// Those that have a value, each with `prefix` before its name.
pub fn given(prefix: &str, pairs: &[(&str, Option<String>)]) -> Parameters {
    pairs
        .iter()
        .filter_map(|(key, value)| Some((format!("{prefix}{key}"), value.clone()?)))
        .collect()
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
            let limit = text::size(LARGEST_REPLY as u64);
            return Err(Fault::unreadable(format!("it passes {limit}")));
        }
    }
    let (headers, body) = (response.headers().clone(), String::from_utf8_lossy(&body).into_owned());
    Ok(Reply { status: status.as_u16(), reason, headers, body })
}

pub fn fault(error: reqwest::Error) -> Fault {
    let why = root_cause(&error);
    let server = error.url().map_or("the server", Url::authority);
    if !error.is_connect() && !error.is_builder() {
        return Fault::new(Cause::Lost, "", format!("no reply came from {server}: {why}"));
    }
    let message = format!("cannot connect to {server}: {why}");
    // These would not change within the time that retries take.
    let lasting = [ErrorKind::NotFound, ErrorKind::HostUnreachable, ErrorKind::NetworkUnreachable];
    let mut kinds = causes(&error).filter_map(|it| it.downcast_ref().map(io::Error::kind));
    let is_lasting = error.is_builder() || kinds.any(|kind| lasting.contains(&kind));
    let is_distrust = |cause: &rustls::Error| {
        matches!(cause, rustls::Error::InvalidCertificate(_) | rustls::Error::General(_))
    };
    match causes(&error).find_map(|cause| cause.downcast_ref()).is_some_and(is_distrust) {
        true => Fault::new(Cause::Refused, "tls", message),
        false if is_lasting => Fault::new(Cause::Refused, "connect", message),
        false => Fault::new(Cause::Busy, "connect", message),
    }
}

/// An `io::Error` does not give what it wraps as its source.
fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| {
        match error.downcast_ref().and_then(io::Error::get_ref) {
            Some(wrapped) => Some(wrapped),
            None => error.source(),
        }
    })
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    causes(error).last().unwrap_or(error).to_string()
}
