//! Signed calls to EC2 and STS.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use plan_core::Diagnostic;
use reqsign_aws_v4::{Credential, RequestSigner};
use reqsign_core::SignRequest;
use reqwest::{Client, Url};
use serde::de::DeserializeOwned;

use super::{Access, credentials, wire};
use crate::Reveal;
use crate::http::{self, Cause, Fault, Parameters, Reply};

/// A role is lent for an hour.
const ROLE_RENEWAL: Duration = Duration::from_secs(30 * 60);
const THROTTLED: [&str; 4] =
    ["RequestLimitExceeded", "Throttling", "ThrottlingException", "RequestThrottled"];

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
    own: Credential,
    role_arn: Option<String>,
    role: RefCell<Option<(Credential, Instant)>>,
    pub retries: u32,
}

impl Api {
    pub async fn new(
        access: &Access,
        region: &str,
        retries: u32,
        reveal: &Reveal,
    ) -> Result<Api, Diagnostic> {
        let ec2 = endpoint("ec2", region, access.endpoint.as_ref())?;
        // A stand-in serves both at one address. Amazon's own endpoints do not.
        let is_amazon = |url: &&Url| {
            let host = url.host_str().unwrap_or_default();
            [".amazonaws.com", ".amazonaws.com.cn", ".api.aws"]
                .iter()
                .any(|end| host.ends_with(end))
        };
        let shared = access.endpoint.as_ref().filter(|url| !is_amazon(url));
        let sts = endpoint("sts", region, access.sts_endpoint.as_ref().or(shared))?;
        Ok(Api {
            client: http::client(&ec2, &access.trust)?,
            region: region.to_owned(),
            ec2: Service { name: "ec2", version: "2016-11-15", url: ec2 },
            sts: Service { name: "sts", version: "2011-06-15", url: sts },
            own: credentials::find(access, reveal).await?,
            role_arn: access.role_arn.clone(),
            role: RefCell::default(),
            retries,
        })
    }

    pub async fn account(&self) -> Result<String, Fault> {
        let credential = self.credential().await?;
        let ask = async || self.send(&self.sts, &credential, "GetCallerIdentity", &[]).await;
        let identity: wire::CallerIdentity = http::retry(self.retries, true, ask).await?;
        Ok(identity.get_caller_identity_result.account)
    }

    /// For a call that does no harm when it is made twice.
    pub async fn call<T: DeserializeOwned>(
        &self,
        action: &str,
        parameters: &[(String, String)],
    ) -> Result<T, Fault> {
        self.call_with(true, action, parameters).await
    }

    pub async fn call_with<T: DeserializeOwned>(
        &self,
        harmless: bool,
        action: &str,
        parameters: &[(String, String)],
    ) -> Result<T, Fault> {
        let credential = self.credential().await?;
        let send = async || self.send(&self.ec2, &credential, action, parameters).await;
        http::retry(self.retries, harmless, send).await
    }

    async fn credential(&self) -> Result<Credential, Fault> {
        let Some(arn) = &self.role_arn else { return Ok(self.own.clone()) };
        let lent = self.role.borrow().clone().filter(|(_, since)| since.elapsed() < ROLE_RENEWAL);
        if let Some((credential, _)) = lent {
            return Ok(credential);
        }
        let parameters = http::parameters([("RoleArn", arn), ("RoleSessionName", "plan")]);
        let assume = async || self.send(&self.sts, &self.own, "AssumeRole", &parameters).await;
        let assumed: wire::AssumedRole = http::retry(self.retries, true, assume).await?;
        let lent = assumed.assume_role_result.credentials;
        let credential = Credential {
            access_key_id: lent.access_key_id,
            secret_access_key: lent.secret_access_key,
            session_token: Some(lent.session_token),
            expires_in: None,
        };
        self.role.replace(Some((credential.clone(), Instant::now())));
        Ok(credential)
    }

    async fn send<T: DeserializeOwned>(
        &self,
        service: &Service,
        credential: &Credential,
        action: &str,
        parameters: &[(String, String)],
    ) -> Result<T, Fault> {
        let mut all: Parameters =
            http::parameters([("Action", action), ("Version", service.version)]);
        all.extend_from_slice(parameters);
        let body = http::form(&all);
        let digest = hex::encode(ring::digest::digest(&ring::digest::SHA256, body.as_bytes()));
        let unsigned = |error: &dyn std::error::Error| {
            Fault::new(Cause::Refused, "", format!("cannot sign {action}: {error}"))
        };
        let request = ::http::Request::post(service.url.as_str())
            .header("content-type", "application/x-www-form-urlencoded; charset=utf-8")
            .header("x-amz-content-sha256", digest)
            .body(());
        let (mut head, ()) = request.map_err(|error| unsigned(&error))?.into_parts();
        RequestSigner::new(service.name, &self.region)
            .sign_request(&credentials::context(), &mut head, Some(credential), None)
            .await
            .map_err(|error| unsigned(&error))?;
        let request = self.client.post(service.url.clone()).headers(head.headers).body(body);
        match http::send(request).await? {
            Reply { status: 200, body, .. } => {
                quick_xml::de::from_str(&body).map_err(Fault::unreadable)
            }
            reply => Err(fault(action, &reply)),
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
        // It has the status of a server's error, but says for certain that nothing was made.
        _ if code == "InsufficientInstanceCapacity" => Cause::Refused,
        429 => Cause::Busy,
        408 | 500.. => Cause::Lost,
        _ => Cause::Refused,
    };
    Fault::new(cause, &code, format!("{action} failed with {code}: {message}"))
}

fn endpoint(service: &str, region: &str, configured: Option<&Url>) -> Result<Url, Diagnostic> {
    if let Some(url) = configured {
        return Ok(url.clone());
    }
    let names = [format!("AWS_ENDPOINT_URL_{}", service.to_uppercase()), "AWS_ENDPOINT_URL".into()];
    let text =
        names.iter().flat_map(std::env::var).find(|url| !url.is_empty()).unwrap_or_else(|| {
            let china = if region.starts_with("cn-") { ".cn" } else { "" };
            format!("{service}.{region}.amazonaws.com{china}")
        });
    http::parse_endpoint(&text).ok_or_else(|| Diagnostic::new("AWS_ENDPOINT_URL is no usable URL"))
}
