//! Package managers.

use super::{FactEntry, OperationEntry, fact, operation};
use crate::facts::packages as facts;
use crate::operations::packages::{apk, apt, dnf, pacman, pip, server, upkeep};

pub static OPERATIONS: &[OperationEntry] = &[
    operation::<apk::Packages>("apk.packages"),
    operation::<upkeep::ApkUpdate>("apk.update"),
    operation::<upkeep::ApkUpgrade>("apk.upgrade"),
    operation::<apt::Deb>("apt.deb"),
    operation::<apt::Key>("apt.key"),
    operation::<apt::Packages>("apt.packages"),
    operation::<apt::Repo>("apt.repo"),
    operation::<apt::Update>("apt.update"),
    operation::<apt::Upgrade>("apt.upgrade"),
    operation::<dnf::Key>("dnf.key"),
    operation::<dnf::Packages>("dnf.packages"),
    operation::<dnf::Repo>("dnf.repo"),
    operation::<dnf::Rpm>("dnf.rpm"),
    operation::<upkeep::DnfUpdate>("dnf.update"),
    operation::<upkeep::DnfUpgrade>("dnf.upgrade"),
    operation::<pacman::Packages>("pacman.packages"),
    operation::<upkeep::PacmanUpdate>("pacman.update"),
    operation::<upkeep::PacmanUpgrade>("pacman.upgrade"),
    operation::<pip::Packages>("pip.packages"),
    operation::<pip::Venv>("pip.venv"),
    operation::<server::Packages>("server.packages"),
    operation::<dnf::Key>("yum.key"),
    operation::<dnf::Packages>("yum.packages"),
    operation::<dnf::Repo>("yum.repo"),
    operation::<dnf::Rpm>("yum.rpm"),
    operation::<upkeep::DnfUpdate>("yum.update"),
    operation::<upkeep::DnfUpgrade>("yum.upgrade"),
];

pub static FACTS: &[FactEntry] = &[
    fact::<facts::Apk>("apk.packages"),
    fact::<facts::AptSources>("apt.sources"),
    fact::<facts::Deb>("deb.packages"),
    fact::<facts::Pacman>("pacman.packages"),
    fact::<facts::Pip>("pip.packages"),
    fact::<facts::Rpm>("rpm.packages"),
];
