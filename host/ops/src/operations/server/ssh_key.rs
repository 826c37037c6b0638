use plan_core::shell::{quote, quote_all};
use plan_core::{Diagnostic, Verb};

use crate::model::{Attributes, FileType, Follow, Host, Kind, Operation, Place, Prefetch, Stop};
use crate::operations::files::place::{Ownership, then_set};
use crate::schema::{Mode, Name};
use crate::{HostPath, Sources};

fields! {
    /// Makes an SSH key pair on the host, with `ssh-keygen`.
    ///
    /// The key has no passphrase, and never leaves the host. One that is there stays, unless
    /// `replace` says otherwise. A missing `.pub` file is made again.
    pub struct SshKey {
        /// The private key's file. With `account`, a relative path starts from that user's home.
        #[needs(Code)] path: HostPath,
        /// `ed25519`, `ecdsa` or `rsa`.
        #[needs(Nothing)] algorithm: Name = Name("ed25519".to_owned()),
        /// Its size. Without it, a new key has `ssh-keygen`'s default, and any will do.
        bits: Option<u32> = None,
        /// For a new key.
        #[needs(Nothing)] comment: String = String::new(),
        /// Discard a key of another `algorithm` or size.
        replace: bool = false,
        /// The user whose new key it is. A missing folder is made for them, with mode 700.
        #[needs(User)] account: Option<Name> = None,
        ..owner: Ownership,
        /// Of both files. Without it, new ones have 600 and 644.
        #[needs(Mode)] mode: Option<Mode> = None,
    }
}

impl Operation for SshKey {
    fn prepare(&mut self, _: &dyn Sources) -> Result<(), Diagnostic> {
        match ["ed25519", "ecdsa", "rsa"].contains(&self.algorithm.0.as_str()) {
            true => Ok(()),
            false => Err(Diagnostic::new("`algorithm` must be `ed25519`, `ecdsa` or `rsa`")),
        }
    }

    fn subject(&self) -> String {
        self.account
            .as_ref()
            .map_or_else(|| self.path.to_string(), |user| format!("{} of {user}", self.path))
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let (keygen, account, given) = together!(
            host.commands().program("ssh-keygen"),
            self.account.as_ref().map(|name| host.accounts().account(&name.0)).transpose(),
            self.owner.attributes(host, self.mode)
        )?;
        let path = match account.as_ref().filter(|_| !self.path.bytes().starts_with(b"/")) {
            Some(account) => account.home_path()?.join(self.path.bytes()),
            None => self.path.clone(),
        };
        let (key, public) = together!(
            host.paths().locate_to_write(&path, Follow::No, Prefetch::Nothing),
            host.paths().locate_to_write(
                &HostPath::new([path.bytes(), b".pub"].concat()),
                Follow::No,
                Prefetch::Nothing
            )
        )?;
        let usual = account.as_ref().map(|it| it.attributes()).unwrap_or_default();
        let (key_word, public_word) = (key.path.quoted(), public.path.quoted());
        // Root must not write by name in a folder where another user could put a link.
        let draft = "umask 077; d=$(mktemp -d) || exit; trap 'rm -rf \"$d\"' EXIT";
        let finish = |place: &Place, name: &str, mode: u32| {
            let old = place.node.as_ref().filter(|node| matches!(node.kind, Kind::File(_)));
            let attributes = Attributes {
                user: given.user.clone().or(old.map(|it| it.user.clone())).or(usual.user.clone()),
                group: given
                    .group
                    .clone()
                    .or(old.map(|it| it.group.clone()))
                    .or(usual.group.clone()),
                mode: given.mode.or(old.map(|it| it.mode)).or(Some(Mode(mode))),
            };
            let (file, word) = (format!("\"$d\"/{name}"), place.path.quoted());
            format!(
                "{} && rm -f -- {word} && mv -- {file} {word}",
                then_set(&attributes, &file, false)
            )
        };
        if self.is_current(host, &key, &keygen)? {
            host.files().ensure_attributes(&key, &given)?;
            if public.node.is_some() {
                return host.files().ensure_attributes(&public, &given);
            }
            host.reason(Verb::Create.named(&public.path));
            let derive = format!(
                "cat {key_word} >\"$d\"/key && {keygen} -y -P '' -f \"$d\"/key >\"$d\"/key.pub"
            );
            host.commands().run(format!("{draft}\n{derive}{}", finish(&public, "key.pub", 0o644)));
            host.files().predict_filled(&public);
            return Ok(());
        }
        if let ([folder], Some(_)) = (&key.missing[..], &account) {
            host.files().ensure_directory(
                &Place::free(folder.clone()),
                &usual.with_mode(Some(Mode(0o700))),
            )?;
        } else {
            host.files().ensure_parents(&key, &usual, false)?;
        }
        match key.node {
            Some(_) => host.reason(Verb::Discard.the("old key")),
            None => host.wait_for_commands(),
        }
        host.reason(Verb::Generate.the("key").named([&self.algorithm]));
        let bits = self.bits.into_iter().flat_map(|bits| ["-b".to_owned(), bits.to_string()]);
        let generate = format!(
            "{keygen} -q -t {} {} -N '' -C {} -f \"$d\"/key",
            self.algorithm,
            quote_all(bits),
            quote(&self.comment)
        );
        let (first, second) = (finish(&key, "key", 0o600), finish(&public, "key.pub", 0o644));
        host.commands().run(format!("{draft}\n{generate}{first}{second} && [ -s {public_word} ]"));
        [key, public].iter().for_each(|place| host.files().predict_unknown(place));
        Ok(())
    }
}

impl SshKey {
    fn is_current(&self, host: &mut Host<'_>, key: &Place, keygen: &str) -> Result<bool, Stop> {
        match key.kind() {
            None => return Ok(false),
            Some(Kind::Directory | Kind::Special) => return Err(key.is_not(FileType::File).into()),
            Some(_) if !self.replace => return Ok(true),
            Some(_) => host.paths().wait_for_writer(&key.path),
        }
        let word = key.path.quoted();
        // It prints `BITS FINGERPRINT COMMENT (ALGORITHM)`.
        let found = host
            .output(format!("ssh key {word}"), format!("{keygen} -l -f {word}"))?
            .succeeded("ssh-keygen")?;
        Ok(found.trim_end().ends_with(&format!("({})", self.algorithm.0.to_uppercase()))
            && self.bits.is_none_or(|bits| found.starts_with(&format!("{bits} "))))
    }
}
