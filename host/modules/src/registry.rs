//! An OCI registry, holding modules in the CNCF's layout for Wasm artifacts.

use std::error::Error;
use std::time::{Duration, SystemTime};

use futures::StreamExt;
use oci_client::client::ClientProtocol::{Http, Https};
use oci_client::client::{ClientConfig, Config, ImageLayer};
use oci_client::errors::{OciDistributionError, OciErrorCode};
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest};
use oci_client::{Client, RegistryOperation};
use plan_core::{Diagnostic, Digest, Result, text};
use serde_json::json;

use crate::credentials::Credentials;
use crate::{Reference, verify};

const CONFIG: &str = "application/vnd.wasm.config.v0+json";
const LAYER: &str = "application/wasm";

pub struct Registry<'a> {
    reference: &'a Reference,
    client: Client,
    credentials: Credentials,
}

impl<'a> Registry<'a> {
    /// As with Docker, only a registry on loopback is spoken to without TLS.
    pub fn new(reference: &'a Reference) -> Result<Registry<'a>> {
        #[expect(deprecated, reason = "the other provider takes minutes to build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let config = ClientConfig {
            protocol: if reference.is_loopback() { Http } else { Https },
            connect_timeout: Some(Duration::from_secs(30)),
            read_timeout: Some(Duration::from_secs(60)),
            user_agent: concat!("plan/", env!("CARGO_PKG_VERSION")),
            ..ClientConfig::default()
        };
        let client = Client::try_from(config).map_err(|error| explain(reference, &error, None))?;
        Ok(Registry { reference, client, credentials: Credentials::find(reference.0.registry())? })
    }

    /// The digest of the module that the tag names now.
    pub async fn resolve(&self) -> Result<Digest> {
        let manifest =
            self.client.pull_image_manifest(&self.reference.0, &self.credentials.auth).await;
        let (manifest, _) = manifest.map_err(|error| self.explain(&error))?;
        let layer = manifest.layers.iter().find(|layer| layer.media_type == LAYER);
        let layer = layer.filter(|_| manifest.config.media_type == CONFIG);
        let digest =
            layer.and_then(|layer| Digest::from_hex(layer.digest.strip_prefix("sha256:")?));
        digest.ok_or_else(|| {
            Diagnostic::new(format!("{} is not a Wasm artifact", self.reference))
                .hint("a module is pushed with `plan module publish`")
        })
    }

    /// By digest, so it does not matter where the tag has moved.
    pub async fn pull(&self, digest: Digest, largest: u64) -> Result<Vec<u8>> {
        let (image, auth, name) =
            (&self.reference.0, &self.credentials.auth, format!("sha256:{digest}"));
        let failed = |error: OciDistributionError| self.explain(&error);
        self.client.store_auth_if_needed(image.resolve_registry(), auth).await;
        self.client.auth(image, auth, RegistryOperation::Pull).await.map_err(failed)?;
        let mut chunks =
            self.client.pull_blob_stream(image, name.as_str()).await.map_err(failed)?;
        let (mut bytes, length) = (Vec::new(), chunks.content_length);
        while let Some(chunk) = chunks.next().await {
            match chunk {
                Ok(chunk) => bytes.extend_from_slice(&chunk),
                // The client's own check of the digest. Ours follows, and says more.
                Err(_) if length == Some(bytes.len() as u64) => break,
                Err(error) => return Err(Diagnostic::new(causes(&error)).context(self.reference)),
            }
            if length.unwrap_or(0).max(bytes.len() as u64) > largest {
                let limit = text::size(largest);
                return Err(Diagnostic::new(format!("{} is larger than {limit}", self.reference)));
            }
        }
        verify(&bytes, digest, &format!("what {} sent", self.reference.0.registry()))?;
        Ok(bytes)
    }

    /// The layout lists the names that the component imports and exports.
    pub async fn push(&self, wasm: Vec<u8>, imports: &[String], exports: &[String]) -> Result<()> {
        let layers = [ImageLayer::new(wasm, LAYER.to_owned(), None)];
        let config = json!({
            "created": humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            "architecture": "wasm",
            "os": "wasip2",
            "layerDigests": [layers[0].sha256_digest()],
            "component": { "imports": imports, "exports": exports },
        });
        let config = Config::new(config.to_string().into_bytes(), CONFIG.to_owned(), None);
        let mut manifest = OciImageManifest::build(&layers, &config, None);
        manifest.media_type = Some(OCI_IMAGE_MEDIA_TYPE.to_owned());
        let (image, auth) = (&self.reference.0, &self.credentials.auth);
        let pushed = self.client.push(image, &layers, config, auth, Some(manifest));
        pushed.await.map(drop).map_err(|error| self.explain(&error))
    }

    fn explain(&self, error: &OciDistributionError) -> Diagnostic {
        explain(self.reference, error, self.credentials.fault.as_deref())
    }
}

fn explain(reference: &Reference, error: &OciDistributionError, fault: Option<&str>) -> Diagnostic {
    use OciDistributionError::{AuthenticationFailure, RegistryError, UnauthorizedError};
    let sign_in = format!("sign in with `docker login {}`", reference.0.registry());
    let code = match error {
        RegistryError { envelope, .. } => envelope.errors.first().map(|error| &error.code),
        _ => None,
    };
    let error = match (error, code) {
        (UnauthorizedError { .. } | AuthenticationFailure(_), _)
        | (_, Some(OciErrorCode::Unauthorized | OciErrorCode::Denied)) => {
            let note = fault.map(|fault| format!("no credentials were sent: {fault}"));
            let refused = Diagnostic::new("the registry refuses access").hint(sign_in);
            note.into_iter().fold(refused, Diagnostic::note)
        }
        (_, Some(OciErrorCode::ManifestUnknown | OciErrorCode::NameUnknown)) => {
            Diagnostic::new("the registry has no such name and tag")
        }
        (_, Some(OciErrorCode::BlobUnknown)) => {
            Diagnostic::new("the registry no longer has the module that is pinned")
        }
        _ => Diagnostic::new(text::shorten(&causes(error), 1000)),
    };
    error.context(reference)
}

fn causes(error: &dyn Error) -> String {
    let mut text = error.to_string();
    for cause in
        std::iter::successors(error.source(), |&cause| cause.source()).map(ToString::to_string)
    {
        if !text.contains(&cause) {
            text += &format!(": {cause}");
        }
    }
    text
}
