use std::collections::BTreeMap;

use crate::HostPath;
use crate::model::{Fact, Host, Stop};
use crate::operations::packages::apt::sources::{Source, read_all};

fields! {
    /// The sources that apt has enabled, from its `.list` and `.sources` files.
    pub struct AptSources {}
}

fields! {
    /// One suite of an archive that apt fetches from.
    pub struct AptSource {
        /// `deb` or `deb-src`.
        kind: String,
        /// The archive's URI.
        url: String,
        /// Such as `bookworm`, or a path that ends in `/`.
        suite: String,
        /// Such as `main`.
        components: Vec<String>,
        /// Such as `arch` and `signed-by`, as a `.list` file writes them. A key that stands in a
        /// `.sources` file itself is given as `inline`.
        options: BTreeMap<String, String>,
        /// The file that it is in.
        file: HostPath,
    }
}

impl Fact for AptSources {
    type Output = Vec<AptSource>;

    fn read(&self, host: &mut Host<'_>) -> Result<Vec<AptSource>, Stop> {
        let mut sources = Vec::new();
        for file in read_all(host)? {
            for Source { kind, options, uri: url, suite, components } in file.entries {
                let file = file.place.path.clone();
                sources.push(AptSource { kind, url, suite, components, options, file });
            }
        }
        Ok(sources)
    }
}
