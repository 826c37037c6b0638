//! A Proxmox provider's and profile's keys.

use std::net::IpAddr;
use std::time::Duration;

use plan_core::{Diagnostic, Result};
use reqwest::Url;

use crate::Credential;
use crate::http::{self, Parameters};
use crate::settings::Settings;
use crate::tls::Trust;

const IDS: (u32, u32) = (100, 999_999_999);
/// Keys that go into the new machine's configuration as they are.
const AS_WRITTEN: [&str; 18] = [
    "agent",
    "cpu",
    "ostype",
    "tags",
    "ciuser",
    "cicustom",
    "citype",
    "nameserver",
    "searchdomain",
    "startup",
    "net0",
    "net1",
    "net2",
    "net3",
    "ipconfig0",
    "ipconfig1",
    "ipconfig2",
    "ipconfig3",
];

const CARDS: [(&str, &str); 4] =
    [("ipconfig0", "net0"), ("ipconfig1", "net1"), ("ipconfig2", "net2"), ("ipconfig3", "net3")];

pub struct Access {
    pub url: Url,
    pub user: String,
    pub proof: Proof,
    pub trust: Trust,
    pub task_timeout: Duration,
}

pub enum Proof {
    Token(Credential),
    Password(Credential),
}

impl Access {
    /// `None` only where an error or a missing key has been noted.
    pub fn read(settings: &mut Settings) -> Option<Access> {
        let (endpoint, port) =
            (http::endpoint(settings, "endpoint"), settings.number("port", 1, 65_535));
        let endpoint = endpoint.filter(|_| settings.strongest(&["endpoint", "url"]) == "endpoint");
        let mut url = http::endpoint(settings, "url");
        // salt-cloud's `url` is a host's name. A whole URL means what it says.
        let is_bare = settings.text("url").is_some_and(|text| !text.contains("://"));
        if let Some(url) = url.as_mut().filter(|url| url.port().is_none()) {
            let port = port.and_then(|port| port.try_into().ok()).or(is_bare.then_some(8006));
            url.set_port(port).ok()?;
        }
        let (user, token) = (settings.text("user"), settings.credential("token"));
        let token = token.filter(|_| settings.strongest(&["token", "password"]) == "token");
        let password = settings.credential("password");
        settings.missing.extend((user.is_none() && token.is_none()).then_some("user"));
        let (url, proof) =
            (endpoint.or(url), token.map(Proof::Token).or(password.map(Proof::Password)));
        settings.missing.extend(url.is_none().then_some("url"));
        settings.missing.extend(proof.is_none().then_some("token` or `password"));
        let (trust, task_timeout) = (Trust::read(settings), settings.seconds("task_timeout", 3600));
        let user = user.unwrap_or_default();
        Some(Access { url: url?, user, proof: proof?, trust, task_timeout })
    }
}

pub struct Cloning {
    pub node: String,
    pub template: u32,
    pub id: Option<u32>,
    pub description: Option<String>,
    pub clone: Parameters,
    pub config: Parameters,
    pub password: Option<Credential>,
    /// In GiB, for the boot disk.
    pub disk: Option<u32>,
    /// Where it is fixed, and the agent is not to be asked.
    pub address: Option<IpAddr>,
}

impl Cloning {
    pub fn read(settings: &mut Settings) -> Cloning {
        settings.choice("technology", &["qemu"]);
        if settings.boolean("clone") == Some(false) {
            settings
                .refuse("clone", Diagnostic::new("`clone` must be true: plan only makes clones"));
        }
        settings.lacks_support(&["clone_name", "ignore_cidr"]);
        // salt-cloud takes `NODE:ID` too. The cluster knows where the template is.
        let template = settings.required("clone_from", |settings, key| {
            settings.parse(key, "a template's id, such as 9000", |text| {
                text.rsplit(':').next()?.parse().ok().filter(|id| (IDS.0..=IDS.1).contains(id))
            })
        });
        let flag = |on: bool| u8::from(on).to_string();
        let full = settings.boolean("clone_full");
        if template != 0 && full != Some(true) {
            for key in ["storage", "clone_format"] {
                let error = Diagnostic::new(format!("`{key}` needs `clone_full: true`"))
                    .note("a linked clone stays on its template's storage, in its format");
                settings.unsupported.extend(settings.at(key, error));
            }
        }
        let id = settings.number("vmid", IDS.0, IDS.1);
        id.into_iter().for_each(|id| settings.claim("vmid", id, ""));
        let cores = settings.strongest(&["cores", "cpus"]);
        let description = settings.strongest(&["clone_description", "desc"]);
        let format = settings.choice("clone_format", &["raw", "qcow2", "vmdk"]);
        let clone = [
            ("full", full.map(flag)),
            ("format", format.map(str::to_owned)),
            ("storage", settings.word("storage")),
            ("pool", settings.text("pool")),
        ];
        let mut config: Vec<_> = AS_WRITTEN.iter().map(|&key| (key, settings.text(key))).collect();
        let mut number = |key, least| settings.number(key, least, u32::MAX).map(|n| n.to_string());
        config.extend([
            ("cores", number(cores, 1)),
            ("sockets", number("sockets", 1)),
            ("cpuunits", number("cpuunits", 1)),
            ("memory", number("memory", 16)),
        ]);
        // Proxmox decodes this once more than the rest of the form.
        let keys = [settings.list("sshkeys"), settings.list("pubkey")].concat().join("\n");
        config.push(("sshkeys", Some(http::encode(keys.trim())).filter(|keys| !keys.is_empty())));
        config.push(("onboot", settings.boolean("onboot").map(flag)));

        Cloning {
            node: settings.required("host", Settings::word),
            template,
            id,
            description: settings.text(description),
            clone: http::given("", &clone),
            config: http::given("", &config),
            password: settings.credential("cipassword"),
            disk: settings.number("disk", 1, 1 << 20),
            address: fixed_address(settings),
        }
    }
}

fn fixed_address(settings: &mut Settings) -> Option<IpAddr> {
    let given: Option<IpAddr> =
        settings.parse("ip_address", "an IP address", |text| text.parse().ok());
    let mut configured = None;
    for (number, (key, card)) in CARDS.into_iter().enumerate() {
        let (text, network) = (settings.text(key).unwrap_or_default(), settings.text(card));
        let network = network.unwrap_or_else(|| card.to_owned());
        let fixed = |start: &str| -> Option<IpAddr> {
            let mut values = text.split(',').filter_map(|part| part.trim().strip_prefix(start));
            values.next()?.split('/').next()?.parse().ok()
        };
        for address in [fixed("ip="), fixed("ip6=")].into_iter().flatten() {
            settings.claim(key, address, &network);
        }
        if number == 0 {
            configured = fixed("ip=");
            given.iter().for_each(|address| settings.claim("ip_address", address, &network));
        }
    }
    let ask_agent = settings.boolean("agent_get_ip") == Some(true);
    given.or(configured).filter(|_| !ask_agent)
}

pub fn check_name(name: &str) -> Result<()> {
    let is_label = |label: &str| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    if name.len() <= 253 && name.split('.').all(is_label) {
        return Ok(());
    }
    Err(Diagnostic::new(format!("`{name}` cannot name a machine on Proxmox"))
        .hint("it takes a DNS name: letters, digits, `-` and `.`"))
}
