//! `@podman/NAME` and `@docker/NAME`, on a real container that has only BusyBox and no network.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use crate::support::*;

/// podman, with all its state in the world's scratch folder.
struct Podman<'a>(&'a World);

impl Podman<'_> {
    fn start(world: &World) -> Podman<'_> {
        let scratch = world.scratch("podman");
        let folder = scratch.display();
        let fill = "mkdir -p root/bin root/tmp root/etc root/root; cp \"$(command -v busybox)\" root/bin
            for library in $(ldd root/bin/busybox | grep -o '/[^ ]*'); do cp --parents -L $library root; done
            for name in $(busybox --list); do [ -e root/bin/$name ] || ln -s busybox root/bin/$name; done
            echo root:x:0:0::/root:/bin/sh >root/etc/passwd; echo root:x:0: >root/etc/group";
        fs::create_dir_all(scratch.join("bin")).unwrap();
        Run::of(Command::new("sh").args(["-ec", fill]).current_dir(&scratch)).ok();
        let storage =
            format!("driver = 'vfs'\ngraphroot = '{folder}/store'\nrunroot = '{folder}/run'");
        fs::write(scratch.join("storage.conf"), format!("[storage]\n{storage}")).unwrap();
        // crun refuses machines that have both versions of cgroups.
        let engine = "runtime = 'runc'\ncgroup_manager = 'cgroupfs'\nevents_logger = 'none'";
        let engine = format!("[engine]\n{engine}\ntmp_dir = '{folder}/tmp'");
        fs::write(scratch.join("containers.conf"), engine).unwrap();
        // podman takes docker's arguments.
        symlink("/usr/bin/podman", scratch.join("bin/docker")).unwrap();
        let podman = Podman(world);
        let mut run = podman.configure(Command::new("podman"));
        run.args("run -d --name box --network none --timeout 600".split(' '));
        run.args("--ulimit nofile=1024:1024 --ulimit nproc=1024:1024 --rootfs".split(' '));
        Run::of(run.arg(scratch.join("root")).args(["/bin/sleep", "600"])).ok();
        podman
    }

    fn configure(&self, mut command: Command) -> Command {
        let scratch = self.0.scratch("podman");
        let path = format!("{}:{}", scratch.join("bin").display(), std::env::var("PATH").unwrap());
        command.env("CONTAINERS_CONF", scratch.join("containers.conf")).env("PATH", path);
        command.env("CONTAINERS_STORAGE_CONF", scratch.join("storage.conf"));
        command
    }

    #[track_caller]
    fn plan(&self, words: &[&str]) -> Run {
        Run::of(&mut self.configure(self.0.deploy_command(words, &[])))
    }
}

impl Drop for Podman<'_> {
    fn drop(&mut self) {
        let _ =
            self.configure(Command::new("podman")).args(["rm", "-f", "-t", "0", "box"]).output();
    }
}

#[test]
#[ignore = "needs root, as full test hosts do"]
fn a_running_container_is_a_host() {
    let world = World::local();
    let podman = Podman::start(&world);
    let large: Vec<u8> = (0..300_000_u32).map(|n| (n % 251) as u8).collect();
    world.add_to_project("large", &large);
    for engine in ["podman", "docker"] {
        let steps = json!([
            { "op": "files.put", "src": "large", "dest": format!("/srv/{engine}"), "mode": "600" },
            { "op": "server.shell", "commands": format!("touch /{engine}"), "creates": format!("/{engine}") },
        ]);
        world.hosts(
            json!({ format!("@{engine}/box"): { "steps": steps, "plan_lock_dir": "/tmp" } }),
        );
        podman.plan(&["apply", "--yes"]).ok();
        podman.plan(&[]).ok().says("No changes.");
        assert!(fs::read(world.scratch("podman/root/srv").join(engine)).unwrap() == large);
    }
    world.hosts(json!({ "@podman/none": { "steps": [{ "op": "files.file", "path": "/a" }] } }));
    podman.plan(&[]).exits(1).says("cannot connect").says("no container with name");
}
