//! A mount, live and in fstab.

mod live;
mod options;
mod wanted;

use plan_sdk::resource::{Change, Check, Command, File, Refusal, Stat};
use plan_sdk::{Function, Value};

use self::live::Live;
use self::wanted::Wanted;
use crate::arguments::absolute;
use crate::fstab::{Entry, Fstab};

/// If the new mount fails, the old entry is mounted again.
const EXCHANGE: &str = r#"path=$1; shift
umount -- "$path" || exit
mount "$@" || { mount --target "$path" 2>/dev/null; exit 1; }"#;

const HAS_CONTENT: &str =
    r#"if [ -d "$1" ]; then ls -A -- "$1" | head -n 1 | grep -q ''; else [ -s "$1" ]; fi"#;

pub fn describe() -> Function {
    Function::resource("mount", plan)
        .doc(
            "Mounts a filesystem, now and at every boot.\n\n\
             The entry in `/etc/fstab` is written only once the mount has worked. A missing mount \
             point is made. If it holds anything, the plan says that the mount covers it.",
        )
        .required("path", "path", "The mount point.")
        .optional("source", "text", (), "Such as `UUID=…`, `nas:/export`, or the path to bind. A tmpfs needs none.")
        .optional("fstype", "text", (), "Such as `ext4` or `tmpfs`. Without it, `mount` finds out.")
        .optional("options", "list of text", (), "Such as `noatime`, `size=1G` or `bind`.")
        .optional("mounted", "boolean", (), "Whether it is mounted now. By default it is, but with `noauto` or `x-systemd.automount` that is left alone.")
        .optional("persist", "boolean", true, "Whether it has an entry in `/etc/fstab`.")
        .optional("nofail", "boolean", true, "Add `nofail` to the entry, so that the boot neither waits for it nor fails with it. `/` and `/usr` never get it.")
        .optional("fsck_order", "integer", (), "The entry's last field. A new entry has 0, and is not checked at boot.")
        .optional("present", "boolean", true, "With `false`, unmount it and remove its entry. The mount point stays.")
        .optional("dump", "integer", (), "The entry's fifth field. A new entry has 0.")
        .optional("only", "one of live, fstab", (), "Change only the live mount, or only the entry, which is then not tried.")
}

fn plan(check: &mut Check, args: &Value) -> Result<(), Refusal> {
    let path = absolute("path", &args["path"].to::<String>())?;
    let wanted =
        args["present"].to::<bool>().then(|| Wanted::new(path.clone(), args)).transpose()?;
    let only: Option<String> = args["only"].to();
    let mounted = wanted.as_ref().map_or(Some(false), |it| it.mounted);
    let mounted = mounted.filter(|_| only.as_deref() != Some("fstab"));
    if path == "/" && mounted == Some(false) {
        return Err("`/` cannot be unmounted".into());
    }
    Fstab::ask_ahead(check);
    check.probe_ahead(live::listing());
    if let Some(wanted) = wanted.as_ref().filter(|_| mounted == Some(true)) {
        check.probe_ahead(wanted.look());
    }
    let expected = Live::expected(check, &path);
    let point = if expected.is_some() { None } else { check.stat(&path) };
    let lacks_point = expected.is_none() && point.is_none();
    let resolved = point.map_or(path.clone(), |it| it.path);
    // The kernel also lists a mount whose folder a later one has covered.
    let live = expected.map_or_else(|| Live::at(check, &resolved), Ok)?.filter(|_| !lacks_point);

    let fstab = Fstab::read(check);
    let is_its_entry = |it: &Entry| {
        it.fstype != "swap" && absolute("", &it.target).is_ok_and(|it| it == path || it == resolved)
    };
    let former = fstab.find(is_its_entry);
    match (&wanted, mounted, &live) {
        (Some(wanted), Some(true), Some(live)) => adjust(check, wanted, live, former.as_ref())?,
        (Some(wanted), Some(true), None) => mount(check, wanted, lacks_point)?,
        (_, Some(false), Some(live)) => {
            explain_unmount(check, live);
            check.run(Command::new(["umount", "--", &path]).contained().touches([&path]));
            Live::expect(check, &path, None);
        }
        (Some(wanted), _, None) if lacks_point && wanted.persist && only.is_none() => {
            let source = bound_source(check, wanted)?;
            make_point(check, &path, source);
        }
        _ => {}
    }
    if only.as_deref() == Some("live") {
        return Ok(());
    }
    let entry = wanted.filter(|it| it.persist).map(|it| it.entry(former.as_ref()));
    fstab.set(check, is_its_entry, entry.as_ref());
    Ok(())
}

fn mount(check: &mut Check, wanted: &Wanted, lacks_point: bool) -> Result<(), Refusal> {
    let (path, source) = (&wanted.path, bound_source(check, wanted)?);
    let mut change = Change::new("mount").names([&wanted.source]);
    if lacks_point {
        make_point(check, path, source);
    } else if check.probe(Command::new(["sh", "-c", HAS_CONTENT, "sh", path])).status == 0 {
        change = Change::new("mount").names([format!("{} over what {path} holds", wanted.source)]);
        check.warn(&format!(
            "{path} is not empty: what it holds is out of reach while this is mounted"
        ));
    } else {
        // An earlier step may yet put something there.
        check.wait_for_path(&format!("{path}/"));
    }
    check.change(change);
    check.run(Command::new(["mount"]).args(wanted.mount_arguments()).contained().touches([path]));
    expect(check, wanted, &wanted.options);
    Ok(())
}

/// Something is mounted there already.
fn adjust(
    check: &mut Check,
    wanted: &Wanted,
    live: &Live,
    former: Option<&Entry>,
) -> Result<(), Refusal> {
    let seen = check.probe(wanted.look()).succeeded()?;
    let sees = |word: &str| seen.lines().any(|it| it == word);
    if !wanted.is(live, sees("same")) {
        if sees("unsure") {
            let doubt = format!("{} is mounted there, which may be {}", live.source, wanted.source);
            return Err(Refusal::new(doubt).hint("install `findmnt`, which can tell"));
        }
        return exchange(check, wanted, live);
    }
    let given = options::immediate(&wanted.options);
    let former = former.map(|it| options::immediate(&it.options));
    // A filesystem that went read-only after an error is drift too.
    let usual = (!sees("read-only") && !is_always_read_only(live)).then(|| "rw".to_owned());
    let implied: Vec<String> = usual.into_iter().chain(given.clone()).collect();
    let lacking = options::lacking(&implied, former.as_deref().unwrap_or_default(), &live.options);
    let unseen = options::newly_unseen(&given, former.as_deref().unwrap_or(&given));
    if lacking.is_empty() && unseen.is_empty() {
        return Ok(());
    }
    if !unseen.is_empty() {
        let unseen = unseen.join(", ");
        check.warn(&format!("a filesystem may take {unseen} only when it is next mounted"));
    }
    let all = options::for_remount(&given, &lacking, &live.options);
    let names = lacking.iter().chain(&unseen);
    check.change(
        Change::new("update").what("live mount").to(Vec::from_iter(names.cloned()).join(",")),
    );
    let remount = ["mount", "-o", &format!("remount,{}", all.join(",")), "--"];
    check.run(Command::new(remount).args([&wanted.source, &wanted.path]).contained());
    expect(check, wanted, &all);
    Ok(())
}

fn exchange(check: &mut Check, wanted: &Wanted, live: &Live) -> Result<(), Refusal> {
    let path = &wanted.path;
    if path == "/" {
        return Err(format!("`/` is {}, and cannot be exchanged", live.source).into());
    }
    bound_source(check, wanted)?;
    explain_unmount(check, live);
    check.change(Change::new("mount").names([format!("{} in its place", wanted.source)]));
    let command = Command::new(["sh", "-c", EXCHANGE, "sh", path]).args(wanted.mount_arguments());
    check.run(command.contained().touches([path]));
    expect(check, wanted, &wanted.options);
    Ok(())
}

fn is_always_read_only(live: &Live) -> bool {
    ["iso9660", "squashfs", "erofs", "cramfs", "udf"].contains(&&*live.fstype)
}

fn explain_unmount(check: &mut Check, live: &Live) {
    if let Some(part) = &live.part {
        return check.change(Change::new("unmount").names([format!("{part} of {}", live.source)]));
    }
    check.change(Change::new("unmount").names([&live.source]));
    if ["tmpfs", "ramfs"].contains(&&*live.fstype) {
        check.change(Change::new("remove").what("files in memory that no other mount shows"));
    }
}

fn bound_source(check: &mut Check, wanted: &Wanted) -> Result<Option<Stat>, Refusal> {
    if !wanted.is_bind() {
        return Ok(None);
    }
    let missing = || format!("there is no {} to bind", wanted.source).into();
    check.stat(&wanted.source).map(Some).ok_or_else(missing)
}

fn make_point(check: &mut Check, path: &str, bound: Option<Stat>) {
    let is_file = bound.is_some_and(|it| it.kind != "directory");
    check.write(if is_file { File::new(path, "") } else { File::directory(path) });
}

fn expect(check: &mut Check, wanted: &Wanted, options: &[String]) {
    let (source, fstype) = (wanted.source.clone(), wanted.fstype.clone());
    let options = options::as_shown(options);
    let live = Live { source, part: None, fstype, options, is_pending: true };
    Live::expect(check, &wanted.path, Some(live));
}
