//! Whom to believe that a server is.

use std::path::PathBuf;
use std::sync::Arc;

use plan_core::{Diagnostic, Digest, Result};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{DigitallySignedStruct, SignatureScheme};

use crate::settings::Settings;

#[derive(Clone, Debug)]
pub enum Trust {
    System,
    Authority(PathBuf),
    /// The SHA-256 of the one certificate to accept.
    Pinned(Digest),
    Anyone,
}

impl Trust {
    pub fn read(settings: &mut Settings) -> Trust {
        let pin =
            settings.parse("fingerprint", "a SHA-256 fingerprint, such as AB:CD:…", |text| {
                Digest::from_hex(text.replace(':', ""))
            });
        let pin = pin.filter(|_| settings.strongest(&["fingerprint", "ca_file"]) == "fingerprint");
        match (pin, settings.path("ca_file"), settings.boolean("verify_ssl")) {
            (Some(pin), ..) => Trust::Pinned(pin),
            (_, Some(file), _) => Trust::Authority(file),
            (.., Some(false)) => Trust::Anyone,
            _ => Trust::System,
        }
    }

    pub fn configure(&self, client: reqwest::ClientBuilder) -> Result<reqwest::ClientBuilder> {
        #[allow(deprecated, reason = "ring is the provider that the rest of plan is built with")]
        let provider = crypto::ring::default_provider();
        // It fails only where one is installed already.
        let _ = provider.clone().install_default();
        Ok(match self {
            Trust::System => client,
            Trust::Anyone => client.tls_danger_accept_invalid_certs(true),
            Trust::Authority(file) => {
                let pem = plan_inventory::read_text(file)?;
                let found = reqwest::Certificate::from_pem_bundle(pem.as_bytes()).ok();
                let none = || Diagnostic::new("`ca_file` holds no certificate").at(file.display());
                client.tls_certs_only(found.filter(|found| !found.is_empty()).ok_or_else(none)?)
            }
            Trust::Pinned(digest) => {
                let algorithms = provider.signature_verification_algorithms;
                let pin = Arc::new(Pin { digest: *digest, algorithms });
                let config = rustls::ClientConfig::builder_with_provider(Arc::new(provider))
                    .with_safe_default_protocol_versions()
                    .map_err(|error| Diagnostic::new(format!("cannot set up TLS: {error}")))?
                    .dangerous();
                client.tls_backend_preconfigured(
                    config.with_custom_certificate_verifier(pin).with_no_client_auth(),
                )
            }
        })
    }
}

#[derive(Debug)]
struct Pin {
    digest: Digest,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Pin {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let digest = Digest::of(certificate);
        if digest == self.digest {
            return Ok(ServerCertVerified::assertion());
        }
        let message = format!("the certificate has another fingerprint, {digest}");
        Err(rustls::Error::General(message))
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
