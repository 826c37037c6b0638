//! Starts a shell as another user, inside the login shell and on the same channel.

use std::borrow::Cow;

use plan_core::shell::quote;
use plan_core::{Diagnostic, Elevation, Privilege, text};
use tokio::time::timeout;

use crate::shell::{Channel, Settings};
use crate::stream::{Piece, Tail};
use crate::{Answer, Question, posix};

/// The login shell goes on only after this status, or a refusal. Had the inner shell died in
/// mid-request, the login shell would otherwise run the rest of it.
pub const LEAVE: &str = "exit 73\n";
const INNER: &str = "sh; [ $? = 73 ] && exit 73; exit 74";
/// sudo-rs reads no more.
const LONGEST_PASSWORD: usize = 511;
const RESUME: &str = "case $? in 1 | 73 | 127) __plan_both done ;; *) exit ;; esac";

enum Heard {
    Ready,
    Prompt,
    Refused { said: Vec<u8>, shell_is_left: bool },
}

/// The inner error is a refusal, after which the login shell is still there.
pub async fn enter(
    channel: &mut Channel,
    privilege: &Privilege,
    settings: &Settings,
) -> Result<Result<(), Diagnostic>, Diagnostic> {
    // Not the channel's mark, because these words stand in a process list.
    let (ready, prompt) = (posix::random_word()?, posix::random_word()?);
    let tool = match &privilege.elevation {
        Some(Elevation::Sudo { .. }) => "sudo",
        Some(Elevation::Doas { .. }) => "doas",
        None => "su",
    };
    channel.send(&format!("{{ {}; {RESUME}; }}\n", command(privilege, &ready, &prompt))).await;
    let is_prompt = |said: &[u8]| match tool {
        "su" => is_su_prompt(said),
        _ => is_sudo_prompt(said, &prompt),
    };
    let (mut sent, limit) = (None, settings.connect_timeout);
    loop {
        let answer = timeout(limit, listen(channel, &ready, &is_prompt)).await;
        match answer
            .map_err(|_| Diagnostic::new(format!("{tool} gave no answer within {limit:?}")))?
        {
            Heard::Ready => {
                Answer::judge(sent, true);
                return Ok(Ok(()));
            }
            Heard::Prompt if sent.is_some() => {
                Answer::judge(sent, false);
                return Err(Diagnostic::new(format!("{tool} refused the password")));
            }
            Heard::Prompt => {
                let su_user = privilege.su_user.clone().filter(|_| tool == "su");
                let password =
                    settings.prompts.answer(su_user.map_or(Question::Sudo, Question::Su));
                let password = password.await?.ok_or_else(|| {
                    Diagnostic::new(format!("{tool} needs a password, and none was given"))
                        .hint("run `plan` in a terminal, or set `_sudo_password` in the inventory")
                })?;
                check_sendable(tool, &password.text)?;
                channel.send(&format!("{}\n", password.text)).await;
                sent = Some(password);
            }
            Heard::Refused { said, shell_is_left } => {
                // sudo speaks of its rules only to one who gave the right password, and its status is
                // the same either way. In another language, the password just goes to no further host.
                let words = String::from_utf8_lossy(&said);
                let was_right = ["sudoers", "not allowed to"].iter().any(|it| words.contains(it));
                Answer::judge(sent, was_right);
                let error =
                    Diagnostic::new(format!("{tool} was refused: {}", text::tail(&said, 3)));
                return if shell_is_left { Ok(Err(error)) } else { Err(error) };
            }
        }
    }
}

/// Whatever the tool left unread would reach the login shell.
fn check_sendable(tool: &str, password: &str) -> Result<(), Diagnostic> {
    let flaw = if password.contains(['\n', '\r', '\0']) {
        "it holds a line break or a NUL".to_owned()
    } else if password.len() > LONGEST_PASSWORD {
        format!("it is longer than {LONGEST_PASSWORD} bytes")
    } else {
        return Ok(());
    };
    Err(Diagnostic::new(format!("the password cannot be sent to {tool}: {flaw}")))
}

fn last_line(said: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(said.rsplit(|&byte| byte == b'\n').next().unwrap_or_default())
}

/// sudo prints our `word` alone. sudo-rs puts it in brackets, before PAM's own prompt.
fn is_sudo_prompt(said: &[u8], word: &str) -> bool {
    let line = last_line(said);
    line.split_once(&format!("{word}:"))
        .is_some_and(|(_, rest)| rest.is_empty() || rest.starts_with(']'))
}

/// su's prompt cannot be chosen, but is a label and a colon with no newline. An error arrives in
/// pieces that end the same way, such as `su: `, and a password sent then would reach the login shell.
fn is_su_prompt(said: &[u8]) -> bool {
    const COLONS: [char; 2] = [':', '：'];
    let line = last_line(said);
    let label = line.strip_suffix(' ').unwrap_or(&line).strip_suffix(COLONS);
    label.is_some_and(|label| label != "su" && !label.contains(COLONS))
}

fn command(privilege: &Privilege, ready: &str, prompt: &str) -> String {
    let start = quote(format!("[ -x . ] || cd /; echo {ready}; {INNER}"));
    let inner = match &privilege.su_user {
        Some(user) => format!("su -s /bin/sh -c {start} -- {}", quote(user)),
        None => format!("sh -c {start}"),
    };
    let as_user = |user: &Option<String>| {
        user.as_ref().map(|user| format!("-u {} ", quote(user))).unwrap_or_default()
    };
    match &privilege.elevation {
        Some(Elevation::Sudo { user }) => {
            format!("sudo -H -S -p {prompt}: {}-- {inner}", as_user(user))
        }
        // doas reads a password only from a terminal, and there is none.
        Some(Elevation::Doas { user }) => format!("doas -n {}-- {inner}", as_user(user)),
        None => inner,
    }
}

async fn listen(
    channel: &mut Channel,
    ready: &str,
    is_prompt: &(dyn Fn(&[u8]) -> bool + Sync),
) -> Heard {
    let (mut printed, mut said, mut resumed) = (Tail::default(), Tail::default(), 0);
    loop {
        tokio::select! {
            piece = channel.stdout.next() => match piece {
                Some(Piece::Output(bytes)) => printed.push(&bytes),
                Some(Piece::Message(_)) => resumed += 1,
                None => {
                    said.push(&channel.last_words().await);
                    return Heard::Refused { said: said.take(), shell_is_left: false };
                }
            },
            Some(piece) = channel.stderr.next() => match piece {
                Piece::Output(bytes) => said.push(&bytes),
                Piece::Message(_) => resumed += 1,
            },
        }
        if resumed == 2 {
            return Heard::Refused { said: said.take(), shell_is_left: true };
        }
        if printed.0.ends_with(format!("{ready}\n").as_bytes()) {
            return Heard::Ready;
        }
        if is_prompt(&said.0) {
            return Heard::Prompt;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{is_su_prompt, is_sudo_prompt};

    #[test]
    fn only_a_prompt_with_our_word_is_sudos() {
        for prompt in ["word:", "a lecture\nword:", "[sudo: word:] Password: ", "[sudo: word:]"] {
            assert!(is_sudo_prompt(prompt.as_bytes(), "word"), "{prompt}");
        }
        for other in ["Password: ", "cannot run sudo -p word: -- sh", "[sudo: word:] Password: \n"]
        {
            assert!(!is_sudo_prompt(other.as_bytes(), "word"), "{other}");
        }
    }

    #[test]
    fn the_start_of_an_error_is_not_a_prompt() {
        for prompt in ["Password: ", "Password:", "密码：", "note: hello\nMot de passe : "] {
            assert!(is_su_prompt(prompt.as_bytes()), "{prompt}");
        }
        for error in ["su: ", "su: failed to execute /bin/sh: ", "sh: 1: ", "Password: \n"] {
            assert!(!is_su_prompt(error.as_bytes()), "{error}");
        }
    }
}
