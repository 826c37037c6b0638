//! Facts of the distribution, the kernel and the login.

use minijinja::Value;

use super::{Facts, Group, Sections, facts};
use crate::template;
use crate::vars::map;

pub static SYSTEM: Group = Group {
    names: "system kernel kernel_version machine architecture userspace_bits userspace_architecture distribution \
        distribution_version distribution_major_version distribution_minor_version distribution_release \
        distribution_file_variety os_family lsb pkg_mgr service_mgr selinux selinux_python_present apparmor fips machine_id \
        user_id user_uid user_gid user_gecos user_dir user_shell real_user_id real_group_id effective_user_id effective_group_id env",
    script: r#"s uname; uname -s; uname -r; uname -m; uname -v
s release; cat /etc/os-release || cat /usr/lib/os-release
s debian; cat /etc/debian_version
s machine; cat /etc/machine-id
s programs; for p in apt-get dnf5 dnf yum zypper apk pacman emerge pkg lsb_release; do command -v $p >/dev/null && echo $p; done
s init; if [ -d /run/systemd/system ]; then echo systemd; elif [ -d /run/openrc ]; then echo openrc; elif [ -d /etc/init.d ]; then echo sysvinit; else echo service; fi
s selinux; cat /sys/fs/selinux/enforce
s selinux-config; cat /etc/selinux/config
s apparmor; [ -d /sys/kernel/security/apparmor ] && echo enabled
s fips; cat /proc/sys/crypto/fips_enabled
s user; getent passwd "$(id -u)"
s env; env | grep -v '^SSH_\|^XDG_SESSION_ID=\|^SUDO_COMMAND=\|^_='
"#,
    read: system,
    changes: false,
};

pub static NAMES: Group = Group {
    names: "hostname nodename fqdn domain",
    script: "s node; uname -n\ns fqdn; hostname -f\n",
    read: names,
    changes: true,
};

pub static PYTHON: Group = Group {
    names: "python python_version discovered_interpreter_python",
    script: "s python; python3 -c 'import sys; print(sys.executable, *sys.version_info)'\n",
    read: python,
    changes: true,
};

pub static LOCAL: Group = Group {
    names: "ansible_local",
    script: r#"for f in /etc/ansible/facts.d/*.fact; do [ -f "$f" ] || continue; s "local ${f##*/}"; if [ -x "$f" ]; then "$f"; else cat "$f"; fi; done
"#,
    read: local,
    changes: true,
};

/// By `ID` in `os-release`: Ansible's name for it, and its family.
#[rustfmt::skip]
const DISTRIBUTIONS: &[(&str, &str, &str)] = &[
    ("almalinux", "AlmaLinux", "RedHat"), ("alpine", "Alpine", "Alpine"), ("amzn", "Amazon", "RedHat"),
    ("arch", "Archlinux", "Archlinux"), ("centos", "CentOS", "RedHat"), ("debian", "Debian", "Debian"),
    ("devuan", "Devuan", "Debian"), ("fedora", "Fedora", "RedHat"), ("freebsd", "FreeBSD", "FreeBSD"),
    ("gentoo", "Gentoo", "Gentoo"), ("kali", "Kali", "Debian"), ("linuxmint", "Linux Mint", "Debian"),
    ("ol", "OracleLinux", "RedHat"), ("opensuse-leap", "openSUSE Leap", "Suse"),
    ("opensuse-tumbleweed", "openSUSE Tumbleweed", "Suse"), ("pop", "Pop!_OS", "Debian"),
    ("raspbian", "Debian", "Debian"), ("rhel", "RedHat", "RedHat"), ("rocky", "Rocky", "RedHat"),
    ("sles", "SLES", "Suse"), ("ubuntu", "Ubuntu", "Debian"),
];

fn system(found: &Sections) -> Facts {
    let uname = |index| found.get("uname").lines().nth(index).unwrap_or_default();
    let machine = uname(2);
    let is_old_intel = matches!(machine, "i386" | "i486" | "i586" | "i686");
    let has = |program: &str| found.get("programs").lines().any(|it| it == program);
    let manager =
        found.get("programs").lines().find(|it| *it != "lsb_release").map_or("unknown", |it| {
            match it {
                "apt-get" => "apt",
                "emerge" => "portage",
                "pkg" => "pkgng",
                other => other,
            }
        });
    let mut all = distribution(found, uname(0), uname(1), has("lsb_release"));
    let is_red_hat =
        all.iter().any(|(name, it)| name == "os_family" && it.as_str() == Some("RedHat"));
    let of_red_hat = ["dnf5", "dnf", "yum"].into_iter().find(|it| is_red_hat && has(it));
    let user = Vec::from_iter(found.get("user").split(':'));
    let text = |index: usize| user.get(index).map_or(Value::UNDEFINED, |it| Value::from(*it));
    let number = |index: usize| {
        user.get(index).and_then(|it| it.parse::<i64>().ok()).map_or(Value::UNDEFINED, Value::from)
    };
    all.extend(facts([
        ("system", uname(0).into()),
        ("kernel", uname(1).into()),
        ("kernel_version", uname(3).into()),
        ("machine", machine.into()),
        ("architecture", if is_old_intel { "i386" } else { machine }.into()),
        ("userspace_architecture", if is_old_intel { "i386" } else { machine }.into()),
        (
            "userspace_bits",
            if machine.contains("64") || machine == "s390x" { "64" } else { "32" }.into(),
        ),
        ("pkg_mgr", of_red_hat.unwrap_or(manager).into()),
        ("service_mgr", found.get("init").into()),
        ("machine_id", found.get("machine").into()),
        ("selinux", selinux(found)),
        ("selinux_python_present", true.into()),
        (
            "apparmor",
            map([(
                "status",
                if found.get("apparmor").is_empty() { "disabled" } else { "enabled" }.into(),
            )]),
        ),
        ("fips", (found.get("fips") == "1").into()),
        (
            "env",
            map(found
                .get("env")
                .lines()
                .filter_map(|line| line.split_once('='))
                .map(|(name, it)| (name, it.into()))),
        ),
        ("user_id", text(0)),
        ("user_gecos", text(4)),
        ("user_dir", text(5)),
        ("user_shell", text(6)),
    ]));
    all.extend(
        ["user_uid", "real_user_id", "effective_user_id"]
            .into_iter()
            .flat_map(|name| facts([(name, number(2))])),
    );
    all.extend(
        ["user_gid", "real_group_id", "effective_group_id"]
            .into_iter()
            .flat_map(|name| facts([(name, number(3))])),
    );
    all
}

fn distribution(found: &Sections, system: &str, kernel: &str, has_lsb: bool) -> Facts {
    let field = |key| found.field("release", key, '=');
    let known = |id: &str| DISTRIBUTIONS.iter().find(|it| it.0 == id);
    let own = field("ID").and_then(known);
    let like = own.or_else(|| field("ID_LIKE")?.split(' ').find_map(known));
    let plain = if system == "Darwin" { "MacOSX" } else { field("NAME").unwrap_or(system) };
    let (name, family) = (own.map_or(plain, |it| it.1), like.map_or(system, |it| it.2));
    let is_point_release =
        |it: &&str| name == "Debian" && it.starts_with(|c: char| c.is_ascii_digit());
    let version = Some(found.get("debian")).filter(is_point_release).or(field("VERSION_ID"));
    let version = version.unwrap_or(if field("ID").is_some() { "n/a" } else { kernel });
    let in_brackets = || field("VERSION")?.split_once('(')?.1.strip_suffix(')');
    let release =
        field("VERSION_CODENAME").filter(|it| !it.is_empty()).or_else(in_brackets).unwrap_or("NA");
    let part = |index| version.split('.').nth(index).map_or(Value::UNDEFINED, Value::from);
    let lsb = [
        ("id", name.into()),
        ("description", field("PRETTY_NAME").into()),
        ("release", field("VERSION_ID").into()),
        ("codename", release.into()),
        ("major_release", part(0)),
    ];
    facts([
        ("distribution", name.into()),
        ("distribution_file_variety", family.into()),
        ("distribution_version", version.into()),
        ("distribution_major_version", part(0)),
        ("distribution_minor_version", if name == "Debian" { part(1) } else { Value::UNDEFINED }),
        ("distribution_release", release.into()),
        ("os_family", family.into()),
        ("lsb", map(lsb.into_iter().filter(|_| has_lsb || name == "Ubuntu"))),
    ])
}

fn selinux(found: &Sections) -> Value {
    let setting = |key| Value::from(found.field("selinux-config", key, '=').unwrap_or("unknown"));
    match found.get("selinux") {
        "" => map([("status", "disabled".into())]),
        mode => map([
            ("status", "enabled".into()),
            ("mode", if mode == "1" { "enforcing" } else { "permissive" }.into()),
            ("config_mode", setting("SELINUX")),
            ("type", setting("SELINUXTYPE")),
        ]),
    }
}

fn names(found: &Sections) -> Facts {
    let node = found.get("node");
    let full = Some(found.get("fqdn")).filter(|it| !it.is_empty()).unwrap_or(node);
    facts([
        ("nodename", node.into()),
        ("hostname", node.split('.').next().into()),
        ("fqdn", full.into()),
        ("domain", full.split_once('.').map_or("", |it| it.1).into()),
    ])
}

/// Roles choose packages by it, and take it for granted. A host without one gets that which it would install.
fn python(found: &Sections) -> Facts {
    let printed = Some(found.get("python"))
        .filter(|it| !it.is_empty())
        .unwrap_or("/usr/bin/python3 3 11 0 final 0");
    let words = Vec::from_iter(printed.split(' '));
    let parts = Vec::from_iter(
        words[1..].iter().map(|it| it.parse::<i64>().map_or(Value::from(*it), Value::from)),
    );
    let version =
        map(["major", "minor", "micro", "releaselevel", "serial"].into_iter().zip(parts.clone()));
    facts([
        ("python_version", words[1..words.len().min(4)].join(".").into()),
        ("discovered_interpreter_python", words[0].into()),
        (
            "python",
            map([
                ("version", version),
                ("version_info", parts.into()),
                ("executable", words[0].into()),
                ("type", "cpython".into()),
            ]),
        ),
    ])
}

fn local(found: &Sections) -> Facts {
    let mut files = Vec::from_iter(found.0.iter().filter_map(|(name, text)| {
        Some((name.strip_prefix("local ")?.strip_suffix(".fact")?, text))
    }));
    files.sort();
    let read = |text: &str| serde_json::from_str::<Value>(text).unwrap_or_else(|_| ini(text));
    facts([("ansible_local", map(files.into_iter().map(|(name, text)| (name, read(text)))))])
}

fn ini(text: &str) -> Value {
    let mut sections = Vec::<(&str, Vec<(String, Value)>)>::new();
    for line in text.lines().map(str::trim).filter(|it| !it.starts_with(['#', ';'])) {
        if let Some(name) = line.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
            sections.push((name, Vec::new()));
        } else if let Some(((key, value), (_, keys))) =
            line.split_once(['=', ':']).zip(sections.last_mut())
        {
            keys.push((key.trim().to_lowercase(), value.trim().into()));
        }
    }
    map(sections.into_iter().map(|(name, keys)| (name, map(keys))))
}

/// When the run started, in UTC.
pub fn date_time() -> Value {
    #[rustfmt::skip]
    let formats = [
        ("date", "%F"), ("time", "%T"), ("year", "%Y"), ("month", "%m"), ("day", "%d"), ("hour", "%H"), ("minute", "%M"),
        ("second", "%S"), ("weekday", "%A"), ("weekday_number", "%w"), ("weeknumber", "%W"), ("epoch", "%s"),
        ("epoch_int", "%s"), ("iso8601", "%FT%TZ"), ("iso8601_micro", "%FT%T.%6fZ"), ("iso8601_basic", "%Y%m%dT%H%M%S%6f"),
        ("iso8601_basic_short", "%Y%m%dT%H%M%S"), ("tz", "UTC"), ("tz_dst", "UTC"), ("tz_offset", "+0000"),
    ];
    map(formats
        .map(|(name, format)| (name, template::start_time(format).unwrap_or_default().into())))
}
