//! Copying and moving what is on the host already.

use plan_core::{Change, Diagnostic, Verb};

use super::place::{Ownership, then_set};
use crate::HostPath;
use crate::model::{
    Aim, Attributes, FileType, Follow, Harm, Host, Kind, Operation, Place, Prefetch, Stop,
};
use crate::schema::GivenMode;

fields! {
    /// Copies a file, link or folder of the host to another path on it, as `cp -R` does.
    ///
    /// It is unchanged where `dest` has the same content. Owners and modes are compared only if they
    /// are given. `user` and `group` are for all that a folder holds too.
    pub struct CopyPath {
        /// What to copy.
        #[needs(Code)] src: HostPath,
        /// The path of the copy, in a folder that exists. A folder is merged into one that is there, whose files it replaces.
        #[needs(Code)] dest: HostPath,
        /// Let a file or link replace another at `dest`.
        overwrite: bool = false,
        ..owner: Ownership,
        /// The mode of `dest` itself, such as "644". True, or "preserve", is the mode of `src`.
        #[needs(Mode)] mode: Option<GivenMode> = None,
    }
}

fields! {
    /// Moves a file, link or folder of the host to another path on it.
    ///
    /// It is unchanged where `src` is gone and `dest` is there.
    pub struct MovePath {
        /// What to move.
        #[needs(Code)] src: HostPath,
        /// Its new path, in a folder that exists.
        #[needs(Code)] dest: HostPath,
        /// Remove what is at `dest`.
        overwrite: bool = false,
        /// The path of a [system folder](trees.md#system-folders), to let the step move or replace it.
        #[needs(Nothing)] confirm: Option<HostPath> = None,
    }
}

/// Run in a folder, with another as `$0`: prints those of its arguments that differ there.
const DIFFERING: &str = r#"for f; do t=$0/$f
if [ -L "$f" ]; then [ "$(readlink "$f")" = "$(readlink "$t")" ]; elif [ -d "$f" ]; then [ -d "$t" ]
elif [ -f "$f" ]; then cmp -s "$f" "$t"; else [ -e "$t" ]; fi || printf '%s\n' "${f#./}"; done"#;

impl Operation for CopyPath {
    fn subject(&self) -> String {
        format!("{} → {}", self.src, self.dest)
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let (source, mut dest, owner) = together!(
            host.paths().locate(&self.src, Follow::No, Prefetch::Digest),
            host.paths().subject(&self.dest, Follow::No, Prefetch::Digest),
            self.owner.attributes(host, None)
        )?;
        if !matches!(source.kind(), Some(Kind::Link(_))) && dest.node.is_some() {
            dest = host.paths().follow(&self.dest)?;
        }
        check_apart("copy", &source, &dest)?;
        let attributes = self.attributes(host, &source, &dest, &owner)?;
        let (mut from, to) = (source.path.quoted(), dest.path.quoted());
        match (source.kind(), dest.kind()) {
            (_, None) => host.reason(Verb::Copy),
            (Some(Kind::Directory), Some(Kind::Directory)) => {
                host.paths().covers_tree();
                let compare = plan_core::shell::quote(DIFFERING);
                let script = format!("cd {from} && find . -exec sh -c {compare} {to} {{}} +");
                let differing = host
                    .output(format!("differing {from} {to}"), script)?
                    .succeeded("comparing the folders")?;
                let mut names: Vec<&str> = differing.lines().collect();
                if names.is_empty() {
                    host.files().ensure_attributes(&dest, &attributes)?;
                    if self.owner.is_given() {
                        host.files().change_below(&dest.path, |host, inner| {
                            host.files().ensure_attributes(inner, &owner)
                        })?;
                    }
                    return Ok(());
                }
                names.sort_unstable();
                host.reason(Change::from(Verb::Copy).named(names));
                from += "/.";
            }
            (Some(Kind::Directory), _) => return Err(dest.is_not(FileType::Directory).into()),
            (_, Some(Kind::Directory)) => return Err(dest.is_not(FileType::File).into()),
            (new, old) => {
                let is_same = match (new, old) {
                    (Some(Kind::File(new)), Some(Kind::File(old))) => {
                        let (new, old) = together!(
                            host.paths().digest(&source.path, new),
                            host.paths().digest(&dest.path, old)
                        )?;
                        new.is_some() && new == old
                    }
                    _ => new == old,
                };
                if is_same {
                    return host.files().ensure_attributes(&dest, &attributes);
                }
                may_overwrite(self.overwrite, &dest)?;
                host.reason(Verb::Replace.the("copy"));
                if matches!(new, Some(Kind::Link(_))) {
                    host.files().remove(&dest, false)?;
                }
            }
        }
        host.commands().run(format!("cp -RPf -- {from} {to}{}", then_set(&attributes, &to, true)));
        match dest.kind() {
            Some(Kind::Directory) => host.files().predict_unknown(&dest),
            _ => host.files().predict_filled(&dest),
        }
        Ok(())
    }
}

impl CopyPath {
    fn attributes(
        &self,
        host: &mut Host<'_>,
        source: &Place,
        dest: &Place,
        owner: &Attributes,
    ) -> Result<Attributes, Stop> {
        if self.owner.is_given() && dest.kind() == Some(&Kind::Directory) {
            let aim = Aim { path: &self.dest, follow: Follow::Yes, confirm: &None };
            host.files().guard_system_folder(aim, Harm::ChangeAll)?;
        }
        match (source.kind(), &self.mode) {
            (Some(Kind::Link(_)), _) => Ok(owner.clone()),
            (_, Some(GivenMode::OfSource)) => {
                Ok(owner.with_mode(source.node.as_ref().map(|it| it.mode)))
            }
            (Some(Kind::Directory), mode) => host.files().with_folder_mode(dest, owner, mode),
            (_, mode) => host.files().with_file_mode(dest, owner, mode),
        }
    }
}

impl Operation for MovePath {
    fn subject(&self) -> String {
        format!("{} → {}", self.src, self.dest)
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let (source, dest) = together!(
            host.paths().locate(&self.src, Follow::No, Prefetch::Nothing),
            host.paths().locate(&self.dest, Follow::No, Prefetch::Nothing)
        )?;
        if source.node.is_none() && dest.node.is_some() {
            host.wait_for_commands();
            return Ok(());
        }
        check_apart("move", &source, &dest)?;
        let aim = |path| Aim { path, follow: Follow::No, confirm: &self.confirm };
        if dest.node.is_none() {
            host.files().guard_system_folder(aim(&self.src), Harm::Remove)?;
        } else {
            may_overwrite(self.overwrite, &dest)?;
            host.files().guard_system_folder(aim(&self.dest), Harm::Remove)?;
            host.files()
                .guard_system_folder(Aim { confirm: &None, ..aim(&self.src) }, Harm::Remove)?;
            if let (Some(Kind::Link(_)), false) =
                (source.kind(), matches!(dest.kind(), Some(Kind::Link(_))))
            {
                let end = host.paths().locate(&self.src, Follow::Yes, Prefetch::Nothing)?;
                if end.node.is_some() && holds(&dest.path, &end.path) {
                    return Err(entangled("move", &source, &dest));
                }
            }
            match (source.kind(), dest.kind()) {
                (Some(Kind::File(_)), Some(Kind::File(_))) => {
                    host.reason(Verb::Replace.named(&dest.path));
                }
                _ => host.files().remove(&dest, false)?,
            }
        }
        host.reason(Verb::Move);
        host.commands().run(format!("mv -f -- {} {}", source.path.quoted(), dest.path.quoted()));
        host.files().predict(&source, None);
        let dest = host.paths().child(dest.path)?;
        host.files().predict_filled(&dest);
        Ok(())
    }
}

fn holds(outer: &HostPath, inner: &HostPath) -> bool {
    outer == inner || inner.below(outer).is_some()
}

fn entangled(verb: &str, source: &Place, dest: &Place) -> Stop {
    let (source, dest) = (&source.path, &dest.path);
    Stop::error(format!("cannot {verb} {source} to {dest}, which is it, holds it or is in it"))
}

fn check_apart(verb: &str, source: &Place, dest: &Place) -> Result<(), Stop> {
    if source.node.is_none() {
        Err(Stop::error(format!("{} does not exist", source.path)))
    } else if holds(&source.path, &dest.path) || holds(&dest.path, &source.path) {
        Err(entangled(verb, source, dest))
    } else if let Some(folder) = dest.blocked.as_ref().or(dest.missing.first()) {
        Err(Stop::error(format!("there is no folder {folder}")))
    } else {
        Ok(())
    }
}

fn may_overwrite(overwrite: bool, dest: &Place) -> Result<(), Diagnostic> {
    let refusal = || Diagnostic::new(format!("{} exists", dest.path)).hint("set `overwrite`");
    overwrite.then_some(()).ok_or_else(refusal)
}
