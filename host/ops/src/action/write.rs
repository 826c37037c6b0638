//! The safe write: a private temporary file beside the target, its owner and mode, the user's
//! `validate` command, a last check for drift, and a rename.

use plan_core::{Digest, shell};

use super::command::{MISMATCHED, REJECTED};
use super::{Command, Expect, Ownership, Payload, backup_name, chmod, temporary};
use crate::model::Body;
use crate::probe::sha256;
use crate::schema::Mode;
use crate::{HostPath, RunOptions};

#[derive(Clone, Debug)]
pub struct Write {
    pub path: HostPath,
    pub body: Body,
    pub ownership: Ownership,
    pub mode: Mode,
    pub expect: Expect,
    pub validate: Option<String>,
    pub backup: bool,
    pub options: RunOptions,
}

/// Owner and mode are set through the descriptor where /proc allows it, so that whoever owns the
/// folder gains nothing by swapping the temporary file for a link.
const OPEN: &str = r#"umask 077; set -C; exec 7> "$t"
f=/proc/self/fd/7; [ -e $f ] || f=$t; [ -f "$f" ]
"#;

impl Write {
    /// Up to this size, content travels inside the script and saves a round trip.
    pub const INLINE: u64 = 16 << 10;

    pub(super) fn commands(
        &self,
        unique: &str,
        small: &dyn Fn(Digest) -> Option<Vec<u8>>,
    ) -> Vec<Command> {
        let begin = temporary(&self.path, unique);
        let (fill, payload) = self.fill(small);
        let stage = format!("{begin}{OPEN}{fill}{}exec 7>&-\n", self.attributes());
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
        let check = self.options.script(&with_path(validate), None);
        let second = command(format!(
            "{begin}( export PLAN_NEW_FILE=\"$t\"; {check}\n) || exit {REJECTED}\n{}",
            self.commit()
        ));
        vec![first, second.supervised(&self.options).validating(validate)]
    }

    /// A cut connection gives a short file and a zero status, so what is streamed is then hashed.
    fn fill(&self, small: &dyn Fn(Digest) -> Option<Vec<u8>>) -> (String, Option<Payload>) {
        let inline = |bytes: &[u8]| (format!("{} >&7\n", shell::print(bytes)), None);
        let verify = |tool: &str, hex: &str| {
            let sum =
                if tool == "sha256sum" { sha256("< \"$t\"") } else { format!("{tool} < \"$t\"") };
            format!(
                "s=$({sum}); s=${{s%% *}}; [ \"$s\" = '{hex}' ] || {{ echo \"its {tool} is $s, not {hex}\" >&2; exit {MISMATCHED}; }}\n"
            )
        };
        let streamed = |digest: &Digest, payload| {
            (format!("cat >&7\n{}", verify("sha256sum", &digest.to_string())), Some(payload))
        };
        match &self.body {
            Body::Bytes(bytes, _) if bytes.len() as u64 <= Write::INLINE => inline(bytes),
            Body::Bytes(bytes, digest) => streamed(digest, Payload::Bytes(bytes.clone())),
            Body::Blob(digest) => small(*digest)
                .map_or_else(|| streamed(digest, Payload::Blob(*digest)), |bytes| inline(&bytes)),
            Body::Download { command, checksum } => {
                let verify = checksum.as_ref().map(|checksum| verify(checksum.tool, &checksum.hex));
                (
                    format!(
                        "( {}\n) >&7\n{}",
                        self.options.script(command, None),
                        verify.unwrap_or_default()
                    ),
                    None,
                )
            }
            Body::OnHost { .. } => (format!("cat {} >&7\n", self.path.quoted()), None),
        }
    }

    fn attributes(&self) -> String {
        let carry =
            self.carry().map(|cp| format!("{cp} {} \"$f\" 2>/dev/null || :\n", self.path.quoted()));
        self.ownership.chown("", "\"$f\"")
            + &carry.unwrap_or_default()
            + &chmod(self.mode, "\"$f\"")
    }

    /// GNU's cp carries over extended attributes, ACLs and the SELinux label. ACLs come with the old
    /// mode, which must not touch the new content where that is to be more private.
    pub(super) fn carry(&self) -> Option<String> {
        let Expect::File { node, .. } = &self.expect else { return None };
        let what = if node.mode.0 & !self.mode.0 == 0 { "all" } else { "xattr" };
        Some(format!(
            "cp --attributes-only --preserve={what} --no-preserve=timestamps,ownership,links"
        ))
    }

    fn commit(&self) -> String {
        let word = self.path.quoted();
        let backup = match self.expect {
            Expect::File { .. } if self.backup => {
                format!("{}cp -p {word} \"$b\"\n", backup_name(&self.path))
            }
            _ => String::new(),
        };
        format!("{}{backup}mv -f \"$t\" {word}\ntrap - EXIT", self.expect.check(&self.path))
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
