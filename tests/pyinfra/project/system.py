from io import StringIO

from pyinfra import host
from pyinfra.facts.server import Command
from pyinfra.operations import crontab, git, openrc, server, ssh, systemd

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIInlineInlineInlineInlineInlineInlineInlineI inline"

server.group("staff2", gid=4000)
server.group("daemons", system=True)
server.group("leavers", present=False)
server.user("ann", shell="/bin/bash", groups=["staff2"], public_keys=["files/ann.pub", KEY])
server.user("bob", create_home=True, uid=4100, comment="Bob B", password="$6$salt$hash")
server.user("svc", home="/srv/svc", group="daemons", system=True)
server.user("homeless", ensure_home=False, groups=[])
server.user("mover", groups=["staff2"], append=True, shell="/bin/bash")
server.user("leaver", present=False)
server.user_authorized_keys("bob", KEY, delete_keys=True)

server.shell(["echo one >/srv/shell", "echo two >>/srv/shell"])
server.script("files/script.sh", args=("plain", "'two words'", 3))
server.script(StringIO("#!/bin/sh\necho '{{ inline }}' >/srv/script-inline\n"))
server.script_template("templates/script.j2", args=("given",), word="word")
server.kill(int(host.get_fact(Command, "cat /run/victim")))

server.hostname("renamed")
server.timezone("Europe/Paris")
server.sysctl("net.ipv4.ip_local_port_range", [20000, 30000], persist=True)
server.sysctl("net.ipv4.ip_default_ttl", 99)
server.etc_hosts("192.0.2.8", ["new", "alias"], path="/srv/hosts")
server.etc_hosts("192.0.2.9", present=False, path="/srv/hosts")
server.etc_hosts("192.0.2.10", "added", path="/srv/hosts")
server.security_limit("ann", "soft", "nofile", 4096)
server.locale("en_GB.UTF-8")

systemd.daemon_reload()
systemd.service("app", enabled=True, daemon_reload=True)
systemd.service("stopped.service", running=False, enabled=False)
systemd.service("quiet", running=None, reloaded=True, enabled=True)
server.service("app", restarted=True, command="reload")
openrc.service("rcapp", enabled=True)

crontab.crontab("/bin/job --now", minute=[0, 30], hour=2, user="ann")
server.crontab("/bin/boot", special_time="@reboot", cron_name="boot", user="bob")
crontab.crontab("/bin/old", present=False, user="plain")

git.repo("/opt/origin", "/srv/cloned", user="ann", group="ann")
git.repo("/opt/origin", "/srv/tagged", branch="v1", fetch_tags=True)
git.repo("/opt/origin", "/srv/pulled", rebase=True)
git.config("core.editor", "vi -n")
git.config("alias.st", "status", system=True)
ssh.keyscan("127.0.0.1")
