//! Ansible's modules, each as a translation into operations and facts of the catalogue.
//!
//! Those that act on variables or on the order of tasks are in `run`.

mod accounts;
mod apt;
mod apt_sources;
mod arguments;
mod attributes;
mod command;
mod copy;
mod cron;
mod defaults;
mod dnf;
mod edits;
mod file;
mod find;
mod firewalld;
mod get_url;
mod git;
mod inquiries;
mod iptables;
mod messages;
mod mount;
mod mysql;
mod openssl;
mod package;
mod pam;
mod patterns;
mod pip;
mod postgresql;
mod service;
mod ssh;
mod stat;
mod system;
mod trees;
mod ufw;
mod uri;
mod waiting;
mod work;

pub use self::arguments::Arguments;
pub use self::work::{ReadOutput, ReadValues, Step, Values, Work};
use crate::stop::Result;

pub struct Module {
    /// With spaces between them, and without their collection.
    pub names: &'static str,
    /// All that it supports, with spaces between them, and `|` before an alias. Any other is an error.
    pub arguments: &'static str,
    pub translate: fn(&Arguments) -> Result<Work>,
}

/// Those that make no steps.
static LOOKING: &[Module] = &[
    find::FIND,
    inquiries::GETENT,
    inquiries::PACKAGE_FACTS,
    inquiries::PING,
    inquiries::SERVICE_FACTS,
    inquiries::SLURP,
    messages::FAIL,
    stat::STAT,
];

static ACTING: &[Module] = &[
    accounts::GROUP,
    accounts::USER,
    apt::APT,
    apt::DEBCONF,
    apt::DPKG_SELECTIONS,
    apt_sources::APT_KEY,
    apt_sources::APT_REPOSITORY,
    apt_sources::DEB822_REPOSITORY,
    command::COMMAND,
    command::SCRIPT,
    command::SHELL,
    command::TEMPFILE,
    copy::COPY,
    copy::TEMPLATE,
    cron::CRON,
    dnf::DNF,
    dnf::RPM_KEY,
    dnf::YUM_REPOSITORY,
    edits::BLOCKINFILE,
    edits::INI_FILE,
    edits::LINEINFILE,
    edits::REPLACE,
    file::FETCH,
    file::FILE,
    firewalld::FIREWALLD,
    get_url::GET_URL,
    git::GIT,
    iptables::IPTABLES,
    mount::MOUNT,
    mysql::DB,
    mysql::USER,
    openssl::DHPARAM,
    openssl::PRIVATEKEY,
    package::APK,
    package::PACKAGE,
    package::PACMAN,
    pam::PAMD,
    pam::PAM_LIMITS,
    pip::PIP,
    postgresql::DB,
    postgresql::PRIVS,
    postgresql::USER,
    service::SERVICE,
    service::SYSTEMD,
    ssh::AUTHORIZED_KEY,
    ssh::KNOWN_HOSTS,
    ssh::OPENSSH_KEYPAIR,
    system::ALTERNATIVES,
    system::HOSTNAME,
    system::LOCALE_GEN,
    system::MODPROBE,
    system::REBOOT,
    system::SEBOOLEAN,
    system::SYSCTL,
    system::TIMEZONE,
    trees::SYNCHRONIZE,
    trees::UNARCHIVE,
    ufw::UFW,
    uri::URI,
    waiting::PAUSE,
    waiting::WAIT_FOR,
    waiting::WAIT_FOR_CONNECTION,
];

/// Those whose modules are known by their short names.
pub const COLLECTIONS: &[&str] = &[
    "ansible.builtin",
    "ansible.legacy",
    "ansible.mysql",
    "ansible.netcommon",
    "ansible.posix",
    "ansible.utils",
    "community.crypto",
    "community.general",
    "community.mysql",
    "community.postgresql",
];

/// Of a module, a filter, a test or a lookup.
pub fn short_name(name: &str) -> &str {
    match name.rsplit_once('.') {
        Some((collection, short)) if COLLECTIONS.contains(&collection) => short,
        _ => name,
    }
}

impl Module {
    pub fn find(name: &str) -> Option<&'static Module> {
        LOOKING.iter().chain(ACTING).find(|module| module.names.split(' ').any(|it| it == name))
    }

    pub fn name(&self) -> &'static str {
        self.names.split(' ').next().unwrap_or_default()
    }

    pub fn only_looks(&self) -> bool {
        LOOKING.iter().any(|it| it.names == self.names)
    }
}
