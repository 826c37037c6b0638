use plan_core::shell::quote;
use plan_sdk::map;

use super::{Arguments, Module, Step, Work};
use crate::stop::Result;

pub const GIT: Module = Module {
    names: "git",
    arguments: "repo|name dest version force update depth recursive accept_hostkey accept_newhostkey ssh_opts key_file single_branch \
        clone remote bare track_submodules verify_commit refspec executable",
    translate: git,
};

fn git(args: &Arguments) -> Result<Work> {
    args.only_as("clone=true remote=origin bare=false track_submodules=false verify_commit=false refspec= executable=git")?;
    let mut ssh = Vec::from_iter(args.filled("ssh_opts")?);
    ssh.extend(
        args.filled("key_file")?.map(|file| format!("-i {} -o IdentitiesOnly=yes", quote(file))),
    );
    ssh.extend(args.is("accept_hostkey", false)?.then(|| "-o StrictHostKeyChecking=no".into()));
    ssh.extend(
        args.is("accept_newhostkey", false)?.then(|| "-o StrictHostKeyChecking=accept-new".into()),
    );
    let (dest, submodules) = (args.required("dest")?, args.is("recursive", true)?);
    let step = Step::new("git.repo")
        .with("dest", &*dest)
        .with("src", args.required("repo")?)
        .with("branch", args.filled("version")?.filter(|it| it != "HEAD"))
        .with("pull", args.is("update", true)?)
        .with("force", args.is("force", false)?)
        .with("depth", args.integer("depth")?.filter(|depth| *depth > 0))
        .with("update_submodules", submodules)
        .with("recursive_submodules", submodules)
        .option(
            "env",
            (!ssh.is_empty()).then(
                || map! { "GIT_SSH_COMMAND" => format!("ssh -o BatchMode=yes {}", ssh.join(" ")) },
            ),
        );
    let (host, script) =
        (args.host.clone(), format!("git -c 'safe.directory=*' -C {} rev-parse HEAD", quote(dest)));
    Ok(Work::from(step).returning_on_demand(&["after"], move || {
        Ok(vec![("after", host.look(&script)?.stdout.trim().into())])
    }))
}
