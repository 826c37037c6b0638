# Runs after inspect.py, whose names it uses. For each requirement with a path or a URL, it prints how
# that stands to what is installed, by the origin that pip records in direct_url.json.
# With the task "note", it instead adds the digest of each folder's code to the package made from it.
import hashlib, subprocess, zipfile
from pathlib import Path
from typing import Iterator
from urllib.parse import parse_qsl, quote, unquote, urlsplit

BUILD_FILES = {"pyproject.toml", "setup.py", "setup.cfg"}
NOTE = "source.sha256"
HASHES = {"md5", "sha1", "sha224", "sha256", "sha384", "sha512"}


def address(url: str) -> str:
    """One spelling of it: a path if it is local, and never a login."""
    parts = urlsplit(url)
    path = unquote(parts.path).rstrip("/")
    if parts.scheme == "file":
        return os.path.normpath(os.path.join(os.environ["PLAN_FOLDER"], path))
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}{path}?{parts.query}"


class Source:
    def __init__(self, location: str, editable: bool, follows: bool) -> None:
        location = re.sub(r"\$\{([A-Z0-9_]+)\}", lambda it: os.getenv(it[1]) or it[0], location)
        if not re.match(r"[\w+.-]+://|file:|\w+\+file:", location):
            location = Path(os.environ["PLAN_FOLDER"], location).as_uri()
        parts = urlsplit(location)
        self.vcs, _, scheme = parts.scheme.rpartition("+")
        self.vcs = "git" if scheme == "git" else self.vcs
        path, self.revision = parts.path, ""
        if self.vcs and "@" in path:
            path, _, self.revision = path.rpartition("@")
        self.revision = unquote(self.revision)
        self.url = f"{scheme}://{parts.netloc}{path}" + ("?" + parts.query if parts.query else "")
        self.address = address(self.url if parts.netloc else f"{scheme}:{path}")
        self.fragment = dict(parse_qsl(parts.fragment))
        self.editable, self.follows = editable, follows
        self.is_local = scheme == "file" and not self.vcs
        self.is_folder = self.is_local and os.path.isdir(self.address)


def record_of(found: metadata.Distribution) -> dict:
    text = found.read_text("direct_url.json")
    if text:
        return json.loads(text)
    # `setup.py develop` records nothing, and leaves its metadata in the project.
    folder = Path(str(found.locate_file("")))
    for project in folder, folder.parent:
        if found.read_text("PKG-INFO") and (project / "setup.py").exists():
            return {"url": project.as_uri(), "dir_info": {"editable": True}}
    return {}


def git(folder: str, *words: str) -> str:
    environment = {**os.environ, "GIT_TERMINAL_PROMPT": "0"}
    done = subprocess.run(["git", "-C", folder, *words], capture_output=True, text=True, env=environment)
    return done.stdout.strip()


def has_moved(source: Source, commit: str) -> bool:
    if not source.follows or source.vcs != "git" or source.revision and commit.startswith(source.revision):
        return False
    name = source.revision or "HEAD"
    names = [name] if name == "HEAD" or name.startswith("refs/") else ["refs/heads/" + name, "refs/tags/" + name]
    listing = git("/", "ls-remote", "--", source.url, *names, names[-1] + "^{}")
    if not listing:
        sys.exit(f"cannot read `{name}` of {source.address.rstrip('?')}")
    return commit not in listing.split()


def is_checked_out(source: Source, clone: str) -> bool:
    """For an editable URL, pip records only the clone that it made."""
    if source.vcs != "git":
        return os.path.isdir(os.path.join(clone, "." + source.vcs))
    if address(git(clone, "config", "remote.origin.url")) != source.address:
        return False
    names = ["refs/remotes/origin/" + (source.revision or "HEAD"), source.revision]
    if source.revision.startswith("refs/"):
        names.append("FETCH_HEAD")
    commits = [git(clone, "rev-parse", "-q", "--verify", name + "^{commit}") for name in names]
    return git(clone, "rev-parse", "HEAD") in commits


def has_other_file(path: str, found: metadata.Distribution, hashes: dict) -> bool:
    if "sha256" in hashes:
        digest = hashlib.sha256()
        with open(path, "rb") as file:
            for block in iter(lambda: file.read(1 << 20), b""):
                digest.update(block)
        return digest.hexdigest() != hashes["sha256"]
    # pip before 23.1 records no digest.
    if not path.endswith(".whl"):
        return False
    with zipfile.ZipFile(path) as wheel:
        for name in wheel.namelist():
            if not re.search(r"/$|^[^/]*\.data/|\.dist-info/(RECORD|INSTALLER)$", name):
                copy = Path(str(found.locate_file(name)))
                if not copy.is_file() or copy.read_bytes() != wheel.read(name):
                    return True
    return False


def project_files(source: Source) -> Iterator[Path]:
    """Of an editable project only the top counts, since its code runs from where it is."""
    for folder, folders, names in os.walk(source.address):
        is_top = folder == source.address
        skipped = r"\..*|__pycache__|node_modules|.*\.egg-info" + ("|build|dist" if is_top else "")
        is_environment = "pyvenv.cfg" in names and not is_top
        is_entered = not source.editable and not is_environment
        folders[:] = [name for name in folders if is_entered and not re.fullmatch(skipped, name)]
        yield from (Path(folder, name) for name in names)


class Build:
    """A folder, and the package made from it. Only code and what was installed count: a running
    program may write other files. Modification times tell nothing, since an archive sets them."""

    def __init__(self, source: Source, found: metadata.Distribution) -> None:
        self.top = source.address
        self.installed = {file.parts: Path(file.locate()) for file in found.files or []}
        self.stamp = next((it for it in self.installed.values() if it.name == "direct_url.json"), None)
        self.copies, self.code = {}, []
        for path in sorted(filter(Path.is_file, project_files(source))):
            ends = (path.parts[start:] for start in range(len(path.parts)))
            copy = next((self.installed[end] for end in ends if end in self.installed), None)
            if copy:
                self.copies[path] = copy
            if copy or path.name in BUILD_FILES or path.suffix == ".py" and not source.editable:
                self.code.append(path)

    def digest(self) -> str:
        digest = hashlib.sha256()
        for path in self.code:
            digest.update(bytes(path.relative_to(self.top)) + b"\0" + hashlib.sha256(path.read_bytes()).digest())
        return digest.hexdigest()

    def note(self, info: Path) -> None:
        """pip removes a package's files by RECORD, or else its whole `info` folder."""
        (info / NOTE).write_text(self.digest())
        (info / NOTE).chmod((info / "direct_url.json").stat().st_mode & 0o777)
        if (info / "RECORD").exists() and (info.name, NOTE) not in self.installed:
            with (info / "RECORD").open("a") as record:
                record.write(f"{info.name}/{NOTE},,\n")

    def is_touched_since(self, since: float) -> bool:
        """For a package without a note. A build may rewrite or add a file, so an untouched one may differ."""
        for path in self.code:
            copy = self.copies.get(path)
            if since < path.stat().st_ctime and not (copy and copy.is_file() and copy.read_bytes() == path.read_bytes()):
                return True
        modules = {copy for parts, copy in self.installed.items() if copy.suffix == ".py" and parts[0] != ".."}
        lost = {copy.parent for copy in modules - set(self.copies.values())}
        return any(since < path.parent.stat().st_ctime for path, copy in self.copies.items() if copy.parent in lost)


def has_other_code(source: Source, found: metadata.Distribution) -> bool:
    build, noted = Build(source, found), found.read_text(NOTE)
    if noted:
        return noted != build.digest()
    return bool(build.stamp) and build.is_touched_since(build.stamp.stat().st_mtime)


def egg_infos(source: Source) -> list:
    """What setuptools wrote in the project when it built it."""
    project = Path(source.address, source.fragment.get("subdirectory", ""))
    return [*project.glob("*.egg-info"), *project.glob("src/*.egg-info")]


def note(source: Source) -> None:
    # pip before 23.1 may run `setup.py install`, which records no origin.
    for built in map(metadata.Distribution.at, egg_infos(source)):
        found = installed.get(normal(built.metadata["Name"] or ""))
        if found and found.read_text("installed-files.txt") and found.read_text("PKG-INFO") == built.read_text("PKG-INFO"):
            origin = {"url": Path(source.address).as_uri(), "dir_info": {}}
            origin.update((key, value) for key, value in source.fragment.items() if key == "subdirectory")
            (found._path / "direct_url.json").write_text(json.dumps(origin))
    found = installed.get(name_of(source))
    if found and found.read_text("direct_url.json"):
        Build(source, found).note(found._path)


def leftovers(source: Source) -> Iterator[Path]:
    """setuptools builds in the project. It keeps a copy that looks as new as its source, or has lost it."""
    build = Path(source.address, source.fragment.get("subdirectory", ""), "build")
    if source.is_folder and not source.editable and not build.is_symlink() and (egg_infos(source) or any(build.glob("bdist.*"))):
        yield from sorted([*build.glob("lib"), *build.glob("lib.*-*")])


def compare(source: Source, found: metadata.Distribution) -> str:
    record = record_of(found)
    place, vcs = address(record.get("url", "")), record.get("vcs_info", {})
    if source.editable != record.get("dir_info", {}).get("editable", False):
        return "other"
    if source.editable and source.vcs:
        if not is_checked_out(source, place):
            return "other"
        return "changed" if has_moved(source, git(place, "rev-parse", "HEAD")) else "same"
    archive = record.get("archive_info", {})
    hashes = archive.get("hashes") or dict(parse_qsl(archive.get("hash", "")))
    if (
        place != source.address
        or unquote(vcs.get("requested_revision", "")) != source.revision
        or record.get("subdirectory") != source.fragment.get("subdirectory")
        or any(hashes.get(name) != value for name, value in source.fragment.items() if name in HASHES)
    ):
        return "other"
    if source.is_folder:
        differs = has_other_code(source, found)
    elif source.is_local:
        differs = os.path.isfile(place) and has_other_file(place, found, hashes)
    else:
        differs = has_moved(source, vcs.get("commit_id", ""))
    return "changed" if differs else "same"


def name_of(source: Source) -> str:
    """The package that came from there, at any revision."""
    for name, found in installed.items():
        record = record_of(found)
        is_there = address(record.get("url", "")) == source.address
        if is_there and record.get("subdirectory") == source.fragment.get("subdirectory"):
            return name
    return ""


def standing(source: Source, name: str, extras: str) -> str:
    if name not in installed:
        return "missing"
    state = compare(source, installed[name])
    return "incomplete" if state == "same" and not is_met(Requirement(name + extras), "", set()) else state


for index, wish in json.loads(os.environ["PLAN_SOURCES"]):
    try:
        marker = Requirement("a" + wish["extras"] + (";" + wish["marker"] if wish["marker"] else "")).marker
        source = Source(wish["location"], wish["editable"], os.environ["PLAN_TASK"] == "follow")
    except ValueError:
        print("source", index, "invalid", "", "")
        continue
    name = wish["name"] if wish["name"] in installed else name_of(source)
    is_excluded = marker and not marker.evaluate({"extra": ""})
    if os.environ["PLAN_TASK"] == "note":
        if source.is_folder and not is_excluded:
            note(source)
        continue
    state = "excluded" if is_excluded else standing(source, name, wish["extras"])
    kind = "folder" if source.is_folder or source.editable else "archive"
    print("source", index, state, name, kind, *(quote(bytes(path)) for path in leftovers(source)))
