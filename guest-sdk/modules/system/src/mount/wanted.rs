//! The arguments of a mount, checked.

use plan_sdk::Value;
use plan_sdk::resource::{Command, Refusal};

use super::live::Live;
use super::options::{has, immediate};
use crate::arguments::{absolute, check_line, check_name};
use crate::fstab::{Entry, split_options};

/// Their source is only a label.
const WITHOUT_DEVICE: [&str; 7] =
    ["tmpfs", "ramfs", "proc", "sysfs", "devpts", "devtmpfs", "hugetlbfs"];

pub struct Wanted {
    pub path: String,
    pub source: String,
    pub fstype: String,
    pub options: Vec<String>,
    /// `None` leaves the live mount alone.
    pub mounted: Option<bool>,
    pub persist: bool,
    nofail: bool,
    fsck_order: Option<i64>,
    dump: Option<i64>,
}

impl Wanted {
    pub fn new(path: String, args: &Value) -> Result<Wanted, Refusal> {
        let given: Option<Vec<String>> = args["options"].to();
        let options = split_options(&given.unwrap_or_default().join(","));
        let is_bind = has(&options, &["bind", "rbind"]);
        let fstype: Option<String> = args["fstype"].to();
        let fstype = fstype.unwrap_or(if is_bind { "none" } else { "auto" }.to_owned());
        let source = match args["source"].to::<Option<String>>().filter(|it| !it.is_empty()) {
            Some(source) if is_bind => absolute("source", &source)?,
            Some(source) => source,
            None if WITHOUT_DEVICE.contains(&&*fstype) => fstype.clone(),
            None => return Err("a mount needs a `source`".into()),
        };
        let is_on_demand = has(&options, &["noauto", "x-systemd.automount"]);
        let wanted = Wanted {
            mounted: args["mounted"].to::<Option<bool>>().or((!is_on_demand).then_some(true)),
            persist: args["persist"].to(),
            nofail: args["nofail"].to::<bool>() && !["/", "/usr"].contains(&&*path),
            fsck_order: args["fsck_order"].to(),
            dump: args["dump"].to(),
            path,
            source,
            fstype,
            options,
        };
        wanted.validate().map(|()| wanted)
    }

    fn validate(&self) -> Result<(), Refusal> {
        check_name("a type of filesystem", &self.fstype, "._-")?;
        self.options.iter().try_for_each(|it| check_line("options", it))?;
        let is_password = |it: &String| {
            ["password=", "password2=", "pass=", "secret="].iter().any(|key| it.starts_with(key))
        };
        if self.fstype == "swap" {
            return Err(Refusal::new("swap is not mounted").hint("use `system.swap`"));
        }
        if self.options.iter().any(is_password) {
            return Err(Refusal::new("every user could read a password in `options`")
                .hint("put it in a file, and name that with `credentials=` or `secretfile=`"));
        }
        if has(&self.options, &["remount", "move"]) {
            return Err("`remount` and `move` are actions, and cannot be in `options`".into());
        }
        if self.fsck_order.is_some_and(|it| !(0..=9).contains(&it)) {
            return Err("`fsck_order` must be from 0 to 9".into());
        }
        let is_optional = self.nofail || has(&self.options, &["nofail", "noauto"]);
        if self.persist && self.mounted != Some(true) && !is_optional {
            return Err(Refusal::new("the boot would depend on an entry that was never tried")
                .hint("set `mounted`, or leave `nofail` on"));
        }
        Ok(())
    }

    pub fn is_bind(&self) -> bool {
        has(&self.options, &["bind", "rbind"])
    }

    pub fn look(&self) -> Command {
        let kind = if self.is_bind() { "bind" } else { "device" };
        Command::new(["sh", "-c", include_str!("look.sh"), "sh", &self.path, &self.source, kind])
    }

    /// `is_same_source` is the host's word, which knows of labels, links and loop devices.
    pub fn is(&self, live: &Live, is_same_source: bool) -> bool {
        let subvolume = |options: &[String]| {
            let name = options.iter().rev().find_map(|it| it.strip_prefix("subvol="));
            name.map(|it| it.trim_matches('/').to_owned())
        };
        let is_spelled_alike =
            live.source.trim_end_matches('/') == self.source.trim_end_matches('/');
        if WITHOUT_DEVICE.contains(&&*self.fstype) {
            return live.fstype == self.fstype;
        }
        // Some FUSE programs show their own name as the source.
        let is_unnamed = live.fstype.strip_prefix("fuse.") == Some(&live.source);
        (is_spelled_alike
            || is_unnamed && self.fstype.starts_with("fuse")
            || is_same_source && !live.is_pending)
            && subvolume(&self.options).is_none_or(|it| Some(it) == subvolume(&live.options))
    }

    pub fn mount_arguments(&self) -> Vec<String> {
        let options = [vec!["defaults".to_owned()], immediate(&self.options)].concat().join(",");
        ["-t", &self.fstype, "-o", &options, "--", &self.source, &self.path]
            .map(String::from)
            .into()
    }

    pub fn entry(&self, former: Option<&Entry>) -> Entry {
        let mut options = self.options.clone();
        if options.is_empty() {
            options.push("defaults".into());
        }
        if self.nofail && !has(&options, &["nofail"]) {
            options.push("nofail".into());
        }
        let pass = self.fsck_order.map(|it| it.to_string()).or(former.map(|it| it.pass.clone()));
        Entry {
            source: self.source.clone(),
            target: former.map_or(&self.path, |it| &it.target).clone(),
            fstype: self.fstype.clone(),
            options,
            dump: self
                .dump
                .map_or_else(|| former.map_or("0", |it| &it.dump).to_owned(), |it| it.to_string()),
            pass: pass.unwrap_or("0".into()),
        }
    }
}
