//! A real OCI registry on loopback: Debian's `docker-registry`.

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

use crate::supervisor::Supervisor;
use crate::tool;

pub struct Registry {
    address: String,
    _server: Supervisor,
    folder: TempDir,
}

impl Registry {
    /// With a user and a password, it serves nobody else.
    pub fn start(account: Option<(&str, &str)>) -> Registry {
        let folder = tempfile::tempdir().expect("create a scratch folder");
        let (root, path) = (folder.path().display(), |name: &str| folder.path().join(name));
        let mut config = format!(
            "version: 0.1\nhttp: {{addr: '127.0.0.1:0'}}\nstorage: {{filesystem: {{rootdirectory: '{root}'}}}}\n"
        );
        if let Some((user, password)) = account {
            let line = tool::stdout_of(tool::command("htpasswd").args(["-nbB", user, password]));
            fs::write(path("htpasswd"), line).expect("write the account");
            config += &format!("auth: {{htpasswd: {{realm: test, path: '{root}/htpasswd'}}}}\n");
        }
        fs::write(path("config.yml"), config).expect("write the configuration");
        let mut command = tool::command("sh");
        command.args(["-c", r#""$0" serve "$1" </dev/null & read -r _; kill $!; wait"#]);
        let server = Supervisor::spawn(
            command.arg(tool::find("docker-registry")).arg(path("config.yml")),
            &path("log"),
        );
        let address = server.wait_for("the registry", || {
            Some(server.log().split_once("listening on ")?.1.split_once('"')?.0.to_owned())
        });
        Registry { address, _server: server, folder }
    }

    /// Such as `127.0.0.1:40000`.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// Where it keeps the blob with this SHA-256.
    pub fn blob(&self, hex: &str) -> PathBuf {
        self.folder.path().join(format!("docker/registry/v2/blobs/sha256/{}/{hex}/data", &hex[..2]))
    }
}
