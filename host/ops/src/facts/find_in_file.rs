use bstr::ByteSlice;

use crate::HostPath;
use crate::catalogue::Fact;
use crate::model::{Host, Stop};
use crate::operations::files::shared::patterns::check_search;
use crate::schema::{Content, Pattern};
use crate::windows::utf16::Utf16;

fields! {
    /// The lines of a file that match, without their endings, or null if there is no file.
    pub struct FindInFile {
        /// The file.
        path: HostPath => Read,
        /// A regular expression.
        pattern: Pattern => Nothing,
    }
}

impl Fact for FindInFile {
    type Output = Option<Vec<Content>>;

    fn read(&self, host: &mut Host<'_>) -> Result<Option<Vec<Content>>, Stop> {
        check_search(&self.pattern)?;
        let bytes = host.contents_if_any(&self.path)?;
        let decoded = bytes.as_deref().filter(|_| host.is_windows()).map(Utf16::decode).transpose();
        let text = decoded.map_err(|error| error.context(&self.path))?.flatten();
        Ok(text.as_ref().map(|(_, text)| text.as_bytes()).or(bytes.as_deref()).map(|bytes| {
            let lines = bytes.lines().filter(|line| self.pattern.0.is_match(line));
            lines.map(|line| Content(line.to_vec())).collect()
        }))
    }
}
