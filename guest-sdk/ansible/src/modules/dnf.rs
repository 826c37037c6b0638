//! dnf and yum, with their repositories and keys.

use super::attributes::with_attributes;
use super::package::state;
use super::{Arguments, Module, Step, Work};
use crate::stop::Result;

pub const DNF: Module = Module {
    names: "dnf dnf5 yum",
    arguments: "name|pkg state enablerepo disablerepo exclude enable_plugin disable_plugin disable_excludes conf_file releasever disable_gpg_check \
        skip_broken allowerasing security bugfix cacheonly nobest best install_weak_deps update_cache|expire-cache allow_downgrade autoremove \
        update_only installroot download_only validate_certs sslverify lock_timeout use_backend install_repoquery",
    translate: dnf,
};

pub const RPM_KEY: Module =
    Module { names: "rpm_key", arguments: "key state validate_certs", translate: rpm_key };

pub const YUM_REPOSITORY: Module = Module {
    names: "yum_repository",
    arguments: with_attributes!(
        "name state file reposdir description async bandwidth baseurl cost countme deltarpm_metadata_percentage deltarpm_percentage \
        enabled enablegroups exclude|excludepkgs failovermethod gpgcakey gpgcheck gpgkey http_caching include includepkgs ip_resolve keepalive keepcache \
        metadata_expire metadata_expire_filter metalink mirrorlist mirrorlist_expire module_hotfixes password priority protect proxy proxy_password \
        proxy_username repo_gpgcheck retries s3_enabled skip_if_unavailable ssl_check_cert_permissions sslcacert|ca_cert sslclientcert|client_cert \
        sslclientkey|client_key sslverify|validate_certs throttle timeout ui_repoid_vars username"
    ),
    translate: yum_repository,
};

const LISTS: [(&str, &str); 7] = [
    ("disablerepo", "--disablerepo"),
    ("enablerepo", "--enablerepo"),
    ("exclude", "--exclude"),
    ("enable_plugin", "--enableplugin"),
    ("disable_plugin", "--disableplugin"),
    ("disable_excludes", "--disableexcludes"),
    ("releasever", "--releasever"),
];

const SWITCHES: [(&str, &str); 7] = [
    ("disable_gpg_check", "--nogpgcheck"),
    ("skip_broken", "--setopt=strict=0"),
    ("allowerasing", "--allowerasing"),
    ("security", "--security"),
    ("bugfix", "--bugfix"),
    ("cacheonly", "--cacheonly"),
    ("best", "--best"),
];

fn dnf(args: &Arguments) -> Result<Work> {
    args.only_as(
        "update_only=false installroot=/ download_only=false validate_certs=true sslverify=true",
    )?;
    let state = state(args)?;
    let (files, names): (Vec<String>, Vec<String>) =
        args.names("name")?.into_iter().partition(|it| it.ends_with(".rpm"));
    let mut words =
        Vec::from_iter(args.filled("conf_file")?.map(|file| format!("--config={file}")));
    for (name, option) in LISTS {
        words.extend(args.names(name)?.iter().map(|item| format!("{option}={item}")));
    }
    for (name, option) in SWITCHES {
        words.extend(args.is(name, false)?.then(|| option.to_owned()));
    }
    let mut steps =
        Vec::from_iter(args.is("update_cache", false)?.then(|| Step::new("dnf.update").routine()));
    steps.extend(
        files
            .into_iter()
            .map(|file| Step::new("dnf.rpm").with("src", file).with("present", state != "absent")),
    );
    let autoremove = args.is("autoremove", false)?;
    if names == ["*"] && state == "latest" {
        if let Some(word) = words.first() {
            return Err(args.unsupported(&format!("`*` and `{word}`")));
        }
        steps.push(Step::new("dnf.upgrade"));
    } else if !names.is_empty() {
        words
            .extend((state == "absent").then(|| {
                format!("--setopt=clean_requirements_on_remove={}", u8::from(autoremove))
            }));
        let step = Step::new("dnf.packages")
            .with("packages", names)
            .with("present", state != "absent")
            .with("latest", state == "latest");
        let step =
            step.with("nobest", state != "latest" && args.is("nobest", !args.is("best", true)?)?);
        steps.push(
            step.with("no_recommends", !args.is("install_weak_deps", true)?)
                .with("extra_args", words),
        );
    } else if autoremove {
        return Err(args.unsupported("`autoremove` and no `name`"));
    }
    Ok(Work::of(steps))
}

fn rpm_key(args: &Arguments) -> Result<Work> {
    args.only_as("state=present validate_certs=true")?;
    Ok(Step::new("dnf.key").with("src", args.required("key")?).into())
}

fn yum_repository(args: &Arguments) -> Result<Work> {
    const FLAGS: &str = "async countme enabled enablegroups gpgcheck keepalive module_hotfixes protect repo_gpgcheck s3_enabled \
        skip_if_unavailable ssl_check_cert_permissions sslverify";
    let (name, present) = (args.required("name")?, args.is_present()?);
    let folder = args.filled("reposdir")?.unwrap_or("/etc/yum.repos.d".into());
    let path = format!("{folder}/{}.repo", args.filled("file")?.unwrap_or(name.clone()));
    let keys = YUM_REPOSITORY
        .arguments
        .split_whitespace()
        .skip(4)
        .take_while(|it| *it != "owner")
        .filter_map(|it| it.split('|').next());
    let mut lines = Vec::new();
    for key in keys.filter(|key| args.has(key)) {
        let value = match key {
            "baseurl" | "gpgkey" => args.list(key)?.join("\n\t"),
            "exclude" | "includepkgs" => args.list(key)?.join(" "),
            _ if FLAGS.split_whitespace().any(|flag| flag == key) => {
                u8::from(args.is(key, false)?).to_string()
            }
            _ => args.content(key)?.unwrap_or_default(),
        };
        lines.push(format!("{} = {value}", if key == "description" { "name" } else { key }));
    }
    lines.sort();
    lines.push(String::new());
    let step = Step::new("files.ini_lines")
        .with("path", path)
        .with("section", &*name)
        .with("values", lines)
        .with("present", present);
    Ok(Work::from(step.attributed(args)?)
        .returning("repo", name)
        .returning("state", if present { "present" } else { "absent" }))
}
