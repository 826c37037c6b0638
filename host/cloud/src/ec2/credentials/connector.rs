//! Carries the calls of AWS's library, which has no network of its own.

use aws_smithy_runtime_api::client::http::{
    HttpClient, HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpConnector,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_runtime_api::client::runtime_components::RuntimeComponents;
use aws_smithy_types::body::SdkBody;
use plan_core::{Diagnostic, Result};
use reqwest::{Client, Method, Url};

use crate::http::{self, Cause, Fault};
use crate::tls::Trust;

#[derive(Clone, Debug)]
pub enum Connector {
    /// Goes where the library says, but to no metadata address. `trust` is for `sts` alone.
    Public {
        sts: Url,
        trust: Trust,
    },
    /// Sends every call to one place, so it suits only those that are not signed.
    Fixed {
        url: Url,
        trust: Trust,
    },
    Metadata,
}

impl Connector {
    fn route(&self, asked: &str) -> Result<(Client, Url)> {
        let unusable = || Diagnostic::new(format!("an endpoint must be {}", http::ENDPOINT));
        match self {
            Connector::Public { sts, trust } => {
                let url = http::parse_endpoint(asked).ok_or_else(unusable)?;
                let trust = if url.origin() == sts.origin() { trust } else { &Trust::System };
                Ok((http::client(&url, trust)?, url))
            }
            Connector::Fixed { url, trust } => Ok((http::client(url, trust)?, url.clone())),
            Connector::Metadata => {
                Ok((http::metadata_client()?, Url::parse(asked).map_err(|_| unusable())?))
            }
        }
    }

    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, Fault> {
        let (client, url) = self.route(request.uri())?;
        let method = Method::from_bytes(request.method().as_bytes()).map_err(Fault::unreadable)?;
        let body = request.body().bytes().unwrap_or_default().to_vec();
        let headers = request.headers().iter();
        let call = headers.fold(client.request(method, url), |call, (k, v)| call.header(k, v));
        let reply = http::send(call.body(body)).await?;
        let status = reply.status.try_into().map_err(Fault::unreadable)?;
        let mut response = HttpResponse::new(status, SdkBody::from(reply.body));
        *response.headers_mut() = reply.headers.try_into().map_err(Fault::unreadable)?;
        Ok(response)
    }
}

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let connector = self.clone();
        HttpConnectorFuture::new(async move {
            connector.send(request).await.map_err(|Fault { cause, message, .. }| match cause {
                Cause::Refused => ConnectorError::other(message.into(), None),
                // The library tries these again.
                Cause::Busy | Cause::Lost => ConnectorError::io(message.into()),
            })
        })
    }
}

impl HttpClient for Connector {
    fn http_connector(
        &self,
        _: &HttpConnectorSettings,
        _: &RuntimeComponents,
    ) -> SharedHttpConnector {
        SharedHttpConnector::new(self.clone())
    }
}
