//! Unpacking an archive that is on the host, with the host's own tools.

use plan_core::{Diagnostic, Digest};

use super::survey::{Member, Survey};
use super::tool::Tool;
use super::{Unarchive, is_zip};
use crate::HostPath;
use crate::model::{
    Aim, Attributes, Body, Follow, Harm, Host, Kind, Node, Place, Stop, Want, unasked_root_bits,
};
use crate::schema::Mode;

struct Job<'a> {
    tool: Tool,
    archive: &'a Place,
    dest: &'a Place,
    owner: &'a Attributes,
}

pub fn plan(step: &Unarchive, host: &mut Host<'_>) -> Result<(), Stop> {
    let name = step.src.name()?;
    if host.options.update_hard_links {
        let error = Diagnostic::new("`update_hard_links` does not work for an archive on the host");
        return Err(host.refuse(error.hint("unpack an archive of the project")));
    }
    host.covers_tree();
    let archive = host.locate(&HostPath::new(name), Follow::Yes, Want::Nothing);
    let dest = host.subject(&step.dest, Follow::Yes, Want::Nothing);
    let owner = host.attributes(&step.user, &step.group, None);
    if step.user.is_some() || step.group.is_some() {
        let aim = Aim { path: &step.dest, follow: Follow::Yes, confirm: &step.confirm };
        host.guard_system_folder(aim, Harm::ChangeAll)?;
    }
    let (archive, dest, owner) = (&archive?, &dest?, &owner?);
    let Some(Kind::File(body)) = archive.kind() else {
        return Err(archive.is_not("file").into());
    };
    if dest.kind().is_some_and(|kind| *kind != Kind::Directory) {
        return Err(dest.is_not("directory").into());
    }
    let tool = Tool {
        archive: archive.path.quoted(),
        dest: dest.path.quoted(),
        zip: is_zip(name),
        strip: step.strip_components,
    };
    let job = Job { tool, archive, dest, owner };
    let compares =
        dest.node.is_some() && step.creates.is_none() && !host.is_new_directory(&dest.path);
    if !matches!(body, Body::OnHost { .. }) {
        if compares {
            host.doubt_until_written(&archive.path);
        }
        // Apply then looks again once the archive is there, and checks it.
        host.trace.volatile = true;
        return job.unpack(host, &Survey::default());
    }
    let survey = job.survey(host);
    let is_concatenated = survey.as_ref().is_ok_and(|survey| survey.is_concatenated);
    let differs = if compares { job.differs(host, is_concatenated) } else { Ok(true) };
    let (survey, differs) = (survey?, differs?);
    if differs {
        return job.unpack(host, &survey);
    }
    job.each_special(host, &survey, |host, path, member| job.restore_bits(host, &path, member))
}

impl Job<'_> {
    fn survey(&self, host: &mut Host<'_>) -> Result<Survey, Stop> {
        let output = match host.output(self.tool.survey()) {
            // A recording may lack the answer.
            Err(Stop::Need) if host.context.answers.is_offline() => return Ok(Survey::default()),
            output => output?,
        };
        Survey::parse(&output.stdout).ok_or_else(|| {
            let why = match output.stderr.is_empty() {
                true => "it is damaged or cut short".to_owned(),
                false => output.complaint(),
            };
            Diagnostic::new(format!("cannot read {}: {why}", self.archive.path)).into()
        })
    }

    fn differs(&self, host: &mut Host<'_>, is_concatenated: bool) -> Result<bool, Stop> {
        let archive = &self.archive.path;
        host.doubt_until_written_below(&self.dest.path, archive);
        let output = host.output(Tool::setup(is_concatenated).to_owned() + &self.tool.compare())?;
        match output.status {
            0 | 1 => Ok(output.status == 1),
            _ => Err(Stop::error(format!("cannot read {archive}: {}", output.complaint()))),
        }
    }

    fn unpack(&self, host: &mut Host<'_>, survey: &Survey) -> Result<(), Stop> {
        let Job { dest, owner, .. } = self;
        host.ensure_parents(dest, &Attributes::default(), true)?;
        host.ensure_directory(dest, owner)?;
        host.reason(format!("unpack {}", self.archive.path));
        let setid = survey.special.iter().filter(|it| !it.is_directory && it.mode.is_setid());
        let setid: Vec<_> =
            setid.filter_map(|member| Some((&member.name[..], self.path_of(member)?))).collect();
        let is_shared = dest.node.as_ref().is_some_and(|node| node.mode.0 & 0o022 != 0);
        let unpack = self.tool.unpack(&setid, dest.path.is_system_folder() && !is_shared);
        host.run(Tool::setup(survey.is_concatenated).to_owned() + &unpack);
        host.hand_over(&dest.path, owner.user.as_ref(), owner.group.as_ref())?;
        self.each_special(host, survey, |host, path, member| {
            self.give_bits(host, path, member, survey.is_concatenated)
        })?;
        host.predict_unknown(dest);
        Ok(())
    }

    fn path_of(&self, member: &Member) -> Option<HostPath> {
        Some(self.dest.path.join(member.relative(self.tool.strip)?))
    }

    /// All are asked for before any `Need` ends the check, to share one round trip.
    fn each_special(
        &self,
        host: &mut Host<'_>,
        survey: &Survey,
        visit: impl Fn(&mut Host<'_>, HostPath, &Member) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let members = survey.special.iter();
        let results: Vec<Result<(), Stop>> =
            members.filter_map(|member| Some(visit(host, self.path_of(member)?, member))).collect();
        results.into_iter().collect()
    }

    /// A member as the tool and then `chown` leave it, before it gets its special bits.
    fn unpacked(&self, host: &mut Host<'_>, member: &Member) -> Result<Node, Stop> {
        let identity = host.identity()?;
        Ok(Node {
            kind: match member.is_directory {
                true => Kind::Directory,
                false => Kind::File(Body::OnHost { size: 0 }),
            },
            mode: Mode(member.mode.0 & 0o777),
            user: self.owner.user.as_ref().unwrap_or(&identity.user).clone(),
            group: self.owner.group.as_ref().unwrap_or(&identity.group).clone(),
        })
    }

    /// The bits of a member that it may not be given, if it belongs to the owners of `node`.
    fn refused_bits(&self, member: &Member, node: &Node) -> u32 {
        let unasked = unasked_root_bits(&node.user, &node.group, self.owner);
        if member.is_directory { 0 } else { member.mode.0 & unasked }
    }

    /// After the unpacking. A file that the host has just so, with the same content, keeps its bits.
    fn give_bits(
        &self,
        host: &mut Host<'_>,
        path: HostPath,
        member: &Member,
        is_concatenated: bool,
    ) -> Result<(), Stop> {
        let (old, node) = (host.child(path)?, self.unpacked(host, member)?);
        let mut refused = self.refused_bits(member, &node);
        if let Some(before @ Node { kind: Kind::File(body), .. }) = &old.node
            && let standing @ 1.. = before.mode.0 & self.refused_bits(member, before) & refused
        {
            let script = Tool::setup(is_concatenated).to_owned() + &self.tool.hash(&member.name);
            let (have, wanted) = (host.digest(&old.path, body), host.output(script));
            let wanted = wanted?.text().get(..64).and_then(Digest::from_hex);
            if have?.is_some_and(|have| Some(have) == wanted) {
                refused &= !standing;
            }
        }
        let mode = Mode(member.mode.0 & !refused);
        host.name_bits_left_off(&old.path, member.mode, mode);
        host.predict(&old, Some(node.clone()));
        let place = Place { node: Some(node), ..old };
        host.ensure_attributes(&place, &Attributes::default().with_mode(Some(mode)))
    }

    /// For a member whose content the host has already.
    fn restore_bits(
        &self,
        host: &mut Host<'_>,
        path: &HostPath,
        member: &Member,
    ) -> Result<(), Stop> {
        let place = host.locate_to_write(path, Follow::No, Want::Nothing)?;
        let unpacked = self.unpacked(host, member)?;
        let Some(node) = place.node.as_ref().filter(|it| it.kind.noun() == unpacked.kind.noun())
        else {
            return Ok(());
        };
        let refused = self.refused_bits(member, node) | self.refused_bits(member, &unpacked);
        let missing = member.mode.0 & 0o7000 & !refused & !node.mode.0;
        if missing == 0 {
            return Ok(());
        }
        let mode = Mode(member.mode.0 & (!refused | node.mode.0));
        host.ensure_attributes(&place, &self.owner.with_mode(Some(mode)))
    }
}
