mod group;
mod shell;
mod user;
mod user_authorized_keys;

/// What several of the operations share.
pub(crate) mod shared {
    pub mod account_tools;
    pub mod home;
    pub mod keys;
    pub mod service;
}

pub use self::{group::Group, shell::Shell, user::User, user_authorized_keys::UserAuthorizedKeys};
