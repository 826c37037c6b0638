use bstr::ByteSlice;

use crate::HostPath;
use crate::model::{Fact, Host, Stop};
use crate::operations::files::edit::patterns::check_search;
use crate::schema::{Content, Pattern};

fields! {
    /// The lines of a file that match, without their endings, or null if there is no file.
    pub struct FindInFile {
        /// The file.
        #[needs(Read)] path: HostPath,
        /// A regular expression.
        #[needs(Nothing)] pattern: Pattern,
    }
}

impl Fact for FindInFile {
    type Output = Option<Vec<Content>>;

    fn read(&self, host: &mut Host<'_>) -> Result<Option<Vec<Content>>, Stop> {
        check_search(&self.pattern)?;
        let bytes = host.paths().contents_if_any(&self.path)?;
        let decoded = bytes.as_deref().map(|bytes| host.backend().decode(bytes)).transpose();
        let text = decoded.map_err(|error| error.context(&self.path))?.flatten();
        Ok(text.as_ref().map(|(_, text)| text.as_bytes()).or(bytes.as_deref()).map(|bytes| {
            let lines = bytes.lines().filter(|line| self.pattern.0.is_match(line));
            lines.map(|line| Content(line.to_vec())).collect()
        }))
    }
}
