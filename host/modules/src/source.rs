//! What `source` in `plan.toml` may name.

use std::fmt;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use plan_core::{Diagnostic, Result, text};

const SCHEME: &str = "oci://";

#[derive(Clone, Debug)]
pub enum Source {
    Path(PathBuf),
    Registry(Reference),
}

/// Such as `oci://registry.example/team/nginx:1.0`.
#[derive(Clone, Debug)]
pub struct Reference(pub(crate) oci_client::Reference);

impl Source {
    pub fn parse(text: &str) -> Result<Source> {
        match text.contains("://") {
            true => Reference::parse(text).map(Source::Registry),
            false => Ok(Source::Path(text.into())),
        }
    }

    /// On the command line, a reference may leave out `oci://` where no file has its name.
    pub fn guess(text: &str) -> Result<Source> {
        let is_path =
            text.starts_with(['.', '/']) || text.ends_with(".wasm") || Path::new(text).exists();
        match Reference::parse(text) {
            Ok(reference) if !is_path => Ok(Source::Registry(reference)),
            _ => Source::parse(text),
        }
    }
}

impl Reference {
    /// It must name its registry. Docker's default would send a mistyped name to a stranger.
    pub fn parse(text: &str) -> Result<Reference> {
        let rest = text.strip_prefix(SCHEME).unwrap_or(text);
        let is_host = |name: &str| name.contains(['.', ':']) || name == "localhost";
        let has_host = rest.split_once('/').is_some_and(|(name, _)| is_host(name));
        let parsed = rest.parse().ok().filter(|_| has_host && !rest.contains("://"));
        parsed.map(Reference).ok_or_else(|| {
            Diagnostic::new(format!("`{}` names nothing in a registry", text::shorten(text, 200)))
                .hint("write it as oci://REGISTRY/NAME:TAG, with the name in lower case")
        })
    }

    pub(crate) fn is_loopback(&self) -> bool {
        let host = self.0.registry().split(':').next().unwrap_or_default();
        host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{SCHEME}{}", self.0.whole())
    }
}

#[test]
fn a_reference_names_its_registry() {
    let whole =
        |text: &str| Reference::parse(text).map(|it| (it.to_string(), it.is_loopback())).ok();
    assert_eq!(whole("127.0.0.1:5000/a/b"), Some(("oci://127.0.0.1:5000/a/b:latest".into(), true)));
    assert_eq!(
        whole("oci://127.0.0.1.example/b:1"),
        Some(("oci://127.0.0.1.example/b:1".into(), false))
    );
    for text in ["nginx", "oci://team/nginx:1", "https://a.example/b", "oci://a.example/B"] {
        assert_eq!(whole(text), None, "{text}");
    }
}
