//! Package managers.

use super::{FactEntry, OperationEntry, fact, operation};
use crate::facts::packages as facts;
use crate::operations::packages::{apk, apt, dnf, pacman, pip, server};

pub static OPERATIONS: &[OperationEntry] = &[
    operation::<apk::Packages>("apk.packages"),
    operation::<apt::Deb>("apt.deb"),
    operation::<apt::Key>("apt.key"),
    operation::<apt::Packages>("apt.packages"),
    operation::<apt::Repo>("apt.repo"),
    operation::<apt::Update>("apt.update"),
    operation::<apt::Upgrade>("apt.upgrade"),
    operation::<dnf::Packages>("dnf.packages"),
    operation::<dnf::Repo>("dnf.repo"),
    operation::<dnf::Rpm>("dnf.rpm"),
    operation::<pacman::Packages>("pacman.packages"),
    operation::<pip::Packages>("pip.packages"),
    operation::<pip::Venv>("pip.venv"),
    operation::<server::Packages>("server.packages"),
    operation::<dnf::Packages>("yum.packages"),
    operation::<dnf::Repo>("yum.repo"),
    operation::<dnf::Rpm>("yum.rpm"),
];

pub static FACTS: &[FactEntry] = &[
    fact::<facts::Apk>("apk.packages"),
    fact::<facts::AptSources>("apt.sources"),
    fact::<facts::Deb>("deb.packages"),
    fact::<facts::Pacman>("pacman.packages"),
    fact::<facts::Pip>("pip.packages"),
    fact::<facts::Rpm>("rpm.packages"),
];
