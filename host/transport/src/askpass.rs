//! Brings ssh's questions to `plan`, which runs itself as `SSH_ASKPASS`.
//!
//! The answer goes over a socket in a private folder, so it is in no command line or environment.

use std::io::{self, Read, Write};
use std::net::Shutdown;

use plan_core::Diagnostic;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};
use tokio::process::Command;

use crate::{Answer, Prompts, Question};

const SOCKET: &str = "PLAN_ASKPASS_SOCKET";

/// A binary that opens shells calls this first. If ssh started it to ask something, this answers,
/// and gives the status to exit with.
pub fn serve_as_askpass() -> Option<u8> {
    let socket = std::env::var_os(SOCKET)?;
    let kind = std::env::var("SSH_ASKPASS_PROMPT").unwrap_or_default();
    let relay = || {
        let mut stream = std::os::unix::net::UnixStream::connect(socket)?;
        let prompt = std::env::args_os().nth(1).unwrap_or_default();
        write!(stream, "{kind}\n{}", prompt.to_string_lossy())?;
        stream.shutdown(Shutdown::Write)?;
        let mut answer = Vec::new();
        stream.read_to_end(&mut answer)?;
        io::stdout().write_all(&answer).map(|()| answer.is_empty())
    };
    // "none" is only a notice, such as to touch a security key.
    Some(if kind == "none" { 0 } else { relay().map_or(1, u8::from) })
}

pub struct Askpass {
    listener: UnixListener,
    _folder: TempDir,
    /// What ssh calls the host in a prompt, where a jump host may ask too.
    own_name: Option<String>,
    /// ssh asks for a password again only if it was refused.
    answered: Vec<Question>,
    /// The last one that was sent, until it is known how that went.
    on_trial: Option<Answer>,
}

impl Askpass {
    pub fn attach(command: &mut Command, own_name: Option<String>) -> io::Result<Askpass> {
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("plan").permissions(private).tempdir()?;
        let socket = folder.path().join("s");
        let listener = UnixListener::bind(&socket)?;
        command
            .env("SSH_ASKPASS", std::env::current_exe()?)
            .env("SSH_ASKPASS_REQUIRE", "force")
            .env(SOCKET, socket);
        Ok(Askpass { listener, _folder: folder, own_name, answered: Vec::new(), on_trial: None })
    }

    pub async fn asked(&self) -> Option<UnixStream> {
        self.listener.accept().await.ok().map(|(stream, _)| stream)
    }

    /// An error ends the attempt: ssh would go on with an empty password, which counts as a wrong one.
    pub async fn answer(
        &mut self,
        mut stream: UnixStream,
        prompts: &dyn Prompts,
    ) -> Result<(), Diagnostic> {
        let mut request = String::new();
        let _ = (&mut stream).take(16 << 10).read_to_string(&mut request).await;
        let (kind, prompt) = request.split_once('\n').unwrap_or_default();
        let question = classify(kind, prompt, self.own_name.as_deref());
        let is_repeated = self.answered.contains(&question);
        Answer::judge(self.on_trial.take(), !is_repeated);
        if matches!(question, Question::Password | Question::JumpPassword(_)) {
            let who =
                if let Question::JumpPassword(account) = &question { account } else { "the host" };
            if is_repeated {
                return Err(Diagnostic::new(format!(
                    "cannot connect: {who} refused the SSH password"
                )));
            }
            self.answered.push(question.clone());
        }
        match (prompts.answer(question.clone()).await?, question) {
            (Some(answer), _) => {
                let _ = stream.write_all(format!("{}\n", answer.text).as_bytes()).await;
                self.on_trial = Some(answer);
            }
            // ssh then tries its next key, or gives up on the host key.
            (None, Question::Passphrase(_) | Question::Confirm(_)) => {}
            (None, _) => {
                return Err(Diagnostic::new(format!(
                    "cannot connect: ssh asks \"{}\", and there is no answer",
                    prompt.trim()
                ))
                .hint(
                    "run `plan` in a terminal, or set `ssh_password` or `ssh_key` in the inventory",
                ));
            }
        }
        Ok(())
    }

    /// The login has ended, with this error if it failed. A server may allow only one try.
    pub fn finish(self, error: Option<&Diagnostic>) {
        const REFUSALS: [&str; 2] = ["Permission denied (", "Too many authentication failures"];
        match error.map(Diagnostic::to_string) {
            None => Answer::judge(self.on_trial, true),
            Some(said) if REFUSALS.iter().any(|it| said.contains(it)) => {
                Answer::judge(self.on_trial, false)
            }
            Some(_) => {}
        }
    }
}

/// A server's own words follow "(user@host) ", so it cannot pass for ssh asking for a passphrase.
fn classify(kind: &str, prompt: &str, own_name: Option<&str>) -> Question {
    let asker = match prompt.strip_prefix('(') {
        Some(rest) => {
            rest.split_once(") ").filter(|(_, words)| words.to_lowercase().contains("password"))
        }
        None => prompt.split_once("'s password:"),
    };
    let host = asker.and_then(|(asker, _)| asker.rsplit_once('@')).map(|(_, host)| host);
    match host {
        Some(host) if own_name.is_none_or(|own| own == host) => Question::Password,
        Some(_) => Question::JumpPassword(asker.unwrap_or_default().0.to_owned()),
        None if prompt.starts_with("Enter passphrase for key") => {
            Question::Passphrase(prompt.to_owned())
        }
        None if kind == "confirm" || prompt.contains("(yes/no") => {
            Question::Confirm(prompt.to_owned())
        }
        None => Question::Code(prompt.to_owned()),
    }
}

#[test]
fn the_hosts_password_goes_to_the_host_alone() {
    let own = |prompt| classify("", prompt, Some("web"));
    assert_eq!(
        [own("me@web's password: "), own("(me@web) Password: ")],
        [Question::Password, Question::Password]
    );
    assert!(matches!(own("me@jump's password: "), Question::JumpPassword(_)));
    assert!(matches!(own("(me@jump) me@web's password: "), Question::JumpPassword(_)));
    assert!(matches!(own("(me@web) Enter passphrase for key 'k': "), Question::Code(_)));
}
