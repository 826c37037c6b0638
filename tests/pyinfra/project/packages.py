from pyinfra.operations import apk, apt, dnf, files, pacman, pip, server, yum

apt.update(cache_time=60)
apt.packages(["hello"], update=True, no_recommends=True, extra_install_args="-o Dpkg::Use-Pty=0")
apt.packages("unzip", present=False, extra_uninstall_args="--purge")
apt.upgrade()
apt.dist_upgrade(auto_remove=True)
apt.deb("/opt/tool.deb")
apt.ppa("ppa:team/tools")

files.put("files/vendor.asc", "/srv/vendor.asc")
files.put("files/vendor.asc", "/var/www/html/served.asc", mode=644)
apt.key("/srv/vendor.asc")
apt.key("http://127.0.0.1/served.asc")
dnf.key("/srv/vendor.asc")
yum.key("/srv/vendor.asc")
dnf.repo("local", baseurl="file:///opt/rpms", gpgcheck=False)
yum.repo("off", baseurl="file:///opt/rpms", description="Off", enabled=False, gpgcheck=False)
dnf.packages("one", clean=True)
yum.packages(["two"], extra_install_args="--disablerepo=local --enablerepo=off")
dnf.rpm("/opt/rpms/noarch/file-1-1.noarch.rpm")
yum.rpm("/opt/rpms/noarch/other-1-1.noarch.rpm")
dnf.update()
yum.update()

pacman.update()
pacman.packages("arch")
pacman.upgrade()

OFFLINE = "--no-index --find-links /opt/wheels"
pip.venv("/opt/venv", python="python3")
pip.packages(
    "alpha==1.0",
    requirements="/opt/requirements.txt",
    virtualenv="/opt/venv",
    extra_install_args=OFFLINE,
)
pip.virtualenv("/opt/never", present=False)
pip.packages(["alpha"], pip="pip3", extra_install_args=f"{OFFLINE} --break-system-packages")

apk.update()
apk.upgrade(available=True)
server.modprobe("no_such_module")
server.shell("rm /usr/local/sbin/apk")
server.packages(["tree"])

apt.repo("deb [trusted=yes] http://127.0.0.1/apt stable main", filename="extra")
apt.sources_file("more", uris="http://127.0.0.1/more", suites=["stable"], components="main contrib")
