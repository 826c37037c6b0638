//! salt-cloud's providers, profiles and maps, resolved into values that nothing changes afterwards.
//!
//! A mistake is an error where it is used, and a warning elsewhere, so that a provider for a cloud
//! that `plan` has no driver for does not stop the others.

mod files;
mod gateway;
mod login;
mod map;
mod model;
mod remarks;
mod unread;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use plan_core::{Diagnostic, Result};
use plan_data::Place;

pub(crate) use login::Login;
pub(crate) use model::{Access, Shape};
pub use model::{Profile, Provider, Wanted};
pub use unread::credentials_in;

use crate::settings::{Block, Remark, Settings};
use crate::{ec2, proxmox};
use files::Files;

type Resolved<T> = Result<Arc<T>>;

pub struct Config {
    files: Files,
    providers: IndexMap<String, Resolved<Provider>>,
    /// What each provider gives a machine that has no profile.
    bare: IndexMap<String, Resolved<Profile>>,
    profiles: IndexMap<String, Resolved<Profile>>,
    provider_keys: BTreeSet<&'static str>,
    remarks: Vec<Remark>,
}

impl Config {
    pub fn load(folder: Option<&Path>) -> Result<Config> {
        let folder = folder.map_or_else(files::usual_folder, |folder| Ok(folder.to_owned()))?;
        let mut warnings = Vec::new();
        let files = Files::read(&folder, &mut warnings)?;
        let providers = each(&files.providers, |block| provider(&files, block));
        let asked = files.providers.values().flat_map(|block| block.asked.borrow().clone());
        let mut config = Config {
            provider_keys: asked.collect(),
            remarks: warnings.into_iter().map(Remark::Warning).collect(),
            bare: IndexMap::new(),
            profiles: IndexMap::new(),
            providers,
            files,
        };
        config.resolve_profiles();
        // Only now is it known which keys nothing reads.
        let Files { defaults, providers, profiles, .. } = &config.files;
        let blocks = providers.values().chain(profiles.values()).chain([defaults]);
        if blocks.filter(|block| remarks::note_slips(block, &config.provider_keys)).count() > 0 {
            config.providers = each(providers, |block| provider(&config.files, block));
            config.resolve_profiles();
        }
        config.remarks.extend(config.audit());
        Ok(config)
    }

    fn resolve_profiles(&mut self) {
        self.bare = each(&self.files.providers, |block| self.merge(block, &[], block));
        self.profiles = each(&self.files.profiles, |block| self.resolve(block, None));
    }

    pub fn folder(&self) -> &Path {
        &self.files.folder
    }

    pub fn remarks(&self) -> &[Remark] {
        &self.remarks
    }

    /// The files that were read, which may hold credentials, and the keys that they name.
    pub(crate) fn private_paths(&self) -> BTreeSet<PathBuf> {
        let profiles = self.bare.values().chain(self.profiles.values()).flatten();
        let keys = profiles.flat_map(|profile| profile.login.keys());
        self.files.paths.iter().cloned().chain(keys.map(PathBuf::from)).collect()
    }

    pub fn provider(&self, name: &str) -> Resolved<Provider> {
        let unknown = || Err(files::no_such(&self.files.providers, name, "provider"));
        self.providers.get(name).map_or_else(unknown, Clone::clone)
    }

    /// All but those for other clouds, and those that are only there to be extended.
    pub fn providers(&self) -> Result<Vec<Arc<Provider>>> {
        let blocks = self.files.providers.values().zip(self.providers.values());
        let counts = |(block, provider): &(&Block, &Resolved<Provider>)| {
            let has_driver = block.asked.borrow().contains("endpoint");
            provider.is_ok() || has_driver && !is_extended(&self.files.providers, block)
        };
        blocks.filter(counts).map(|(_, provider)| provider.clone()).collect()
    }

    /// Those of an EC2 provider and of its profiles. A profile with a mistake may still have machines.
    pub(crate) fn regions(&self, provider: &Provider) -> Vec<ec2::Region> {
        let (Access::Ec2(access), provider) = (&provider.access, provider.name.as_str()) else {
            return Vec::new();
        };
        let Files { providers, profiles, folder, .. } = &self.files;
        let region = |own: Vec<&Block>| {
            let blocks = [provider_blocks(&self.files, &providers[provider]).ok()?, own].concat();
            Some(access.region(&mut Settings::new(&blocks, folder)))
        };
        let of_profile = |profile| {
            let own = files::lineage(profiles, profile, "profile").ok()?;
            let named = Settings::new(&own, folder).entry("provider")?;
            files::named(providers, named, "provider").ok().filter(|p| p.name == provider)?;
            region(own)
        };
        profiles.values().filter_map(of_profile).chain(region(Vec::new())).collect()
    }

    pub(crate) fn has_persistent_spot(&self, provider: &str) -> bool {
        let mut own = self.profiles.values().flatten().filter(|it| it.provider.name == provider);
        own.any(|it| matches!(&it.shape, Shape::Ec2(launch) if launch.is_persistent_spot()))
    }

    pub(crate) fn profile(&self, name: &str) -> Option<Resolved<Profile>> {
        self.profiles.get(name).cloned()
    }

    pub(crate) fn bare(&self, provider: &str) -> Resolved<Profile> {
        self.bare[provider].clone()
    }

    pub fn named(&self, profile: &str, names: &[String]) -> Result<Vec<Wanted>> {
        let nowhere = Place::named("");
        let machines: Vec<Block> = names.iter().map(|n| Block::new(n, &nowhere, &[])).collect();
        self.want(machines.iter().map(|machine| (profile, &nowhere, machine)), None)
    }

    /// The machines of a map, and the remarks on it.
    pub fn map(&self, path: &Path) -> Result<(Vec<Wanted>, Vec<Remark>)> {
        let mut warnings = Vec::new();
        let map = map::read(path, &mut warnings)?;
        let machines = map.iter().flat_map(|(profile, machines)| {
            machines.iter().map(|machine| (profile.key.as_str(), &profile.place, machine))
        });
        let wanted = self.want(machines.clone(), std::path::absolute(path).ok())?;
        let keys = machines.flat_map(|(.., block)| remarks::on_keys(block, &self.provider_keys));
        Ok((wanted, warnings.into_iter().map(Remark::Warning).chain(keys).collect()))
    }

    fn want<'a>(
        &self,
        machines: impl Iterator<Item = (&'a str, &'a Place, &'a Block)>,
        map: Option<PathBuf>,
    ) -> Result<Vec<Wanted>> {
        let (mut profiles, mut order) = (Vec::new(), Vec::new());
        for (name, place, machine) in machines {
            let unknown = || files::no_such(&self.files.profiles, name, "profile").at(place);
            let block = self.files.profiles.get(name).ok_or_else(unknown)?;
            profiles.push(match machine.entries.is_empty() {
                true => self.profiles[name].clone()?,
                false => self.resolve(block, Some(machine))?,
            });
            let blocks = [machine];
            let mut settings = Settings::new(&blocks, &self.files.folder);
            order.push((machine, settings.list("requires")));
            remarks::note_slips(machine, &self.provider_keys);
            all_of([settings.errors, machine.slips.take()].concat())?;
        }
        let waves = map::waves(&order)?;
        let wanted = |(((block, requires), profile), wave): (((&Block, _), _), _)| {
            let (name, place) = (block.name.clone(), block.place.clone());
            Wanted { name, profile, requires, wave, place, map: map.clone() }
        };
        Ok(order.into_iter().zip(profiles).zip(waves).map(wanted).collect())
    }

    fn resolve(&self, profile: &Block, machine: Option<&Block>) -> Resolved<Profile> {
        let mut blocks = files::lineage(&self.files.profiles, profile, "profile")?;
        blocks.extend(machine);
        let settings = Settings::new(&blocks, &self.files.folder);
        let named = settings.entry("provider");
        all_of(settings.errors)?;
        let named = named.ok_or_else(|| lacks(profile, "profile", &["provider"]))?;
        self.merge(files::named(&self.files.providers, named, "provider")?, &blocks, profile)
    }

    fn merge(&self, provider: &Block, own: &[&Block], named: &Block) -> Resolved<Profile> {
        let blocks = [&provider_blocks(&self.files, provider)?, own].concat();
        let provider = self.providers[&provider.name].clone()?;
        let mut settings = Settings::new(&blocks, &self.files.folder);
        let shape = match &provider.access {
            Access::Ec2(access) => Shape::Ec2(ec2::Launch::read(&mut settings, access)),
            Access::Proxmox(_) => Shape::Proxmox(proxmox::Cloning::read(&mut settings)),
        };
        let login = Login::read(&mut settings);
        let deploy = settings.boolean("deploy").unwrap_or(true);

        let missing = Some(&settings.missing).filter(|keys| !keys.is_empty());
        let incomplete = missing.map(|keys| lacks(named, "profile", keys));
        let (unsupported, claims) = (settings.unsupported, settings.claims);
        all_of(settings.errors)?;
        Ok(Arc::new(Profile {
            name: named.name.clone(),
            provider,
            deploy,
            login,
            shape,
            incomplete,
            unsupported,
            claims,
        }))
    }

    fn audit(&self) -> Vec<Remark> {
        let Files { defaults, providers, profiles, .. } = &self.files;
        let mut remarks = Vec::new();
        let mut was_read = vec![defaults];
        for (blocks, results) in [(providers, &self.bare), (profiles, &self.profiles)] {
            for (block, result) in blocks.values().zip(results.values()) {
                // Without a driver there is no telling which keys are known.
                let has_driver = block.asked.borrow().contains("deploy");
                was_read.extend(has_driver.then_some(block));
                // A base for others to extend need not be whole.
                let is_base = |error: &Diagnostic| {
                    error.place == Some(block.place.to_string()) && is_extended(blocks, block)
                };
                let faults: Vec<&Diagnostic> = match result {
                    Ok(profile) => {
                        profile.unsupported.iter().chain(&profile.login.obstacles).collect()
                    }
                    Err(error) => Vec::from_iter(Some(error).filter(|error| !is_base(error))),
                };
                for warning in faults.into_iter().cloned().map(Remark::Warning) {
                    remarks.extend((!remarks.contains(&warning)).then_some(warning));
                }
            }
        }
        let keys = was_read.iter().flat_map(|block| remarks::on_keys(block, &self.provider_keys));
        remarks.into_iter().chain(keys).collect()
    }
}

fn is_extended(blocks: &files::Blocks, base: &Block) -> bool {
    let parent = |block: &Block| files::named(blocks, block.get("extends")?, "").ok();
    blocks.values().filter_map(parent).any(|parent| parent.name == base.name)
}

fn each<T>(blocks: &files::Blocks, resolve: impl Fn(&Block) -> T) -> IndexMap<String, T> {
    blocks.iter().map(|(name, block)| (name.clone(), resolve(block))).collect()
}

fn provider_blocks<'a>(files: &'a Files, block: &'a Block) -> Result<Vec<&'a Block>> {
    Ok([vec![&files.defaults], files::lineage(&files.providers, block, "provider")?].concat())
}

fn provider(files: &Files, block: &Block) -> Resolved<Provider> {
    let blocks = provider_blocks(files, block)?;
    let mut settings = Settings::new(&blocks, &files.folder);
    // Before 2015 salt-cloud called the driver `provider`.
    let is_old = settings.entry("driver").is_none() && settings.entry("provider").is_some();
    let key = if is_old { "provider" } else { "driver" };
    let access = match settings.required(key, |s, key| s.choice(key, &["ec2", "proxmox"])) {
        "ec2" => Some(Access::Ec2(ec2::Access::read(&mut settings))),
        "proxmox" => proxmox::Access::read(&mut settings).map(Access::Proxmox),
        _ => None,
    };
    let retries = settings.number("retries", 0, 100).unwrap_or(8);
    all_of(settings.errors)?;
    let access = access.filter(|_| settings.missing.is_empty());
    let access = access.ok_or_else(|| lacks(block, "provider", &settings.missing))?;
    Ok(Arc::new(Provider { name: block.name.clone(), place: block.place.clone(), access, retries }))
}

fn lacks(block: &Block, noun: &str, keys: &[&str]) -> Diagnostic {
    block.place.diagnostic(format!("the {noun} `{}` needs `{}`", block.name, keys.join("`, `")))
}

/// The first error, with the others as its notes.
fn all_of(errors: Vec<Diagnostic>) -> Result<()> {
    let add = |first: Diagnostic, next: Diagnostic| {
        first.note(format!("and at {}: {}", next.place.unwrap_or_default(), next.message))
    };
    errors.into_iter().reduce(add).map_or(Ok(()), Err)
}
