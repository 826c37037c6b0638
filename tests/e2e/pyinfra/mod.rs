//! Deploys and inventories that were written for pyinfra.

mod against_pyinfra;
mod deploys;
mod differences;
mod inventories;
