//! Package managers. One with several operations has a folder.

pub mod apk;
pub mod apt;
pub mod dnf;
pub mod pacman;
pub mod pip;
mod server;
mod upkeep;

/// What several of the managers share.
pub(crate) mod shared {
    pub mod command;
    pub mod config;
    pub mod inverses;
    pub mod manager;
    pub mod package_file;
    pub mod package_set;
    pub mod transaction;
}

use crate::model::{OperationEntry, operation};

pub fn operations() -> Vec<OperationEntry> {
    vec![
        operation::<apk::Packages>("apk.packages"),
        operation::<upkeep::ApkUpdate>("apk.update"),
        operation::<upkeep::ApkUpgrade>("apk.upgrade"),
        operation::<apt::autoremove::Autoremove>("apt.autoremove"),
        operation::<apt::deb::Deb>("apt.deb"),
        operation::<apt::key::Key>("apt.key"),
        operation::<apt::packages::Packages>("apt.packages"),
        operation::<apt::repo::Repo>("apt.repo"),
        operation::<apt::update::Update>("apt.update"),
        operation::<apt::upgrade::Upgrade>("apt.upgrade"),
        operation::<dnf::key::Key>("dnf.key"),
        operation::<dnf::packages::Packages>("dnf.packages"),
        operation::<dnf::repo::Repo>("dnf.repo"),
        operation::<dnf::rpm::Rpm>("dnf.rpm"),
        operation::<upkeep::DnfUpdate>("dnf.update"),
        operation::<upkeep::DnfUpgrade>("dnf.upgrade"),
        operation::<pacman::Packages>("pacman.packages"),
        operation::<upkeep::PacmanUpdate>("pacman.update"),
        operation::<upkeep::PacmanUpgrade>("pacman.upgrade"),
        operation::<pip::packages::Packages>("pip.packages"),
        operation::<pip::venv::Venv>("pip.venv"),
        operation::<server::Packages>("server.packages"),
        operation::<dnf::key::Key>("yum.key"),
        operation::<dnf::packages::Packages>("yum.packages"),
        operation::<dnf::repo::Repo>("yum.repo"),
        operation::<dnf::rpm::Rpm>("yum.rpm"),
        operation::<upkeep::DnfUpdate>("yum.update"),
        operation::<upkeep::DnfUpgrade>("yum.upgrade"),
    ]
}
