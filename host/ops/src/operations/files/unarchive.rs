use plan_core::Diagnostic;
use plan_core::shell::quote;

use super::shared::tree::Tree;
use crate::catalogue::Operation;
use crate::model::{Attributes, Body, Follow, Host, Kind, Place, Stop, Want};
use crate::schema::{Name, ProjectFile};
use crate::{HostPath, Sources};

fields! {
    /// Unpacks a tar or zip archive into a directory, and leaves what else is there.
    ///
    /// An archive of the project is read here, and planned file by file like a sync; the host needs
    /// no tools for it. One on the host is unpacked there with tar or unzip, when the content of the
    /// files in `dest` differs from the archive's; modes, owners and link targets are not
    /// compared. BusyBox's unzip cannot unpack a link over an old one, and says so.
    /// Tar may be compressed with gzip, bzip2, xz or zstd.
    pub struct Unarchive {
        /// An archive of the project, or with `remote_src` a path on the host.
        src: ProjectFile => Nothing,
        /// The directory to unpack into. It is created if it is missing.
        dest: HostPath => Write,
        /// `src` is on the host.
        remote_src: bool = false => Code,
        /// Do nothing if this path exists.
        creates: Option<HostPath> = None => Read,
        /// Drop this many leading names from each path. Not for a zip on the host.
        strip_components: u32 = 0 => Nothing,
        /// The owner of what is unpacked. With `remote_src`, of everything in `dest`.
        user: Option<Name> = None => User,
        /// The group, likewise.
        group: Option<Name> = None => Group,
    }
}

impl Operation for Unarchive {
    fn prepare(&mut self, sources: &dyn Sources) -> Result<(), Diagnostic> {
        let name = self.src.name()?;
        if !self.remote_src {
            self.src = ProjectFile::Tree(
                sources.archive(name, std::mem::take(&mut self.strip_components))?,
            );
        } else if name.is_empty() {
            return Err(Diagnostic::new("`src` must not be empty"));
        } else if is_zip(name) && self.strip_components > 0 {
            return Err(Diagnostic::new("`strip_components` does not work for a zip on the host"));
        }
        Ok(())
    }

    fn subject(&self) -> String {
        self.dest.to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        if let Some(path) = &self.creates
            && host.locate(path, Follow::Yes, Want::Nothing)?.node.is_some()
        {
            return Ok(());
        }
        if self.remote_src {
            return self.plan_on_host(host, self.src.name()?);
        }
        let Unarchive { dest, user, group, .. } = self;
        Tree {
            manifest: self.src.digest()?,
            dest,
            user,
            group,
            mode: None,
            dir_mode: None,
            delete_except: None,
        }
        .plan(host)
    }
}

impl Unarchive {
    fn plan_on_host(&self, host: &mut Host<'_>, name: &str) -> Result<(), Stop> {
        host.covers_tree();
        let archive = host.locate(&HostPath::new(name), Follow::Yes, Want::Nothing);
        let dest = host.subject(&self.dest, Follow::Yes, Want::Nothing);
        let owner = host.attributes(&self.user, &self.group, None);
        let (archive, dest, owner) = (archive?, dest?, owner?);
        let Some(Kind::File(body)) = archive.kind() else {
            return Err(archive.is_not("file").into());
        };
        let tool = Tool {
            archive: archive.path.quoted(),
            dest: dest.path.quoted(),
            zip: is_zip(name),
            strip: self.strip_components,
        };
        match dest.kind() {
            Some(Kind::Directory)
                if self.creates.is_none() && !differs(host, &tool, &archive, body, &dest)? =>
            {
                return Ok(());
            }
            Some(Kind::Directory) | None => {}
            Some(_) => return Err(dest.is_not("directory").into()),
        }
        host.ensure_parents(&dest, &Attributes::default(), true)?;
        host.ensure_directory(&dest, &owner)?;
        host.reason(format!("unpack {}", archive.path));
        let mut command = tool.unpack();
        if self.user.is_some() || self.group.is_some() {
            let user = self.user.as_ref().map(ToString::to_string).unwrap_or_default();
            let group = self.group.as_ref().map(|group| format!(":{group}")).unwrap_or_default();
            command += &format!(" && chown -hR {} {}", quote(user + &group), tool.dest);
        }
        host.run(command);
        host.predict_unknown(&dest);
        Ok(())
    }
}

fn is_zip(name: &str) -> bool {
    name.to_lowercase().ends_with(".zip")
}

fn differs(
    host: &mut Host<'_>,
    tool: &Tool,
    archive: &Place,
    body: &Body,
    dest: &Place,
) -> Result<bool, Stop> {
    if host.is_new_directory(&dest.path) {
        return Ok(true);
    }
    if !matches!(body, Body::OnHost { .. }) {
        host.doubt_until_written(&archive.path);
        return Ok(true);
    }
    host.doubt_until_written_below(&dest.path, &archive.path);
    let output = host.output(tool.compare())?;
    match output.status {
        0 | 1 => Ok(output.status == 1),
        _ => Err(Stop::error(format!("cannot read {}: {}", archive.path, output.complaint()))),
    }
}

/// The paths are quoted.
struct Tool {
    archive: String,
    dest: String,
    zip: bool,
    strip: u32,
}

impl Tool {
    /// Sets `$z` to tar's flag for the compression, which not every BusyBox finds out by itself.
    fn detect(&self) -> String {
        format!(
            "case $(od -An -N3 -tx1 {}) in ' 1f 8b'*) z=-z ;; ' 42 5a 68') z=-j ;; ' fd 37 7a') z=-J ;; *) z= ;; esac",
            self.archive
        )
    }

    /// The archive's owners are ids on some other machine, so they are not kept.
    fn unpack(&self) -> String {
        let (Tool { archive, dest, .. }, detect) = (self, self.detect());
        match (self.zip, self.strip) {
            (true, _) => format!("unzip -oq {archive} -d {dest}"),
            (false, 0) => format!("{detect}; tar $z -xof {archive} -C {dest}"),
            (false, strip) => {
                format!("{detect}; tar $z -xof {archive} -C {dest} --strip-components={strip}")
            }
        }
    }

    /// Exits with 0 if `dest` has every member, and its files' bytes, end to end, are the archive's.
    /// A hard link has no bytes in a tar, so the inode of each file that has one counts only once.
    fn compare(&self) -> String {
        let Tool { archive, dest, zip, strip } = self;
        let (list, print, link) = match zip {
            true => (
                format!(
                    "unzip -l {archive} | sed -n 's/^ *[0-9][0-9]*  *[0-9][0-9-]* [0-9][0-9:]*   //p'"
                ),
                format!("unzip -p {archive}"),
                // Info-ZIP prints a link's target as its content. BusyBox, which has no `-v` alone, does not.
                r#"! unzip -v >/dev/null 2>&1 || printf %s "$(readlink "$p")""#,
            ),
            false => (
                format!(
                    "tar $z -tf {archive} --quoting-style=literal 2>/dev/null || tar $z -tf {archive}"
                ),
                format!("tar $z -xOf {archive}"),
                ":",
            ),
        };
        let detect = self.detect();
        let once = match zip {
            true => ":",
            false => {
                r#"i=$(stat -c '%h %i' "$p")
case $i in '1 '*) ;; *) case $seen in *"<$i>"*) continue ;; esac; seen="$seen<$i>" ;; esac"#
            }
        };
        format!(
            r#"{detect}
names=$({list}) && [ -n "$names" ] && cd {dest} || exit 2
have=$(printf '%s\n' "$names" | {{ seen=; while IFS= read -r p; do
n={strip}; while [ $n -gt 0 ]; do case $p in */*) p=${{p#*/}} ;; *) p= ;; esac; n=$((n - 1)); done; p=./$p
if [ -L "$p" ]; then {link}
elif [ -f "$p" ]; then {once}; cat "$p"
elif [ ! -e "$p" ]; then echo missing; fi
done; }} | sha256sum)
[ "$have" = "$({print} | sha256sum)" ]"#
        )
    }
}
