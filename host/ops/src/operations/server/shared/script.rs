//! Running a script of the project on the host.

use plan_core::{Diagnostic, text};

use super::guards::Guards;
use crate::HostPath;
use crate::model::{Host, Stop};
use crate::schema::ProjectFile;

/// It travels inside shell text, which the host's shell holds in memory.
const LARGEST: u64 = 4 << 20;

pub fn run(
    host: &mut Host<'_>,
    src: &ProjectFile,
    args: &[String],
    guards: &Guards,
) -> Result<(), Stop> {
    let body = host.paths().body_of(src)?;
    if host.paths().size(&body)? > Some(LARGEST) {
        let error = Diagnostic::new(format!("the script is larger than {}", text::size(LARGEST)));
        return Err(error
            .hint("upload it with `files.put`, and run it with `server.shell`")
            .into());
    }
    let script = host.paths().read(&HostPath::new("the script"), &body)?;
    let backend = host.backend();
    // The interpreter stands in a command line, so no secret may have a say in it.
    let outline = match src {
        ProjectFile::Composed(content) => Some(content.outline()),
        _ => None,
    };
    let call = match backend.project_script(outline.as_deref().unwrap_or(&script), args) {
        // It may be for another kind of host.
        Err(_) if host.context.answers.is_offline() => return Err(Stop::Unanswered),
        Ok(outlined) if outline.is_some() => Some(backend.project_script(&script, args)?)
            .filter(|call| call.interpreter == outlined.interpreter)
            .ok_or_else(|| Stop::error("a script's `#!` line cannot hold a secret"))?,
        call => call?,
    };
    guards.run(host, &[call.command])?;
    if host.commands().prepend_input(&call.input)
        && let Some(program) = call.interpreter.first()
        && !host.paths().exists(program)?
    {
        let path = text::from_bytes(program);
        return Err(Stop::error(format!("the script's interpreter, {path}, does not exist")));
    }
    Ok(())
}
