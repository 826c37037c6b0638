use plan_core::Diagnostic;

use super::accounts::tools::check_name;
use super::ssh::keys::{self, Goal, KeyFile};
use crate::model::{Attributes, Host, Operation, Stop, Table};
use crate::schema::Name;
use crate::{HostPath, Sources};

fields! {
    /// Makes sure that a user's `authorized_keys` has some keys, or that it does not.
    ///
    /// A key that is there with other options or another comment is rewritten in place. Other
    /// lines stay. A new file belongs to the user and has mode 600, and a new folder in the home has
    /// mode 700. Other owners and modes stay, unless [sshd would ignore the keys](system.md#keys) for them.
    pub struct UserAuthorizedKeys {
        /// The user's name.
        #[needs(User)] user: Name,
        /// Lines as in a `.pub` file, with any options before them. An item may hold several.
        #[needs(Login)] public_keys: Vec<String>,
        /// Whether the keys should be there.
        present: bool = true,
        /// Remove every other key.
        delete_keys: bool = false,
        /// The group of a new file. By default, the user's primary group.
        #[needs(Group)] group: Option<Name> = None,
        /// The file's folder. A relative path, or `~`, starts from the user's home.
        #[needs(Code)] authorized_key_directory: HostPath = HostPath::new(".ssh"),
        /// The file's name.
        #[needs(Code)] authorized_key_filename: Name = Name("authorized_keys".to_owned()),
    }
}

impl Operation for UserAuthorizedKeys {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        check_name("user", &self.user)?;
        if self.delete_keys && !self.present {
            return Err(Diagnostic::new("`delete_keys` needs `present` to be true"));
        }
        if self.authorized_key_filename.0.contains('/') {
            return Err(Diagnostic::new("`authorized_key_filename` must not hold a `/`")
                .hint("the folder is set with `authorized_key_directory`"));
        }
        keys::normalise(&mut self.public_keys)
    }

    fn subject(&self) -> String {
        self.user.to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let (account, given) = (
            host.accounts().find_account(&self.user.0),
            host.accounts().attributes(&None, &self.group, None),
        );
        let account = match account? {
            Some(account) => account,
            None if self.present => return Err(Table::Users.lacks(&self.user.0)),
            // A deploy that removes a user's keys and then the user can run again.
            None => {
                host.wait_for_commands();
                if !host.is_conditional() {
                    let warning = format!("there is no user `{}`, so no key is removed", self.user);
                    host.warn(Diagnostic::new(warning));
                }
                return Ok(());
            }
        };
        let given = given?;
        let folder = match self.authorized_key_directory.bytes() {
            [b'/', ..] => self.authorized_key_directory.clone(),
            [b'~'] => account.home_path()?,
            [b'~', b'/', relative @ ..] | relative => account.home_path()?.join(relative),
        };
        let goal = match (self.present, self.delete_keys) {
            (false, _) => Goal::Remove,
            (true, true) => Goal::Only,
            (true, false) => Goal::Add,
        };
        let group = given.group.or(Some(account.primary_group()));
        let file = KeyFile {
            account: &account,
            path: folder.join(&self.authorized_key_filename),
            attributes: Attributes { group, ..account.attributes() },
        };
        file.ensure(host, &self.public_keys, goal)
    }
}
