//! Keeps a step that would remove or take over a whole folder away from the system's own, where an
//! empty value in `"/var/lib/" + name` would aim it.

use plan_core::Diagnostic;

use super::Files;
use crate::HostPath;
use crate::model::{Attributes, Follow, Owner, Place, Prefetch, Stop};

/// Each folder, with the names in it that are the system's own.
const POSIX: &[(&str, &str)] = &[
    (
        "/",
        "bin boot dev etc home lib lib32 lib64 libx32 media mnt opt proc root run sbin snap srv sys tmp usr var",
    ),
    ("/", "Applications Library System Users Volumes libexec private rescue"),
    ("/Library", "LaunchAgents LaunchDaemons Preferences"),
    ("/opt", "homebrew"),
    ("/boot", "efi grub grub2"),
    ("/dev", "shm"),
    (
        "/etc",
        "alternatives apt cron.d default init.d ld.so.conf.d modprobe.d netplan network pam.d pki profile.d security selinux ssh ssl sudoers.d sysctl.d systemd udev yum.repos.d",
    ),
    ("/etc/ssh", "sshd_config.d"),
    ("/etc/ssl", "certs private"),
    ("/etc/systemd", "system"),
    ("/lib", "aarch64-linux-gnu arm-linux-gnueabihf firmware modules systemd x86_64-linux-gnu"),
    ("/lib/systemd", "system"),
    ("/run", "lock systemd user"),
    ("/usr", "bin home include lib lib32 lib64 libexec libx32 local pkg sbin share src"),
    ("/usr/lib", "aarch64-linux-gnu arm-linux-gnueabihf firmware modules systemd x86_64-linux-gnu"),
    ("/usr/lib/systemd", "system"),
    ("/usr/local", "bin etc include lib libexec sbin share src"),
    ("/var", "backups cache db folders home lib local lock log mail opt root run spool tmp"),
    ("/var/lib", "apt dpkg pacman rpm systemd"),
];

/// Below any drive, in upper case. The names with `~` are the short ones of those before them.
const WINDOWS: &[&str] = &[
    "",
    "PROGRAM FILES",
    "PROGRAM FILES (X86)",
    "PROGRAMDATA",
    "PROGRA~1",
    "PROGRA~2",
    "PROGRA~3",
    "PROGRAMDATA/MICROSOFT",
    "PROGRAMDATA/SSH",
    "USERS",
    "USERS/DEFAULT",
    "USERS/PUBLIC",
    "WINDOWS",
    "WINDOWS/SYSTEM32",
    "WINDOWS/SYSWOW64",
    "WINDOWS/TEMP",
];

impl HostPath {
    /// Of an absolute path without `.` or `..`.
    pub(crate) fn is_system_folder(&self) -> bool {
        if self.is_windows() {
            let folded = self.folded();
            let below_drive = folded.splitn(3, |&byte| byte == b'/').nth(2).unwrap_or_default();
            return WINDOWS.iter().any(|name| name.as_bytes() == below_drive);
        }
        let Some(name) = self.components().next_back() else { return true };
        let above = self.parent();
        // On macOS, `/etc`, `/tmp` and `/var` are links into `/private`.
        let above = match above.bytes().strip_prefix(b"/private") {
            Some([]) => b"/",
            Some(rest @ [b'/', ..]) => rest,
            _ => above.bytes(),
        };
        let mut listed = POSIX.iter().filter(|(folder, _)| folder.as_bytes() == above);
        listed.any(|(_, names)| names.split(' ').any(|own| own.as_bytes() == name))
    }

    /// What an absolute path names if it holds no link.
    pub(crate) fn normalized(&self) -> HostPath {
        let step = |folder: HostPath, name: &[u8]| {
            if name == b".." { folder.parent() } else { folder.join(name) }
        };
        self.components().fold(HostPath::new("/"), step)
    }
}

/// What a step would do to a folder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Harm {
    Remove,
    Prune,
    ChangeAll,
    ChangeOwner,
    Close,
    Open,
}

/// The path that a step was given, and its argument `confirm`.
#[derive(Clone, Copy)]
pub struct Aim<'a> {
    pub path: &'a HostPath,
    pub follow: Follow,
    pub confirm: &'a Option<HostPath>,
}

impl Files<'_, '_> {
    /// Call it before any `?` that a pending step could explain away: this refusal stands.
    ///
    /// `confirm` must be the folder's own path, and is an error for any other folder. So it cannot
    /// be built from the same variable as the path, and still work when that is not empty.
    pub fn guard_system_folder(&mut self, aim: Aim<'_>, harm: Harm) -> Result<(), Stop> {
        let confirmed =
            aim.confirm.as_ref().map(|path| self.host.paths().absolute(path)).transpose();
        let error = match (self.system_folder(aim, harm)?, confirmed?) {
            (Some((top, _)), _) if harm == Harm::Remove && (top.is_root() || top.is_drive()) => {
                Diagnostic::new(format!("refusing to remove {top}"))
                    .hint("is a value in the path empty?")
            }
            (folder, confirmed) if folder.as_ref().map(|(path, _)| path) == confirmed.as_ref() => {
                return Ok(());
            }
            (Some((folder, what)), _) => {
                let deed = match harm {
                    Harm::Remove => "remove or replace",
                    Harm::Prune => "delete files in",
                    Harm::ChangeAll => "change everything in",
                    Harm::ChangeOwner => "change the owner of",
                    Harm::Close => "keep other users out of",
                    Harm::Open => "let any user replace files in",
                };
                let error = Diagnostic::new(format!("refusing to {deed} {folder}, {what}"));
                let error = match aim.path.to_string() {
                    written if written == folder.to_string() => error,
                    written => error.note(format!("the step names it as `{written}`")),
                };
                error.hint(format!(
                    "is a value in the path empty? If this folder is meant, set `confirm` to \"{folder}\""
                ))
            }
            (None, _) => Diagnostic::new(format!("{} needs no `confirm`", aim.path)).hint(
                "leave it out, or it would also confirm a path that an empty value cut short",
            ),
        };
        Err(self.host.refuse(error))
    }

    /// As [`Files::guard_system_folder`], for a step that gives `attributes` to the folder alone.
    pub fn guard_attributes(
        &mut self,
        aim: Aim<'_>,
        place: &Place,
        attributes: &Result<Attributes, Stop>,
        names_owner: bool,
    ) -> Result<(), Stop> {
        let Some(node) = &place.node else { return Ok(()) };
        let takes = |new: &Option<Owner>, old: &Owner| {
            new.as_ref().is_some_and(|new| new != old && new.id != Some(0))
        };
        // Others need to enter every such folder, and to write in one like /tmp.
        let closes = |old: u32, new: u32| old & !new & if old & 0o1000 == 0 { 1 } else { 3 } != 0;
        let is_open = |mode: u32| mode & 0o1002 == 0o002;
        let harm = match attributes {
            Ok(new) if takes(&new.user, &node.user) || takes(&new.group, &node.group) => {
                Harm::ChangeOwner
            }
            Ok(Attributes { mode: Some(mode), .. }) if closes(node.mode.0, mode.0) => Harm::Close,
            Ok(Attributes { mode: Some(mode), .. }) if is_open(mode.0) && !is_open(node.mode.0) => {
                Harm::Open
            }
            // The account is a pending step's to make, so it is not the owner yet.
            Err(Stop::Error(_)) if names_owner => Harm::ChangeOwner,
            _ => return Ok(()),
        };
        self.guard_system_folder(aim, harm)
    }

    /// The system's folder that `aim` leads to, if it leads to one, and what to call that.
    fn system_folder(
        &mut self,
        aim: Aim<'_>,
        harm: Harm,
    ) -> Result<Option<(HostPath, &'static str)>, Stop> {
        const OWN: &str = "one of the system's own folders";
        let absolute = self.host.paths().absolute(aim.path)?;
        let (written, climbs) =
            (absolute.normalized(), absolute.components().any(|name| name == b".."));
        // `/home` is the system's even where it is a link to `/data/home`.
        if !climbs && written.is_system_folder() {
            return Ok(Some((written, OWN)));
        }
        let real = match self.host.paths().locate(&absolute, aim.follow, Prefetch::Nothing) {
            Ok(place) => place.path,
            Err(Stop::Unanswered) if !self.host.context.answers.is_offline() => {
                return Err(Stop::Unanswered);
            }
            Err(_) => written.clone(),
        };
        if real.is_system_folder() {
            return Ok(Some((real, OWN)));
        }
        // A user's own home is often given to that user, but then by its name.
        let is_relative = !aim.path.bytes().starts_with(b"/") && !aim.path.has_drive();
        if matches!(harm, Harm::Close | Harm::Open)
            || !is_relative && !matches!(harm, Harm::Remove | Harm::Prune)
        {
            return Ok(None);
        }
        let identity = self.host.identity()?;
        let is_home = |path: &HostPath| {
            [&identity.home, &identity.folder].iter().any(|home| home.normalized() == *path)
        };
        let home = [real].into_iter().chain((!climbs).then_some(written)).find(is_home);
        Ok(home.map(|home| (home, "the home or working folder of this run")))
    }
}

#[cfg(test)]
mod tests {
    use crate::HostPath;
    use crate::schema::windows_path;

    #[test]
    fn an_application_s_folder_is_not_the_system_s() {
        let on_posix = |path: &str| HostPath::new(path).normalized().is_system_folder();
        assert!(["/", "//", "/etc/", "/var/./lib", "/srv/app/../.."].into_iter().all(on_posix));
        assert!(["/Users", "/private/etc", "/private/var/db"].into_iter().all(on_posix));
        assert!(
            !["/app", "/private/tmp/a", "/var/www", "/etc/nginx", "/home/ann", "/ETC"]
                .into_iter()
                .any(on_posix)
        );
        let on_windows =
            |path| windows_path::resolve(None, &HostPath::new(path)).unwrap().is_system_folder();
        assert!([r"D:\", "c:/windows/", r"C:\Users\a\..", r"\\nas\a"].into_iter().all(on_windows));
        assert!(![r"C:\app", r"C:\Program Files\App", r"C:\a\Users"].into_iter().any(on_windows));
    }
}
