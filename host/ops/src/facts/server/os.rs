use crate::catalogue::Fact;
use crate::model::{Host, Stop};

fields! {
    /// The operating system as `uname -s` names it, such as `Linux`.
    pub struct Os {}
}

impl Fact for Os {
    type Output = String;

    fn read(&self, host: &mut Host<'_>) -> Result<String, Stop> {
        Ok(host.output("uname -s")?.succeeded("uname")?.trim().to_owned())
    }
}
