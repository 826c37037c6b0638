//! Enabling and disabling, judged by a unit's links. `is-enabled` has a dozen words for them, and
//! none that says whether `systemctl enable` would do anything.

use bstr::ByteSlice;
use plan_core::shell::{quote, quote_all};
use plan_core::{Diagnostic, Verb};

use super::install::Install;
use super::managed_links;
use super::manager::Manager;
use super::unit::{ALIASES, Unit, file_name, is_template};
use crate::HostPath;
use crate::model::{Follow, Host, Place, Prefetch, Stop, Together};
use crate::operations::service::ENABLED;
use crate::probe::Output;

/// An older systemd ignores that setting.
const FIRST_WITH_UPHELD_BY: u32 = 254;

pub struct Switch {
    pub commands: Vec<String>,
    pub adds_alias: bool,
}

/// One of the units that an `enable` or a `disable` reaches.
struct Member {
    id: String,
    install: Install,
    /// It is not as it is wanted.
    differs: bool,
    /// The links that enable it, and those that do so until the next boot.
    links: Vec<HostPath>,
    runtime_links: Vec<HostPath>,
    /// `systemctl disable` would fail, or would also remove a link that only gives the unit a name,
    /// or one that the deploy manages.
    is_delicate: bool,
}

/// Whether a link makes another unit start this one.
fn is_dependency(link: &HostPath) -> bool {
    [".wants", ".requires", ".upholds"].iter().any(|end| link.parent().bytes().ends_with_str(end))
}

impl Manager {
    /// What enables or disables `unit`, if anything is needed. Later steps are told of the result.
    pub(super) fn switch(
        self,
        host: &mut Host<'_>,
        unit: &Unit,
        wanted: Option<bool>,
    ) -> Result<Option<Switch>, Stop> {
        let Some(wanted) = wanted.filter(|wanted| !(*wanted && unit.is_missing())) else {
            return Ok(None);
        };
        let mut family = vec![self.member(host, unit, wanted)?];
        // One with rules of its own goes by them, so that another step can decide about the rest.
        if family[0].differs || !family[0].install.has_rules(&unit.id) {
            self.add_also(host, &mut family, wanted)?;
        }
        if family.iter().all(|member| !member.differs) {
            self.warn_if_futile(host, unit, &family[0], wanted);
            return Ok(None);
        }
        if wanted && family[0].install.lacks_instance(&unit.id) {
            let error = Diagnostic::new(format!("{} has no `DefaultInstance` to enable", unit.id));
            return Err(error.hint("name an instance after the `@`").into());
        }
        let verb = if wanted { Verb::Enable } else { Verb::Disable };
        host.reason(verb);
        for member in family.iter().filter(|member| member.differs) {
            for id in self.predict_switch(host, member, wanted)? {
                if id != unit.id {
                    host.reason(verb.named(id));
                }
            }
        }
        let adds_alias = wanted && family[0].install.aliases(&unit.id).next().is_some();
        Ok(Some(Switch { commands: self.commands(&family, wanted), adds_alias }))
    }

    /// The first of `family` is the step's own unit.
    fn commands(self, family: &[Member], wanted: bool) -> Vec<String> {
        let (systemctl, word) = (self.systemctl(), quote(&family[0].id));
        if wanted {
            return vec![format!("{systemctl} enable -- {word}")];
        }
        if family.iter().any(|member| member.is_delicate) {
            let links = family.iter().flat_map(|it| it.links.iter().chain(&it.runtime_links));
            let links = quote_all(links.map(HostPath::bytes));
            return vec![format!("rm -f -- {links} && {systemctl} daemon-reload")];
        }
        let mut commands = vec![format!("{systemctl} disable -- {word}")];
        if family.iter().any(|member| !member.runtime_links.is_empty()) {
            commands.push(format!("{systemctl} disable --runtime -- {word}"));
        }
        commands
    }

    fn member(self, host: &mut Host<'_>, unit: &Unit, wanted: bool) -> Result<Member, Stop> {
        let (id, state, install) = (&unit.id, unit.enablement.as_str(), install(host, unit)?);
        let is_kept = |link: &&HostPath| {
            host.changed_paths().all(|(path, node)| path != *link || node.is_some())
        };
        let kept: Vec<&HostPath> =
            unit.wiring.links.iter().chain(&unit.wiring.runtime_links).filter(is_kept).collect();
        let managed = if wanted { Vec::new() } else { managed_links::among(host, &kept)? };
        for link in managed.iter().filter(|link| is_dependency(link)) {
            let warning = format!("{link} stays, since the deploy manages it, and can start {id}");
            host.warn(Diagnostic::new(warning));
        }
        let split = |links: &[HostPath]| -> (Vec<HostPath>, Vec<HostPath>) {
            let enables = |link: &HostPath| {
                (is_dependency(link) || install.has_alias(id, &file_name(link)))
                    && !managed.contains(link)
            };
            links.iter().filter(|link| kept.contains(link)).cloned().partition(enables)
        };
        let (links, names) = split(&unit.wiring.links);
        let (runtime_links, runtime_names) = split(&unit.wiring.runtime_links);
        let is_made = |wanted: &String| {
            links.iter().any(|link| link.bytes().ends_with_str(format!("/{wanted}")))
        };
        let differs = match (state, wanted) {
            _ if unit.load == "masked" => wanted,
            ("generated" | "transient", true) => false,
            (_, true) if !install.links(id).iter().all(is_made) => true,
            (_, true) if self.lacks_alias(host, install.alias_links(id), is_made)? => true,
            (_, true) if !install.links(id).is_empty() => false,
            (_, true) if install.has_rules(id) => state != "enabled" && links.is_empty(),
            // An init script has no `[Install]`, and its links are elsewhere.
            (_, true) => state == "disabled" && install.is_empty(id),
            ("enabled", false) if unit.wiring.links.is_empty() && !self.user_mode => {
                !unit.is_missing()
            }
            (_, false) => !links.is_empty() || !runtime_links.is_empty(),
        };
        let key = self.key(host, id)?;
        Ok(Member {
            id: id.clone(),
            differs: ENABLED.get(host, &key).map_or(differs, |expected| expected != wanted),
            is_delicate: unit.is_missing() || !names.is_empty() || !runtime_names.is_empty(),
            install,
            links,
            runtime_links,
        })
    }

    /// A name that something else has taken does not count, since `enable` would not replace that.
    fn lacks_alias(
        self,
        host: &mut Host<'_>,
        mut aliases: Vec<String>,
        is_made: impl Fn(&String) -> bool,
    ) -> Result<bool, Stop> {
        aliases.retain(|alias| !is_made(alias));
        let folder = self.folders(host)?.remove(0);
        let locate =
            |alias| host.paths().consult(&folder.join(alias), Follow::No, Prefetch::Nothing);
        let places = aliases.iter().map(locate).readable()?;
        Ok(places.iter().any(|place| place.node.is_none()))
    }

    /// Adds the units that `Also=` names, at any depth. systemd passes over those that it cannot use.
    fn add_also(
        self,
        host: &mut Host<'_>,
        family: &mut Vec<Member>,
        wanted: bool,
    ) -> Result<(), Stop> {
        let mut next = 0;
        while let Some(member) = family.get(next) {
            for unit in
                member.install.also.iter().map(|name| self.predict(host, name)).together()?
            {
                let is_usable = !unit.is_missing() && unit.load != "masked";
                if is_usable && family.iter().all(|member| member.id != unit.id) {
                    let mut member = self.member(host, &unit, wanted)?;
                    member.differs &= !(wanted && member.install.lacks_instance(&unit.id));
                    family.push(member);
                }
            }
            next += 1;
        }
        Ok(())
    }

    /// Gives the units that change, which for a template are its instances too.
    fn predict_switch(
        self,
        host: &mut Host<'_>,
        member: &Member,
        wanted: bool,
    ) -> Result<Vec<String>, Stop> {
        let Member { id, install, .. } = member;
        let links: Vec<HostPath> = if wanted {
            for alias in install.aliases(id) {
                let key = self.key(host, alias)?;
                ALIASES.set(host, &key, id.clone());
            }
            let folder = self.folders(host)?.remove(0);
            install.links(id).iter().map(|link| folder.join(link)).collect()
        } else {
            let links = member.links.iter().chain(&member.runtime_links);
            links.filter(|link| is_dependency(link)).cloned().collect()
        };
        let mut ids = vec![id.clone()];
        for path in links {
            let name = file_name(&path);
            if is_template(id) && !ids.contains(&name) {
                ids.push(name);
            }
            host.own(&path);
            let link = Place::free(path);
            host.files().predict_unknown(&link);
        }
        for id in &ids {
            let key = self.key(host, id)?;
            ENABLED.set(host, &key, wanted);
        }
        Ok(ids)
    }

    /// For a unit that `systemctl` would leave as it is: warns if that is not as it is wanted.
    fn warn_if_futile(self, host: &mut Host<'_>, unit: &Unit, own: &Member, wanted: bool) {
        let id = &unit.id;
        let is_generated_in = unit.wiring.generated_links.iter().any(is_dependency);
        let has_install = own.install.has_rules(id) || !own.install.also.is_empty();
        let (what, hint) = match unit.enablement.as_str() {
            _ if unit.is_missing() || unit.load == "masked" => return,
            "generated" if wanted == (is_generated_in || has_install) => return,
            "generated" => {
                ("generated", "the file that it is made from says whether it starts at boot")
            }
            "transient" => ("transient", "it will be gone after a boot"),
            _ if !wanted && is_generated_in => {
                ("enabled by a generator", "`systemctl mask` keeps it from starting")
            }
            "enabled" if !wanted && self.user_mode && unit.wiring.links.is_empty() => {
                ("enabled for all users", "`systemctl --global disable` undoes that")
            }
            "enabled" | "disabled" if own.install.is_empty(id) => return,
            _ if has_install => return,
            _ => ("static", "only a unit with rules in `[Install]` can be enabled"),
        };
        host.warn(
            Diagnostic::new(format!("{id} is {what}, so `enabled` has no effect")).hint(hint),
        );
    }
}

fn install(host: &mut Host<'_>, unit: &Unit) -> Result<Install, Stop> {
    let mut install = Install::parse(&unit.id, unit.texts(host)?.iter().map(String::as_str));
    if !install.upheld_by.is_empty() {
        let text =
            host.output_if_known("systemd.version", "systemctl --version")?.map(Output::text);
        let version = text.and_then(|text| text.split_whitespace().nth(1)?.parse::<u32>().ok());
        if version.is_some_and(|version| version < FIRST_WITH_UPHELD_BY) {
            install.upheld_by.clear();
        }
    }
    Ok(install)
}
