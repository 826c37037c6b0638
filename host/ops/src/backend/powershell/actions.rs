//! Actions for PowerShell: calls of the functions in `write.ps1`.

use plan_core::Digest;
use plan_core::powershell::Call;

use super::script::{supervised, with_path};
use crate::HostPath;
use crate::action::{Action, Expect, Write};
use crate::backend::command::{Command, Payload};
use crate::backend::interface::{Inline, Role};
use crate::filesystem::Body;

fn on(function: &'static str, path: &HostPath) -> Call {
    Call::new(function).text(path.for_powershell())
}

pub fn commands(action: &Action, unique: &str, small: Inline<'_>) -> Vec<Command> {
    let command = match action {
        Action::Write(write) => return self::write(write, unique, small),
        Action::MakeDirectory { path, .. } => {
            Command::at_path("create", path, on("New-Directory", path).line())
        }
        Action::Link { path, target, to_directory, expect, .. } => {
            // The old link goes only once the new one could be made, which takes a privilege.
            let draft = path.parent().join(format!(".plan-{unique}.tmp"));
            let lines = [
                on("New-Link", &draft).text(target).texts(to_directory.then_some("directory")),
                on("Remove-Path", path),
                on("Move-Entry", &draft).text(path.for_powershell()),
            ];
            Command::at_path("link", path, check(expect, path) + &lines.map(Call::line).concat())
        }
        Action::Remove { path, backup, expect, .. } => {
            let check = expect.as_ref().map(|expect| check(expect, path)).unwrap_or_default();
            let remove = on(if *backup { "Move-Aside" } else { "Remove-Path" }, path);
            Command::at_path("remove", path, check + &remove.line())
        }
        Action::Touch { path } => Command::at_path("touch", path, on("Set-Touched", path).line()),
        Action::Get { path, name } => {
            Command::at_path("read", path, on("Send-File", path).line()).downloading(name.clone())
        }
        Action::Run(run) => Command::running(
            run,
            supervised(&run.options, Role::Command, &run.command, run.stdin.as_deref(), None),
        ),
        Action::SetAttributes { .. } | Action::ExpectMounts { .. } | Action::Reboot(..) => {
            unreachable!("`support` refuses the steps that ask for these")
        }
    };
    vec![command]
}

fn check(expect: &Expect, path: &HostPath) -> String {
    let call = match expect {
        Expect::Absent => on("Assert-Absent", path),
        Expect::File { digest, .. } => {
            on("Assert-File", path).texts(digest.map(|digest| digest.to_string()))
        }
        Expect::Link(target) => on("Assert-Link", path).text(target),
        Expect::Prints { output, .. } => on("Assert-Signature", path).text(output),
    };
    call.line()
}

/// The safe write. The draft keeps the file's extension, which many a checker asks for.
fn write(write: &Write, unique: &str, small: Inline<'_>) -> Vec<Command> {
    let Write { path, body, expect, options, .. } = write;
    let name = path.components().next_back().unwrap_or_default();
    let extension = name.iter().rposition(|&byte| byte == b'.').map(|dot| &name[dot..]);
    let extension = extension.filter(|extension| extension.len() <= 16).unwrap_or_default();
    let draft = path.parent().join([format!(".plan-{unique}.tmp").as_bytes(), extension].concat());
    let inline = |bytes: &[u8]| (on("Write-Draft", &draft).bytes(bytes).line(), None);
    let verify =
        |algorithm: &str, hex: &str| on("Assert-Hash", &draft).texts([algorithm, hex]).line();
    let streamed = |digest: &Digest, payload| {
        (on("Receive-Draft", &draft).text(digest.to_string()).line(), Some(payload))
    };
    let (fill, payload) = match body {
        Body::Bytes(bytes, _) if bytes.len() as u64 <= Write::INLINE => inline(&bytes.read()),
        Body::Bytes(bytes, digest) => streamed(digest, Payload::Bytes(bytes.clone())),
        Body::Blob(digest) => small(*digest)
            .map_or_else(|| streamed(digest, Payload::Blob(*digest)), |bytes| inline(&bytes)),
        Body::Download { command, checksum } => {
            let verify =
                checksum.as_ref().map(|checksum| verify(&checksum.algorithm(), &checksum.hex));
            let fetch = supervised(options, Role::Command, command, None, Some(&draft));
            (fetch + &verify.unwrap_or_default(), None)
        }
        Body::Member(_) => unreachable!("`remote_src` is refused on Windows"),
        Body::OnHost { .. } => (on("Copy-Draft", &draft).text(path.for_powershell()).line(), None),
    };
    let stage = on("New-Draft", &draft).text(path.for_powershell()).line()
        + &if write.is_new_secret { on("Close-Draft", &draft).line() } else { String::new() }
        + &fill
        + &on("Sync-Draft", &draft).line();
    let place = match expect {
        Expect::Absent => on("Move-Draft", &draft),
        _ if write.in_place => on("Write-InPlace", &draft),
        _ => on("Switch-Draft", &draft),
    };
    let keep = (write.backup && !matches!(expect, Expect::Absent)).then_some("keep");
    let commit = check(expect, path) + &place.text(path.for_powershell()).texts(keep).line();
    let command = |script: String| Command::at_path("write", path, script);
    let mut first = match &write.validate {
        None => command(stage + &commit),
        Some(_) => command(stage + &Call::new("Save-Draft").line()),
    };
    first.payload = payload;
    if matches!(body, Body::Download { .. }) {
        first = first.supervised(options);
    }
    let Some(validate) = &write.validate else { return vec![first] };
    let test = supervised(options, Role::Validate, &with_path(validate), None, Some(&draft));
    let second = command(on("Use-Draft", &draft).line() + &test + &commit);
    vec![first, second.supervised(options).validating(validate)]
}
