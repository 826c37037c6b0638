//! The packages that each manager has installed.

use std::collections::BTreeMap;

use crate::HostPath;
use crate::model::{Fact, Host, Stop};
use crate::operations::packages::apt::dpkg::{self, Database, State};
use crate::operations::packages::pip::environment::{Environment, default_python};
use crate::operations::packages::shared::manager::Manager;
use crate::operations::packages::shared::package_set::PackageSet;
use crate::operations::packages::{apk, dnf, pacman};
use crate::schema::Name;

type Versions = BTreeMap<String, String>;

fields! {
    /// The version of each package that dpkg has installed, by name.
    ///
    /// A name has its `:architecture` where that is foreign.
    pub struct Deb {}
}

impl Fact for Deb {
    type Output = Versions;

    fn read(&self, host: &mut Host<'_>) -> Result<Versions, Stop> {
        dpkg::PACKAGE_SET.watch(host, "");
        let all = Database::read(host)?.packages.into_iter();
        let installed = all.filter(|(_, it)| it.state == State::Installed);
        Ok(installed.map(|(name, it)| (name, it.version)).collect())
    }
}

fields! {
    /// The versions of each package that rpm has installed, by name.
    ///
    /// A kernel may have several. Each is `version-release`, after `epoch:` where it has one.
    pub struct Rpm {}
}

impl Fact for Rpm {
    type Output = BTreeMap<String, Vec<String>>;

    fn read(&self, host: &mut Host<'_>) -> Result<Self::Output, Stop> {
        let mut all = installed::<dnf::manager::Dnf>(host)?;
        all.sort();
        all.dedup();
        let mut versions = Self::Output::new();
        for (name, version) in all {
            versions.entry(name).or_default().push(version);
        }
        Ok(versions)
    }
}

fields! {
    /// The version of each package that apk has installed, by name.
    ///
    /// It is tested against a stand-in that prints apk's documented output.
    pub struct Apk {}
}

impl Fact for Apk {
    type Output = Versions;

    fn read(&self, host: &mut Host<'_>) -> Result<Versions, Stop> {
        installed::<apk::Apk>(host).map(Versions::from_iter)
    }
}

fields! {
    /// The version of each package that pacman has installed, by name.
    pub struct Pacman {}
}

impl Fact for Pacman {
    type Output = Versions;

    fn read(&self, host: &mut Host<'_>) -> Result<Versions, Stop> {
        installed::<pacman::Pacman>(host).map(Versions::from_iter)
    }
}

fields! {
    /// The version of each package that a Python sees, by name.
    ///
    /// A name is in lower case, with `-` for `_` and `.`.
    pub struct Pip {
        /// A virtual environment to look in.
        #[needs(Code)] virtualenv: Option<HostPath> = None,
        /// The Python to ask, without `virtualenv`. It must have pip.
        #[needs(Code)] python: Name = default_python(),
    }
}

impl Fact for Pip {
    type Output = Versions;

    fn read(&self, host: &mut Host<'_>) -> Result<Versions, Stop> {
        let virtualenv =
            self.virtualenv.as_ref().map(|path| host.paths().absolute(path)).transpose()?;
        let environment = Environment::new(&self.python, virtualenv.as_ref());
        PackageSet(&environment.database()).watch(host, "");
        Ok(environment.inspect(host, &[], false)?.installed)
    }
}

fn installed<M: Manager>(host: &mut Host<'_>) -> Result<Vec<(String, String)>, Stop> {
    M::PACKAGE_SET.watch(host, "");
    Ok(M::installed(host)?.into_iter().map(|package| (package.name, package.version)).collect())
}
