mod apt_sources;
mod installed;

pub use self::apt_sources::AptSources;
pub use self::installed::{Apk, Deb, Pacman, Pip, Rpm};
