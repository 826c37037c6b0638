//! Holds a module's step or fact to its path grants, by where its paths lead on the host. It is part
//! of the check that the plan and apply share, so paths are resolved again before they are acted on.

use plan_core::grants::{Grant, Need, Origin, is_below};
use plan_core::{Diagnostic, Map, Value};

use super::needs;
use crate::model::{Before, Follow, Host, Kind, Stop, Together, Want};
use crate::schema::{Arg, Capability, Shape};
use crate::{HostPath, windows};

pub struct Fence<'a> {
    pub origin: &'a Origin,
    pub kind: &'a str,
    pub shape: &'a Shape,
    pub args: &'a Map,
}

impl Fence<'_> {
    /// Runs `check` only if the arguments lead where they may, and then audits what it reached.
    pub(crate) fn around<T>(
        &self,
        host: &mut Host<'_>,
        check: impl FnOnce(&mut Host<'_>) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        self.aside(host, |host| self.arguments(host))?;
        let result = check(host);
        if self.is_about_files() && !matches!(result, Err(Stop::Need)) {
            self.aside(host, |host| self.audit(host))?;
        }
        for need in std::mem::take(&mut host.trace.grants) {
            self.judge(host, self.origin.require_allowed(&need, self.kind))?;
        }
        result
    }

    /// The other operations keep to places of their own, such as a crontab, which granting them covers.
    fn is_about_files(&self) -> bool {
        self.kind.starts_with("files.")
    }

    /// The fence's own lookups are not the step's.
    fn aside(
        &self,
        host: &mut Host<'_>,
        look: impl FnOnce(&mut Host<'_>) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let (located, doubt) = (host.trace.located.len(), host.trace.doubt.clone());
        look(host)?;
        host.trace.located.truncate(located);
        host.trace.doubt = doubt;
        Ok(())
    }

    fn arguments(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        // A file operation says itself whether it follows a last link, which the audit then sees.
        let follow = if self.is_about_files() { Follow::No } else { Follow::Yes };
        let mut wanted = Vec::new();
        if host.options.chdir.is_some() {
            wanted.push((Grant::Read, HostPath::new("."), Follow::Yes));
        }
        for field in self.shape.fields {
            let grant = match field.capability {
                Some(Capability::Read) => Grant::Read,
                Some(Capability::Write) => Grant::Write,
                _ => continue,
            };
            wanted.extend(self.paths(field.name).into_iter().map(|given| (grant, given, follow)));
        }
        let mut places = Vec::new();
        for (grant, given, follow) in wanted {
            let absolute = host.absolute(&given)?;
            let written = needs::path(grant, &absolute);
            self.judge(host, self.origin.require(&written, self.kind))?;
            places.push((grant, host.locate(&absolute, follow, Want::Nothing), written.name));
        }
        for (grant, place, given) in places {
            self.reached(host, grant, &place?.path, Some(format!("{given} leads there")))?;
        }
        Ok(())
    }

    fn paths(&self, name: &str) -> Vec<HostPath> {
        let given = self.args.get(name).filter(|value| **value != Value::Null).cloned();
        given.and_then(|value| Vec::read(value).ok()).unwrap_or_default()
    }

    fn audit(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let through_link = || Some("a link on the host leads there".to_owned());
        for path in host.trace.located.clone() {
            let is_written = host.trace.subjects.contains(&path)
                || host.trace.is_tree && !self.allows(Grant::Read, &path);
            let grant = if is_written { Grant::Write } else { Grant::Read };
            self.reached(host, grant, &path, through_link())?;
        }
        for path in host.trace.unknowns.clone() {
            self.reached(host, Grant::Write, &path, through_link())?;
        }
        let touches = host.trace.touches.iter().map(|touch| {
            let is_new = matches!(touch.before, Before::Known(None));
            (touch.path.clone(), is_new, touch.after.clone())
        });
        let mut links = Vec::new();
        for (path, is_new, after) in touches.collect::<Vec<_>>() {
            match after.as_ref().map(|node| (&node.kind, node.mode)) {
                Some((Kind::Directory, _)) if is_new && self.is_on_the_way(&path) => continue,
                Some((Kind::File(_), mode)) if mode.is_setid() => {
                    let need =
                        Need::any(Grant::Setuid).because(format!("{path} would have mode {mode}"));
                    self.judge(host, self.origin.require(&need, self.kind))?;
                }
                Some((Kind::Link(target), _)) => links.push((path.clone(), target.clone())),
                _ => {}
            }
            self.reached(host, Grant::Write, &path, None)?;
        }
        links.iter().map(|(path, target)| self.link(host, path, target)).together().map(drop)
    }

    /// Whatever writes to a link writes to its target, be it the deploy's own next step.
    fn link(&self, host: &mut Host<'_>, link: &HostPath, target: &HostPath) -> Result<(), Stop> {
        // After a name, `..` would lead somewhere else once that name became a link.
        if target.components().skip_while(|name| *name == b"..").any(|name| name == b"..") {
            let message = format!(
                "{}: module `{}` may not link {link} to {target}",
                self.kind,
                self.origin.label()
            );
            let hint = "in a module's link, `..` may only start the target";
            return self.judge(host, Err(Diagnostic::new(message).hint(hint)));
        }
        let whole = match target.bytes() {
            _ if host.is_windows() => windows::path::resolve(Some(&link.parent()), target)?,
            [b'/', ..] => target.clone(),
            _ => link.parent().join(target),
        };
        let why = format!("the link {link} would lead there");
        self.judge(
            host,
            self.origin.require(&needs::path(Grant::Write, &whole).because(&why), self.kind),
        )?;
        let real = host.locate(&whole, Follow::Yes, Want::Nothing)?.path;
        self.reached(host, Grant::Write, &real, Some(why))
    }

    /// A missing folder above a granted path may be made, since the grant is of no use without it.
    fn is_on_the_way(&self, folder: &HostPath) -> bool {
        let need = needs::path(Grant::Write, folder);
        self.origin.0.iter().all(|module| {
            let mut granted = module.allowed.list(Grant::Write).iter();
            module.allowed.meets(&need) || granted.any(|path| is_below(path, &need.name))
        })
    }

    fn allows(&self, grant: Grant, path: &HostPath) -> bool {
        self.origin.require_allowed(&needs::path(grant, path), self.kind).is_ok()
    }

    fn reached(
        &self,
        host: &mut Host<'_>,
        grant: Grant,
        path: &HostPath,
        because: Option<String>,
    ) -> Result<(), Stop> {
        let need = Need { because, ..needs::path(grant, path) };
        self.judge(host, self.origin.require_allowed(&need, self.kind))
    }

    fn judge(&self, host: &mut Host<'_>, verdict: Result<(), Diagnostic>) -> Result<(), Stop> {
        host.trace.refused |= verdict.is_err();
        Ok(verdict?)
    }
}

impl Host<'_> {
    /// States what the step reaches that only the host could tell. A module must be granted it.
    pub(crate) fn reaches(&mut self, grant: Grant, name: impl Into<String>, why: &str) {
        self.trace.grants.push(Need::new(grant, name).because(why));
    }

    pub(crate) fn keeps_backup_of(&mut self, path: &HostPath) {
        self.reaches(Grant::Write, path.parent().to_string(), "a backup would be left there");
    }
}
