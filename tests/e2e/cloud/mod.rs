//! `plan cloud` against the stand-ins in `tests/clouds`. Every test has a lab of its own, so that
//! no address, whoever made it up, leads anywhere.

mod config;
mod credentials;
mod deploy;
mod ec2;
mod gateway;
mod journal;
mod moto;
mod proxmox;
mod races;
mod spot;
mod stand_in;
