# Prints what an environment holds, and which of the requirements in its arguments it does not meet.
# It uses no network, and the libraries that pip brings along.
import json, os, re, sys, sysconfig
from importlib import metadata
from pip._vendor.packaging.requirements import Requirement


def without_login(url):
    return re.sub(r"//[^/]*@", "//", url.split("#")[0])


def origin(found):
    record = json.loads(found.read_text("direct_url.json") or "{}")
    url, vcs = record.get("url", ""), record.get("vcs_info")
    if vcs:
        revision = vcs.get("requested_revision")
        url = vcs["vcs"] + "+" + url + ("@" + revision if revision else "")
    return without_login(url)


def is_met(wanted, extra, seen):
    if wanted.marker and not wanted.marker.evaluate({"extra": extra}) or str(wanted) in seen:
        return True
    found = installed.get(normal(wanted.name))
    if found is None or wanted.url and origin(found) != without_login(wanted.url):
        return False
    if wanted.specifier and not wanted.specifier.contains(found.version, prereleases=True):
        return False
    needs = [(Requirement(text), extra) for extra in wanted.extras for text in found.requires or []]
    return all(is_met(need, extra, seen | {str(wanted)}) for need, extra in needs)


def normal(name):
    return re.sub(r"[-_.]+", "-", name).lower()


installed = {}
for found in metadata.distributions():
    if found.metadata["Name"]:
        installed.setdefault(normal(found.metadata["Name"]), found)
for name, found in installed.items():
    print("has", name, found.version)
marker = os.path.join(sysconfig.get_path("stdlib"), "EXTERNALLY-MANAGED")
if sys.prefix == sys.base_prefix and os.path.exists(marker):
    print("managed")
for index, text in enumerate(sys.argv[1:]):
    try:
        wanted = Requirement(text)
    except ValueError:
        print("invalid", index)
    else:
        if not is_met(wanted, "", set()):
            print("unmet", index)
