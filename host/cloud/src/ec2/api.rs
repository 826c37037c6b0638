//! Signed calls to EC2 and STS.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use aws_smithy_types::DateTime;
use aws_smithy_types::date_time::Format;
use plan_core::{Diagnostic, Result};
use reqwest::{Client, Url};
use serde::de::DeserializeOwned;

use super::credentials::Keyring;
use super::{Access, wire};
use crate::http::{self, Cause, Fault, Reply};
use crate::{Reveal, journal};

const FORM: (&str, &str) = ("content-type", "application/x-www-form-urlencoded; charset=utf-8");
const THROTTLED: [&str; 4] =
    ["RequestLimitExceeded", "Throttling", "ThrottlingException", "RequestThrottled"];
/// STS's word, and EC2's.
const EXPIRED: [&str; 2] = ["ExpiredToken", "RequestExpired"];
/// They have the status of a server's error, but say for certain that nothing was made.
const NO_CAPACITY: [&str; 4] = [
    "InsufficientCapacity",
    "InsufficientHostCapacity",
    "InsufficientInstanceCapacity",
    "UnfulfillableCapacity",
];

struct Service {
    name: &'static str,
    version: &'static str,
    url: Url,
}

pub struct Api {
    client: Client,
    region: String,
    ec2: Service,
    sts: Service,
    keyring: Arc<Keyring>,
    /// The account, and the id of the last key that was seen to lead there.
    caller: RefCell<Option<(String, String)>>,
    last_reply: Cell<Option<u64>>,
    pub retries: u32,
}

impl Api {
    pub async fn new(access: &Access, region: &str, retries: u32, reveal: &Reveal) -> Result<Api> {
        let (ec2, sts) = access.endpoints(region)?;
        let open = async || Keyring::open(&access.origin, (&sts, region), retries, reveal).await;
        let keyring = access.keyring.get_or_try_init(async || open().await.map(Arc::new)).await?;
        Ok(Api {
            client: http::client(&ec2, &access.origin.trust)?,
            region: region.to_owned(),
            ec2: Service { name: "ec2", version: "2016-11-15", url: ec2 },
            sts: Service { name: "sts", version: "2011-06-15", url: sts },
            keyring: keyring.clone(),
            caller: RefCell::default(),
            last_reply: Cell::default(),
            retries,
        })
    }

    /// That of the last reply, in seconds since 1970, by the clock that all controllers share.
    pub fn time(&self) -> u64 {
        self.last_reply.get().unwrap_or_else(journal::now)
    }

    pub async fn account(&self) -> Result<String, Fault> {
        let ask = async || self.renewing(async |keys| self.account_of(keys).await).await;
        http::retry(self.retries, true, ask).await
    }

    /// Renewed credentials must lead to the account that the plan showed.
    async fn account_of(&self, credentials: &Credentials) -> Result<String, Fault> {
        let (key, known) = (credentials.access_key_id(), self.caller.borrow().clone());
        if let Some((account, _)) = known.as_ref().filter(|(_, seen)| seen == key) {
            return Ok(account.clone());
        }
        let identity: wire::CallerIdentity =
            self.send(&self.sts, credentials, "GetCallerIdentity", "").await?;
        let account = identity.get_caller_identity_result.account;
        if let Some((first, _)) = known.filter(|(first, _)| *first != account) {
            let message = format!("the renewed credentials are for {account}, and not for {first}");
            return Err(Diagnostic::new(message).into());
        }
        self.caller.replace(Some((account.clone(), key.to_owned())));
        Ok(account)
    }

    /// For a call that does no harm when it is made twice.
    pub async fn call<T: DeserializeOwned>(
        &self,
        action: &str,
        parameters: &[(&str, &str)],
    ) -> Result<T, Fault> {
        self.call_with(true, action, &http::form(parameters)).await
    }

    pub async fn call_with<T: DeserializeOwned>(
        &self,
        harmless: bool,
        action: &str,
        form: &str,
    ) -> Result<T, Fault> {
        let send = async |credentials: &Credentials| {
            self.account_of(credentials).await?;
            self.send(&self.ec2, credentials, action, form).await
        };
        http::retry(self.retries, harmless, async || self.renewing(&send).await).await
    }

    /// Makes the call once more, with new credentials, if AWS says that they have expired.
    async fn renewing<T>(
        &self,
        call: impl AsyncFn(&Credentials) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let is_expiry = |fault: &Fault| EXPIRED.contains(&fault.code.as_str());
        let credentials = self.keyring.current().await?;
        match call(&credentials).await {
            Err(fault) if is_expiry(&fault) => self.keyring.discard(&credentials).await,
            result => return result,
        }
        match call(&self.keyring.current().await?).await {
            Err(fault) if is_expiry(&fault) => {
                let hint = "renew the credentials, or set this machine's clock";
                Err(Diagnostic::from(fault).hint(hint).into())
            }
            result => result,
        }
    }

    async fn send<T: DeserializeOwned>(
        &self,
        service: &Service,
        credentials: &Credentials,
        action: &str,
        form: &str,
    ) -> Result<T, Fault> {
        let head = http::form(&[("Action", action), ("Version", service.version)]);
        let body = if form.is_empty() { head } else { format!("{head}&{form}") };
        let unsigned =
            |error: &dyn std::error::Error| Diagnostic::new(format!("cannot sign a call: {error}"));
        let identity = credentials.clone().into();
        let signer = SigningParams::builder()
            .identity(&identity)
            .region(&self.region)
            .name(service.name)
            .time(SystemTime::now())
            .settings(SigningSettings::default());
        let signer = signer.build().map_err(|error| unsigned(&error))?.into();
        let content = SignableBody::Bytes(body.as_bytes());
        let signed =
            SignableRequest::new("POST", service.url.as_str(), [FORM].into_iter(), content)
                .and_then(|request| sign(request, &signer))
                .map_err(|error| unsigned(&error))?;
        let request = self.client.post(service.url.clone()).body(body);
        let headers = signed.output().headers().chain([FORM]);
        let reply = http::send(headers.fold(request, |it, (k, v)| it.header(k, v))).await?;
        let date = reply.headers.get("date").and_then(|date| date.to_str().ok());
        let date = date.and_then(|date| DateTime::from_str(date, Format::HttpDate).ok());
        self.last_reply.set(date.and_then(|date| date.secs().try_into().ok()));
        match reply.status {
            200 => quick_xml::de::from_str(&reply.body).map_err(Fault::unreadable),
            _ => Err(fault(action, &reply)),
        }
    }
}

fn fault(action: &str, reply: &Reply) -> Fault {
    let error = quick_xml::de::from_str(&reply.body).ok().and_then(wire::Failure::error);
    let (code, message) = match error {
        Some(error) => (error.code, error.message),
        None => (reply.status.to_string(), reply.reason.clone()),
    };
    let cause = match reply.status {
        _ if THROTTLED.contains(&code.as_str()) => Cause::Busy,
        _ if NO_CAPACITY.contains(&code.as_str()) => Cause::Refused,
        429 => Cause::Busy,
        408 | 500.. => Cause::Lost,
        _ => Cause::Refused,
    };
    Fault::new(cause, &code, format!("{action} failed with {code}: {message}"))
}
