use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use super::{Run, guest, plan_command};

/// A scratch project in an interpreted language, which is planned offline for the host `web`.
pub struct Script {
    scratch: TempDir,
    entry: &'static str,
}

impl Script {
    pub fn new(entry: &'static str, source: &str) -> Script {
        // Tests that started together would otherwise each compile the interpreter.
        guest(match entry.ends_with(".py") {
            true => "examples/users-python/deploy.py",
            false => "examples/users-typescript/deploy.ts",
        });
        let script = Script { scratch: tempfile::tempdir().unwrap(), entry };
        script.with("plan.toml", "format = 1\n").with(entry, source)
    }

    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Script {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    /// In the project. `../NAME` is outside it, but still in the scratch folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join("project").join(name)
    }

    pub fn command(&self) -> Command {
        self.command_for(self.entry)
    }

    fn command_for(&self, deploy: &str) -> Command {
        let mut command = plan_command();
        command.current_dir(self.path("")).arg(deploy);
        command.args(["-i", "web,", "--offline", "--now", "1900000000"]);
        command
    }

    #[track_caller]
    pub fn plan(&self, flags: &[&str]) -> Run {
        Run::of(self.command().args(flags))
    }

    /// What it logs, a line each.
    #[track_caller]
    pub fn prints(&self) -> Vec<String> {
        let run = self.plan(&[]).ok();
        run.stderr
            .lines()
            .filter_map(|line| line.strip_prefix("web: "))
            .map(str::to_owned)
            .collect()
    }

    /// Plans what `plan build` makes of it, in a folder without sources and with no toolchain.
    #[track_caller]
    pub fn plan_built(&self) -> Run {
        let (folder, wasm) = (self.path("../shipped"), self.path("../shipped/deploy.wasm"));
        fs::create_dir_all(&folder).unwrap();
        Run::of(plan_command().arg("build").arg(self.path(self.entry)).arg("-o").arg(wasm)).ok();
        let mut command = self.command_for("deploy.wasm");
        Run::of(command.current_dir(&folder).env("PATH", &folder).env("PLAN_TOOLS_DIR", &folder))
    }
}
