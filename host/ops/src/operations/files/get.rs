use plan_core::{Diagnostic, Value};

use crate::action::Action;
use crate::catalogue::Operation;
use crate::model::{Follow, Host, Kind, Stop, Want};
use crate::{HostPath, Sources, windows};

fields! {
    /// Copies a file from the host into the downloads folder, where only you can read it.
    pub struct Get {
        /// The file on the host, of any size.
        src: HostPath => Read,
        /// Its path within `downloads/HOST/`. By default it is the path of `src`.
        dest: Option<HostPath> = None => Download,
    }
}

impl Operation for Get {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        let is_absolute = self.dest.as_ref().is_some_and(|dest| dest.bytes().starts_with(b"/"));
        let name = self.dest.as_ref().unwrap_or(&self.src);
        if is_absolute
            || name.components().next().is_none()
            || name.components().any(|part| part == b"..")
        {
            return Err(Diagnostic::new(
                "`dest` must be a relative path without `..`: it stays inside the downloads folder",
            ));
        }
        Ok(())
    }

    fn subject(&self) -> String {
        self.src.to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let name = HostPath::new(
            self.dest
                .as_ref()
                .unwrap_or(&self.src)
                .components()
                .collect::<Vec<&[u8]>>()
                .join(&b'/'),
        );
        let name = match self.dest.is_none() && host.is_windows() {
            true => windows::path::download_name(&host.absolute(&self.src)?),
            false => name,
        };
        let (place, have) =
            (host.locate(&self.src, Follow::Yes, Want::Digest), host.downloaded(&name));
        let (place, have) = (place?, have?);
        let Some(Kind::File(body)) = place.kind() else { return Err(place.is_not("file").into()) };
        let key = format!("download:{name}");
        let have = host.assumed(&key).or(have.map(|digest| digest.to_string().into()));
        let wanted = Value::from(host.digest(&place.path, body)?.map(|digest| digest.to_string()));
        if wanted == Value::Null {
            host.doubt_until_written(&place.path);
        } else if have.as_ref() == Some(&wanted) {
            return Ok(());
        }
        host.reason(if have.is_some() { "fetch again: content differs" } else { "fetch" });
        host.assume(key, wanted);
        host.act(Action::Get { path: place.path.clone(), name });
        Ok(())
    }
}
