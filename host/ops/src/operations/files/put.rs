use plan_core::Diagnostic;

use super::place::{Ownership, Safeguards, Upload, check_validate, complete_dest};
use crate::model::{Body, Follow, Host, Kind, Operation, Prefetch, Stop, Text};
use crate::schema::{Composed, GivenMode, ProjectFile};
use crate::{HostPath, Sources};

fields! {
    /// Gives a file its whole content, from a project file or inline.
    ///
    /// A file that is already there keeps its owner and mode unless they are given.
    pub struct Put {
        /// The file on the host. If it ends in `/`, the name of `src` is added.
        #[needs(Write)] dest: HostPath,
        /// A file of the project, of any size.
        #[needs(Nothing)] src: Option<ProjectFile> = None,
        /// The content itself, instead of `src`.
        #[needs(Nothing)] content: Option<Composed> = None,
        ..owner: Ownership,
        /// Such as "644" or "u=rw,go=r". True, or "preserve", is the mode of `src`.
        #[needs(Mode)] mode: Option<GivenMode> = None,
        /// Create the directories above it.
        create_remote_dir: bool = true,
        ..safeguards: Safeguards,
        /// If others may not read `src` and there is no `mode`, a new file gets mode 600.
        keep_private: bool = true,
        /// With `false`, leave whatever is at `dest` as it is, with its owner and mode.
        overwrite: bool = true,
        /// With `false`, a link at `dest` gives way to the file, and what it leads to stays as it is.
        follow: bool = true,
        /// If `dest` is a folder, the file goes in it under this name.
        #[needs(Nothing)] name_in_folder: Option<String> = None,
    }
}

impl Operation for Put {
    fn prepare(&mut self, sources: &dyn Sources) -> Result<(), Diagnostic> {
        if self.src.is_some() == self.content.is_some() {
            return Err(Diagnostic::new("give either `src` or `content`"));
        }
        if self
            .name_in_folder
            .as_ref()
            .is_some_and(|it| it.contains(['/', '\\']) || ["", ".", ".."].contains(&&**it))
        {
            return Err(Diagnostic::new(
                "`name_in_folder` must be the name of a file, without a folder",
            ));
        }
        GivenMode::settle(&mut self.mode, self.src.as_ref(), sources)?;
        let name = self.src.as_ref().map(ProjectFile::name).transpose()?;
        complete_dest(&mut self.dest, name)?;
        self.src = name.map(|name| sources.file(name)).transpose()?.map(ProjectFile::File);
        // It has had its effect, and is no part of the id.
        self.keep_private = true;
        check_validate(&self.safeguards.validate)
    }

    fn subject(&self) -> String {
        self.dest.to_string()
    }

    fn text(&self) -> Option<Text<'_>> {
        Some(Text::new(&self.dest, &["content", "src"]))
    }

    fn secret_file(&self) -> Option<&HostPath> {
        self.content.as_ref()?.holds_secrets().then_some(&self.dest)
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let dest = &self.destination(host)?;
        if !self.overwrite {
            if host.paths().subject(dest, Follow::Yes, Prefetch::Nothing)?.node.is_some() {
                return Ok(());
            }
            // A pending package may bring the file.
            host.wait_for_commands();
        }
        let body = match (&self.src, &self.content) {
            (Some(src), _) => Body::Blob(src.digest()?),
            (None, Some(content)) => Body::bytes(host.reveal(content)?),
            (None, None) => Body::bytes([]),
        };
        if !self.follow {
            remove_link(host, dest)?;
            self.secret_file().into_iter().for_each(|_| host.files().seal_itself(dest));
        }
        let Put { owner, mode, create_remote_dir, safeguards, .. } = self;
        Upload { dest, owner, mode, create_remote_dir: *create_remote_dir, safeguards }
            .plan(host, body)
    }
}

fn remove_link(host: &mut Host<'_>, dest: &HostPath) -> Result<(), Stop> {
    let link = host.paths().subject(dest, Follow::No, Prefetch::Digest)?;
    if !matches!(link.kind(), Some(Kind::Link(_))) {
        return Ok(());
    }
    host.files().remove(&link, false)
}

impl Put {
    fn destination(&self, host: &mut Host<'_>) -> Result<HostPath, Stop> {
        let Some(name) = &self.name_in_folder else { return Ok(self.dest.clone()) };
        if host.paths().locate(&self.dest, Follow::Yes, Prefetch::Digest)?.kind()
            != Some(&Kind::Directory)
        {
            return Ok(self.dest.clone());
        }
        let inside = self.dest.join(name);
        self.secret_file().into_iter().for_each(|_| host.files().seal(&inside));
        Ok(inside)
    }
}
