//! The safe write: a private draft beside the target, flushed to disk, its owner and mode, the user's
//! `validate` command, a last check for drift, and a rename.

use plan_core::{Digest, shell};

use super::actions::{backup_name, label_or};
use super::attributes::{chmod, try_chmod};
use super::confine::{self, CLEAR_AWAY, ENTER_OWN, HOLD, WITHDRAW};
use super::in_place::{FIND_DRAFT, FIND_ROOM};
use super::paths::sha256;
use super::supervised;
use crate::action::{Expect, Ownership, Write};
use crate::backend::command::{Command, DRIFTED, MISMATCHED, Payload, REJECTED};
use crate::backend::interface::Inline;
use crate::backend::room;
use crate::filesystem::{Body, Node};
use crate::schema::Mode;

/// Makes the file `$1`, opens it as descriptor `$2`, and names it in `$made`. Its owner and mode are
/// set through the descriptor where /proc allows it, so that swapping it for a link gains nothing.
const CREATE: &str = r#"create() { [ -n "$inside" ] || umask 077; set -C; eval "exec $2> \"\$1\""; made=$__plan_self/fd/$2; [ -z "$inside" ] && [ -e $made ] || made=$1; [ -f "$made" ]; }
"#;

/// The user's commands start where the step does.
const GO_BACK: &str = r#"cd "$start" 2>/dev/null || cd /"#;

impl Write {
    /// Up to this size, content travels inside the script and saves a round trip.
    pub const INLINE: u64 = 16 << 10;

    pub(super) fn commands(&self, unique: &str, small: Inline<'_>) -> Vec<Command> {
        let begin = |find_folder: &str| {
            format!(
                "{HOLD}{CREATE}{ENTER_OWN}{WITHDRAW}start=$PWD; t={} k={}\n{}{}{}",
                shell::quote(format!("./.plan-{unique}.tmp")),
                shell::quote(format!("./.plan-{unique}-old.tmp")),
                confine::beside(&self.path),
                if self.in_place && !self.backup { find_folder } else { "" },
                room::at_exit(".", &format!(r#"rm -f "$t" "$k" ${{inside:+".$t"}}; {CLEAR_AWAY}"#)),
            )
        };
        let (fill, payload) = self.fill(small);
        let stage = format!(
            "{}{}create \"$t\" 7; f=$made\n{fill}tool_flush \"$f\"\n{}exec 7>&-\n",
            begin(FIND_ROOM),
            self.withdraw(),
            self.attributes()
        );
        let command = |script: String| Command::on_path("write", &self.path, script);
        let mut first = match &self.validate {
            None => command(stage + &self.commit()),
            Some(_) => command(stage + "trap - EXIT"),
        };
        first.payload = payload;
        if matches!(self.body, Body::Download { .. }) {
            first = first.supervised(&self.options);
        }
        let Some(validate) = &self.validate else { return vec![first] };
        // The path reaches the command as a variable, so it stays text inside any quotes.
        let check = supervised(&self.options, &with_path(validate), None);
        let second = command(format!(
            "{}( export PLAN_NEW_FILE=\"${{PWD%/}}${{t#.}}\"; {GO_BACK}; {check}\n) || exit {REJECTED}\n( enter \"$PWD\" ) || exit\n{}",
            begin(FIND_DRAFT),
            self.commit()
        ));
        vec![first, second.supervised(&self.options).validating(validate)]
    }

    /// A cut connection gives a short file and a zero status, so what is streamed is then hashed.
    fn fill(&self, small: Inline<'_>) -> (String, Option<Payload>) {
        let inline = |bytes: &[u8]| (format!("{} >&7\n", shell::print(bytes)), None);
        let verify = |tool: &str, hex: &str| {
            let sum = match tool.trim_end_matches("sum") {
                "sha256" => sha256("< \"$f\""),
                algorithm => format!("tool_sum {algorithm} < \"$f\""),
            };
            format!(
                "s=$({sum}); s=${{s%% *}}; [ \"$s\" = '{hex}' ] || {{ echo \"its {tool} is $s, not {hex}\" >&2; exit {MISMATCHED}; }}\n"
            )
        };
        let streamed = |digest: &Digest, payload| {
            (format!("cat >&7\n{}", verify("sha256sum", &digest.to_string())), Some(payload))
        };
        match &self.body {
            Body::Bytes(bytes, _) if bytes.len() as u64 <= Write::INLINE => inline(&bytes.read()),
            Body::Bytes(bytes, digest) => streamed(digest, Payload::Bytes(bytes.clone())),
            Body::Blob(digest) => small(*digest)
                .map_or_else(|| streamed(digest, Payload::Blob(*digest)), |bytes| inline(&bytes)),
            Body::Download { command, checksum } => {
                let verify = checksum.as_ref().map(|checksum| verify(checksum.tool, &checksum.hex));
                let (fetch, verify) =
                    (supervised(&self.options, command, None), verify.unwrap_or_default());
                (format!("( {GO_BACK}; {fetch}\n) >&7 || exit\n{verify}"), None)
            }
            Body::Member(member) => (format!("cat {} >&7\n", member.staged()), None),
            Body::OnHost { .. } => {
                (format!("hold 3 {}; cat \"$held\" >&7\n", self.path.quoted()), None)
            }
        }
    }

    /// Has a draft made in a private folder, where it would be open for a moment beside the file: by
    /// a default ACL, or by the wider mode that comes with the old file's ACL.
    fn withdraw(&self) -> &'static str {
        match &self.expect {
            _ if self.is_under_acl => "withdraw\n",
            Expect::File { node, .. } if node.mode.0 & !self.mode.0 != 0 => "withdraw\n",
            Expect::File { .. } => "tool_carries_safely || withdraw\n",
            _ => "",
        }
    }

    fn attributes(&self) -> String {
        const DRAFT: &str = "\"$f\"";
        const COME_OUT: &str = "[ -z \"$inside\" ] || come_out \"$t\"\n";
        let (name, chown) = (confine::name(&self.path), self.ownership.chown("", DRAFT));
        match &self.expect {
            // Only `validate` sees such a draft. Away from the file's own folder it stays private.
            Expect::File { node, .. } if self.in_place => format!(
                "if [ \"${{inside:+$outside}}\" = {0} ] || [ \"$PWD\" = {0} ]; then\n{1}{2}{3}else {4}fi\n{COME_OUT}",
                self.path.parent().quoted(),
                Ownership::of(node).try_chown(DRAFT),
                self.ownership.try_chown(DRAFT),
                chmod(Mode(self.mode.0 & 0o777), DRAFT),
                chmod(Mode(0o600), DRAFT),
            ),
            Expect::File { .. } => format!(
                "{chown}p=${{inside:+.}}{name}\n{}tool_keep_label \"$p\" {DRAFT}\n{}{COME_OUT}",
                self.carry("-P ", "\"$p\"", DRAFT),
                self.settle_mode(),
            ),
            _ if self.keeps_own_mode => chown + COME_OUT,
            _ if self.is_mode_asked => chown + &self.settle_mode() + COME_OUT,
            _ => chown + &try_chmod(self.mode, DRAFT) + COME_OUT,
        }
    }

    /// Some filesystems, such as CIFS, refuse even a `chmod` that would change nothing.
    fn settle_mode(&self) -> String {
        format!(
            "{} || [ \"$(stat -L \"$__plan_as_mode\" \"$f\")\" = {:x} ] || exit\n",
            chmod(self.mode, "\"$f\"").trim_end(),
            0o100_000 | self.mode.0
        )
    }

    /// Gives a new file what the old one has beside its content. Where the old file has become a
    /// link, a `cp` older than 8.32 may put a link in the new one's place.
    fn carry(&self, flags: &str, old: &str, new: &str) -> String {
        let acl =
            if self.is_under_acl { format!("tool_carry_acl {old} {new}\n") } else { String::new() };
        format!(
            "tool_carry {flags}{old} {new}\n[ -z \"$inside\" ] || [ ! -L {new} ] || exit {DRIFTED}\n{acl}"
        )
    }

    fn commit(&self) -> String {
        let name = confine::name(&self.path);
        let label = match self.expect {
            Expect::Absent => label_or("rm -f", &name),
            _ => String::new(),
        };
        let rename =
            format!("trap '' HUP INT PIPE TERM\ntool_rename \"$t\" {name}\ntrap - EXIT\n{label}");
        let before = match &self.expect {
            Expect::File { node, .. } if self.is_exposed || self.backup || self.in_place => node,
            expect => return expect.check(&name) + &rename,
        };
        // What is checked, and perhaps copied, must be this very file, and no link in its place.
        let check = format!(
            "hold 3 {}; old=$held\n{}",
            self.path.quoted(),
            self.expect.check_held("\"$old\"")
        );
        check
            + &match (self.in_place, self.backup) {
                (true, _) => self.overwrite(before),
                (false, true) => self.copy_aside(before) + &self.keep_backup() + &rename,
                (false, false) => rename,
            }
    }

    /// Copies `$old` to `$k`, and names it in `$copy`. It gets a backup's name only once it is whole.
    pub(super) fn copy_aside(&self, before: &Node) -> String {
        const COPY: &str = "\"$copy\"";
        let copy = format!(
            "{}create \"$k\" 8; copy=$made; cat <&3 >&8 && tool_flush {COPY} || {{ echo 'cannot keep a copy of the old content' >&2; exit 1; }}\n",
            self.withdraw()
        );
        let come_out = "[ -z \"$inside\" ] || { come_out \"$k\"; [ ! -e $__plan_self/fd/8 ] || copy=$__plan_self/fd/8; }\n";
        if !self.backup {
            return copy + &chmod(Mode(0o600), COPY) + come_out;
        }
        // A file that is made private leaves no open copy of what it held.
        let closed = if self.mode.0 & 0o004 == 0 { self.mode.0 | 0o700 } else { 0o7777 };
        let mode = Mode(before.mode.0 & closed);
        let owner = Ownership::of(before).word().unwrap_or_default();
        format!(
            "{copy}if chown {owner} {COPY} 2>/dev/null; then
{}{}else {}fi
tool_keep_label {} {COPY}
touch -r \"$old\" {COPY}\n{come_out}",
            self.carry("", "\"$old\"", COPY),
            chmod(mode, COPY),
            chmod(Mode(mode.0 & 0o777), COPY),
            self.path.quoted(),
        )
    }

    pub(super) fn keep_backup(&self) -> String {
        backup_name(&confine::name(&self.path)) + "tool_rename \"$k\" \"$b\"\n"
    }
}

/// Replaces `%s`, which may stand bare or inside quotes of either kind.
fn with_path(validate: &str) -> String {
    let (mut command, mut open, mut escaped) = (String::new(), None, false);
    let mut rest = validate.chars().peekable();
    while let Some(c) = rest.next() {
        if c == '%' && rest.next_if_eq(&'s').is_some() {
            let quote = open.map(String::from).unwrap_or_default();
            command += &format!("{quote}\"$PLAN_NEW_FILE\"{quote}");
            continue;
        }
        if !escaped && matches!(c, '"' | '\'') && open.is_none_or(|open| open == c) {
            open = open.xor(Some(c));
        }
        escaped = !escaped && c == '\\' && open != Some('\'');
        command.push(c);
    }
    command
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_path_is_one_word_inside_any_quotes() {
        assert_eq!(
            super::with_path(r#"a %s "b'%s" '%s'"#),
            r#"a "$PLAN_NEW_FILE" "b'""$PLAN_NEW_FILE""" ''"$PLAN_NEW_FILE"''"#
        );
    }
}
