import hashlib
from dataclasses import dataclass
from io import BytesIO, StringIO
from ipaddress import IPv4Address
from pathlib import Path

from pyinfra.operations import files

files.directory("/srv/app", True, "plain", "users", 750)
files.directory("/srv/deep/er", mode="2775")
files.directory("/srv/tree", user="plain", recursive=True)
files.directory("/srv/gone", present=False, user="plain")
files.file("/srv/new/empty", user="plain", mode="0600")
files.file("/srv/gone.txt", present=False)
files.file("/srv/runnable", mode="u+x")
files.link("/srv/link", "app", user="plain")
files.link("/srv/gone-link", present=False)
files.link("/srv/in-the-way", "/srv/app", force=True, force_backup=False)

files.put("files/motd", "/srv/app/motd", user="plain", mode=640)
files.put(str(Path(__file__).parent / "files/motd"), "/srv/into/")
written = StringIO()
written.write("written, and not rewound\n")
files.put(written, "/srv/made/text", force=True)
files.put(BytesIO(b"\x00\xff"), "/srv/bytes", mode="444")
files.sync("files/tree", "/srv/synced", delete=True, exclude="*.tmp", exclude_dir="*/cache")
files.sync("files/tree", "/srv/owned", user="plain", group="users", mode=640, dir_mode=750)


@dataclass
class Server:
    name: str
    address: IPv4Address


variables = {
    "port": 80,
    "flag": True,
    "nothing": None,
    "items": ["a", 1],
    "settings": {"a": "x", "b": 0},
    "server": Server("one", IPv4Address("192.0.2.1")),
}
files.template("templates/app.conf.j2", "/srv/app.conf", mode="644", **variables)
trimmed = {"trim_blocks": True, "lstrip_blocks": True}
loop = "{% for n in range(2) %}\n  {% if n %}\n{{ word }}\n  {% endif %}\n{% endfor %}\n"
files.template(StringIO(loop), "/srv/trimmed", jinja_env_kwargs=trimmed, word="w")
files.template(StringIO(loop), "/srv/untrimmed", word="w")
windows = "a\r\n{{ word }}\r{% include 'templates/windows.j2' %}"
files.template(StringIO(windows), "/srv/line-ends", word="kept\r\n")
files.template("templates/windows.j2", "/srv/unix")
files.template(StringIO(loop), "/srv/dos", jinja_env_kwargs={"newline_sequence": "\r\n"}, word="w")

url, digest = "http://127.0.0.1/payload", hashlib.sha256(b"payload\n").hexdigest()
files.download(url, "/srv/downloaded", user="plain", mode="755", sha256sum=digest)
files.download(url, "/srv/aged", cache_time=3600)
files.unarchive("/srv/tree.tgz", "/srv/unpacked", remote_src=True, user="plain")
files.unarchive("/srv/tree.tgz", "/srv/stripped", True, extra_opts=["--strip-components=1"])
files.move("/srv/moved", "/srv/into")
files.copy("/srv/copied", "/srv/into")
files.get("/srv/copied", "downloads/copied", create_local_dir=True)

files.line("/srv/lines", "port=80")
files.line("/srv/lines", "^added$")
files.line("/srv/lines", "PermitRootLogin", replace="PermitRootLogin no & /never/")
files.line("/srv/lines", r"^[[:space:]]*Listen [0-9]\+", replace="Listen 443")
files.line("/srv/lines", "^absent=", replace="absent=1")
files.line("/srv/lines", "remove|nothing", present=False, extended_regex=True)
files.line("/srv/lines", "a+b (c)")
files.line("/srv/lines", "x.y*", escape_regex_characters=True)
files.line("/srv/lines", r"^\(key\) = old", replace=r"\1 = $new")
files.line("/srv/lines", "^%domain", replace=r"%domain\ admins ALL=(ALL) ALL")
files.line("/srv/fresh", "first")

files.replace("/srv/replaced", "aa", "A")
files.replace("/srv/replaced", "b\\{2\\}", "B", flags=["g"])
files.replace("/srv/replaced", "^$", "blank")
files.replace("/srv/replaced", r"v([0-9])\.([0-9]) \(", r"\2.\1 $(", extended_regex=True)
files.replace("/srv/replaced", "/usr/[^/]*$", "/opt&")
files.replace("/srv/replaced", r"\<word\>", "it", flags=["g", "i"])

files.block("/srv/block-top", "top", before=True, after=True)
files.block("/srv/block-bottom", ["a", "b"], marker="// {mark} mine", begin="from", end="to")
files.block("/srv/block-anchored", "after the first\n", line="^ma.k", after=True)
files.block("/srv/block-updated", "new")
files.block("/srv/block-removed", present=False)
