use plan_core::{Change, Diagnostic, Digest, Verb, Why};

use crate::action::Action;
use crate::model::{FileType, Follow, Host, Kind, Operation, Prefetch, Stop, Topic};
use crate::schema::windows_path;
use crate::{HostPath, Sources};

/// By name in the downloads folder. `None` where the file has yet to be downloaded.
const FETCHED: Topic<Option<Digest>> = Topic::new("download");

fields! {
    /// Copies a file from the host into the downloads folder, where only you can read it.
    pub struct Get {
        /// The file on the host, of any size.
        #[needs(Read)] src: HostPath,
        /// Its path within `downloads/HOST/`. By default it is the path of `src`.
        #[needs(Download)] dest: Option<HostPath> = None,
        /// With `false`, do nothing where there is no `src`.
        must_exist: bool = true,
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
        let name = match &self.dest {
            None if host.backend().features().drives => {
                windows_path::download_name(&host.paths().absolute(&self.src)?)
            }
            dest => HostPath::new(bstr::join("/", dest.as_ref().unwrap_or(&self.src).components())),
        };
        let (place, have) = together!(
            host.paths().locate(&self.src, Follow::Yes, Prefetch::Digest),
            host.paths().downloaded(&name)
        )?;
        if place.node.is_none() && !self.must_exist {
            host.wait_for_commands();
            return Ok(());
        }
        let Some(Kind::File(body)) = place.kind() else {
            return Err(place.is_not(FileType::File).into());
        };
        let have = FETCHED.get(host, &name.to_string()).or(have.map(Some));
        let wanted = host.paths().digest(&place.path, body)?;
        if wanted.is_none() {
            host.paths().wait_for_writer(&place.path);
        } else if have == Some(wanted) {
            return Ok(());
        }
        host.reason(Change::from(Verb::Fetch).because(have.map(|_| Why::ContentDiffers)));
        FETCHED.set(host, &name.to_string(), wanted);
        host.act(Action::Get { path: place.path.clone(), name });
        Ok(())
    }
}
