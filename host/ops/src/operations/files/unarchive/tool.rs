//! Shell text for a host's tar or unzip, be it GNU's, Info-ZIP's or BusyBox's.

use plan_core::shell::{quote, quote_all};

use super::survey::{END_MARKER, FAILED, PLAIN};
use crate::HostPath;
use crate::model::FIND_SETID;

const IS_GNU_TAR: &str = "tar --no-unquote --version >/dev/null 2>&1";
/// BusyBox's has no `-v` alone.
const IS_INFO_ZIP: &str = "unzip -v >/dev/null 2>&1";
/// Has GNU tar take a member's name as it stands.
const LITERALLY: &str = "--anchored --no-wildcards --no-unquote";
/// Matches the start of a long listing's line for a member with setuid, setgid or sticky.
const SPECIAL: &str = r"^[-dh]\(..[sS]\|.....[sS]\|........[tT]\)";

/// The paths are quoted.
pub struct Tool {
    pub archive: String,
    pub dest: String,
    pub zip: bool,
    pub strip: u32,
}

impl Tool {
    /// Sets `$z` to tar's flag for the compression, which not every BusyBox finds out by itself.
    fn detect(&self) -> String {
        format!(
            "case $(od -An -N3 -tx1 {}) in ' 1f 8b'*) z=-z ;; ' 42 5a 68') z=-j ;; ' fd 37 7a') z=-J ;; *) z= ;; esac",
            self.archive
        )
    }

    /// What goes before the other scripts, so that tar reads on past an end marker.
    pub fn setup(is_concatenated: bool) -> &'static str {
        if is_concatenated { "export TAR_OPTIONS=-i; " } else { "" }
    }

    /// Reads the archive to its end, and prints what [`super::survey::Survey::parse`] takes.
    pub fn survey(&self) -> String {
        let (archive, detect) = (&self.archive, self.detect());
        if self.zip {
            // BusyBox checks the CRC only of what it inflates. That of a stored file is in gzip's trailer.
            return format!(
                r#"echo zip; unzip -qq -t {archive} >&2 || {{ [ $? = 1 ] && {IS_INFO_ZIP}; }} || echo {FAILED}
if {IS_INFO_ZIP}; then unzip -Z {archive} | grep -a '{SPECIAL}'
else unzip -v {archive} | while read -r size method _ _ _ _ crc name; do
  [ "$method" = Stored ] && [ "$size" != 0 ] || continue
  case $name in *[]?*[\\]*) continue ;; esac
  set -- $(unzip -p {archive} "$name" | gzip -1 | tail -c 8 | od -An -tx1)
  [ "$4$3$2$1" = "$crc" ] || [ "$8$7$6$5" = 00000000 ] || {{ echo "$name has a bad CRC" >&2; echo {FAILED}; }}
done; fi; echo '{END_MARKER}'"#
            );
        }
        // Both take an archive that is cut between two members for a whole one.
        format!(
            r#"{detect}
if {IS_GNU_TAR}; then echo gnu
  {{ tar $z -iRtvf {archive} --numeric-owner --quoting-style=escape || echo {FAILED}; }} |
  sed -e 's/^block [0-9]*: //' -e '/^\*\* End of File/d' -e '/{SPECIAL}/b' -e '/^\*\* /b' -e '/^{FAILED}$/b' -e 's/.*/{PLAIN}/' | uniq
else echo busybox
  {{ tar $z -tvf {archive} || echo {FAILED}; }} | grep -e '{SPECIAL}' -e '^{FAILED}$'
  case $z in -z) c=zcat ;; -j) c=bzcat ;; -J) c=xzcat ;; *) c=cat ;; esac
  [ "$({{ $c < {archive} || echo {FAILED}; }} | tail -c 512 | tr -d '\0' | wc -c)" != 0 ] || echo '{END_MARKER}'
fi"#
        )
    }

    /// The archive's owners are ids on some other machine, so they are not kept. Nor are the bits of
    /// the `setid` files, each given by its name in the archive and its path. GNU tar and Info-ZIP
    /// never set them; BusyBox does, and they are taken off however it ends.
    ///
    /// Folders that exist keep their modes, but with BusyBox only `dest` does. `keeps_links` spares a
    /// link to a folder, such as `/lib`. It is not the rule, since a user could plant one.
    pub fn unpack(&self, setid: &[(&[u8], HostPath)], keeps_links: bool) -> String {
        let (Tool { archive, dest, strip, .. }, detect) = (self, self.detect());
        if self.zip {
            let unzip = format!("unzip -oq {archive} -d {dest}");
            return format!(
                r#"if {IS_INFO_ZIP}; then {unzip}; else
old=$(echo; find {dest} -xdev {FIND_SETID} 2>/dev/null; echo .); {unzip}; s=$?
find {dest} -xdev {FIND_SETID} -exec sh -c 'case $1 in *"
$2
"*) ;; *) chmod ug-s "$2" ;; esac' sh "$old" {{}} \; 2>/dev/null; exit $s; fi"#
            );
        }
        let strip =
            if *strip == 0 { String::new() } else { format!(" --strip-components={strip}") };
        let links = if keeps_links { " --keep-directory-symlink" } else { "" };
        let detect = format!(
            r#"{detect}
if {IS_GNU_TAR}; then k='--no-overwrite-dir{links}'
else k= m=$(stat -c %a {dest}) || exit; keep() {{ chmod "0$m" {dest}; }}; trap keep EXIT; fi"#
        );
        let tar = format!("tar $z $k -xof {archive} -C {dest}{strip}");
        if setid.is_empty() {
            return format!("{detect}\n{tar}");
        }
        let names = quote_all(setid.iter().map(|(name, _)| name));
        let excludes = quote_all(setid.iter().map(|(name, _)| [b"--exclude=", *name].concat()));
        let paths = quote_all(setid.iter().map(|(_, path)| path));
        format!(
            r#"{detect}
if {IS_GNU_TAR}; then {tar} {LITERALLY} {excludes} && {tar} --no-same-permissions {LITERALLY} -- {names}
else {tar}; s=$?; for p in {paths}; do [ -L "$p" ] || chmod ug-s "$p" || s=1; done; exit $s; fi"#
        )
    }

    /// Prints the SHA-256 of a member.
    pub fn hash(&self, name: &[u8]) -> String {
        let (archive, name) = (&self.archive, quote(name));
        match self.zip {
            true => format!("unzip -p {archive} {name} | sha256sum"),
            false => format!("{}; tar $z -xOf {archive} -- {name} | sha256sum", self.detect()),
        }
    }

    /// Exits with 0 if `dest` has every member, and its files' bytes, end to end, are the archive's.
    /// A hard link has no bytes in a tar, so the inode of each file that has one counts only once.
    pub fn compare(&self) -> String {
        let Tool { archive, dest, zip, strip } = self;
        let (list, print, link) = match zip {
            true => (
                format!(
                    "unzip -l {archive} | sed -n 's/^ *[0-9][0-9]*  *[0-9][0-9-]* [0-9][0-9:]*   //p'"
                ),
                format!("unzip -p {archive}"),
                // Info-ZIP prints a link's target as its content. BusyBox, which has no `-v` alone, does not.
                r#"! unzip -v >/dev/null 2>&1 || printf %s "$(readlink "$p")""#,
            ),
            false => (
                format!(
                    "tar $z -tf {archive} --quoting-style=literal 2>/dev/null || tar $z -tf {archive}"
                ),
                format!("tar $z -xOf {archive}"),
                ":",
            ),
        };
        let detect = self.detect();
        let once = match zip {
            true => ":",
            false => {
                r#"i=$(stat -c '%h %i' "$p")
case $i in '1 '*) ;; *) case $seen in *"<$i>"*) continue ;; esac; seen="$seen<$i>" ;; esac"#
            }
        };
        format!(
            r#"{detect}
names=$({list}) && [ -n "$names" ] && cd {dest} || exit 2
have=$(printf '%s\n' "$names" | {{ seen=; while IFS= read -r p; do
n={strip}; while [ $n -gt 0 ]; do case $p in */*) p=${{p#*/}} ;; *) p= ;; esac; n=$((n - 1)); done; p=./$p
if [ -L "$p" ]; then {link}
elif [ -f "$p" ]; then {once}; cat "$p"
elif [ ! -e "$p" ]; then echo missing; fi
done; }} | sha256sum)
[ "$have" = "$({print} | sha256sum)" ]"#
        )
    }
}
