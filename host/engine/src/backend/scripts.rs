//! What each dialect must have a script for.

use plan_core::Digest;
use plan_ops::probe::Script;

pub trait Backend: Sync {
    /// Prints a line for each note, with its name, and then the last line of `applied`. A folder that
    /// cannot be read is an error, since it may hold an owed step.
    fn read(&self, folder: &Folder) -> Script;

    /// Finds all that one user keeps for the machine, for [`Backend::parse_listing`].
    fn list(&self, folder: &Folder) -> Script;

    fn parse_listing(&self, folder: &Folder, printed: &str) -> Listing;

    /// It is flushed, as the change that follows it will be.
    fn add_note(&self, folder: &Folder, name: &str, line: &str) -> String;

    fn remove_notes(&self, folder: &Folder, names: &[String]) -> String;

    /// Adds a line to `applied`.
    fn add_progress(&self, folder: &Folder, line: &str) -> String;

    /// Prints the lines of `applied` about a saved plan.
    fn find_progress(&self, folder: &Folder, plan: Digest) -> String;

    /// One try for the lock.
    fn lock(&self, claim: &Claim<'_>) -> String;

    /// What the shell must run as it ends, unless the lock goes with it anyway.
    fn unlock(&self, claim: &Claim<'_>) -> Option<String>;
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Folder {
    /// Its whole path, where a listing gave that.
    pub found_at: Option<String>,
    /// The host's `plan_state_dir`.
    pub base: Option<String>,
    /// The path below the base.
    pub name: String,
}

/// What one user keeps for the machine as a whole.
pub struct Listing {
    /// `None` where the user can write nowhere.
    pub writable: Option<Folder>,
    /// Each note's folder, name and first line.
    pub notes: Vec<(Folder, String, String)>,
}

/// Who asks for the lock.
pub struct Claim<'a> {
    /// The host's `plan_lock_dir`.
    pub folder: Option<&'a str>,
    pub run: &'a str,
    /// What others are told.
    pub holder: &'a str,
    /// Tells this connection from those of the run's other hosts on the machine.
    pub login: &'a str,
    /// The login shell, once an earlier try has named it.
    pub shell: &'a str,
    pub heeds_only_own_user: bool,
}
