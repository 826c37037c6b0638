use plan_core::{Diagnostic, Verb};

use crate::HostPath;
use crate::model::{FileType, Follow, Host, Kind, Operation, Prefetch, Stop};

fields! {
    /// Makes sure that a path is another name of a file.
    pub struct HardLink {
        /// The new name, in a folder that exists.
        #[needs(Write)] path: HostPath,
        /// The file, on the same filesystem.
        #[needs(Code)] target: HostPath,
        /// Replace another file or link at `path`.
        force: bool = false,
    }
}

impl Operation for HardLink {
    fn subject(&self) -> String {
        self.path.to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let (place, target) = together!(
            host.paths().subject(&self.path, Follow::No, Prefetch::Nothing),
            host.paths().locate(&self.target, Follow::Yes, Prefetch::Nothing)
        )?;
        if !matches!(target.kind(), Some(Kind::File(_))) {
            return Err(target.is_not(FileType::File).into());
        }
        host.files().ensure_parents(&place, &Default::default(), false)?;
        let (name, file) = (place.path.quoted(), target.path.quoted());
        match place.kind() {
            None => host.reason(Verb::Create),
            Some(Kind::Directory) => return Err(place.is_not(FileType::File).into()),
            Some(_) => {
                // A file that is written anew parts from its other names.
                host.paths().wait_for_writer(&target.path);
                host.paths().wait_for_writer(&place.path);
                let test = format!("[ ! -L {name} ] && [ {name} -ef {file} ]");
                if host.output(format!("same file {name} {file}"), test)?.status == 0 {
                    return Ok(());
                }
                if !self.force {
                    let error = Diagnostic::new(format!("{} is another file", place.path));
                    return Err(error.hint("set `force` to replace it").into());
                }
                host.files().remove(&place, false)?;
                host.reason(Verb::Create);
            }
        }
        host.commands().run(format!("ln -- {file} {name}"));
        host.files().predict_filled(&place.emptied());
        Ok(())
    }
}
