#!/bin/sh
# Downloads the system that the file $2 describes from $MIRROR, and installs it in $1/root.
# build-image runs this.
#
# apt and dpkg are used directly, in memory, because debootstrap takes several times as long.
set -eux
umask 022
draft=$1
inputs=$(dirname "$0")
suite='' rust_tools=false also_offered=''
# shellcheck disable=SC1090 # one of systems/
. "$2"

work=$draft/work
root=$work/root
mkdir "$work"
mount -t tmpfs -o mode=755 tmpfs "$work"
mkdir -p "$work/lists/partial" "$work/archives/partial" "$work/empty"

# The machine's proxy settings apply, but not its sources, its state or its hooks.
# sid's index lapses in a week, and a mirror may be older. Its signature is still checked.
apt-config dump Acquire::http Acquire::https >"$work/apt.conf"
cat >>"$work/apt.conf" <<END
Dir::Etc::Main "/dev/null";
Dir::Etc::Parts "$work/empty";
Dir::Etc::Preferences "/dev/null";
Dir::Etc::PreferencesParts "$work/empty";
Dir::Etc::SourceList "$work/sources.list";
Dir::Etc::SourceParts "$work/empty";
Dir::State "$work";
Dir::State::Status "$work/status";
Dir::Cache "$work";
Acquire::Check-Valid-Until "false";
Acquire::Languages "none";
Acquire::Retries "3";
APT::Install-Recommends "false";
APT::Sandbox::User "root";
END
: >"$work/status"
keyring=/usr/share/keyrings/debian-archive-keyring.gpg
echo "deb [signed-by=$keyring] $MIRROR $suite main" >"$work/sources.list"

download() { APT_CONFIG=$work/apt.conf apt-get --quiet --yes --download-only install "$@"; }
names_in() { grep -v '^#' "$inputs/$1"; }
installed=$(names_in installed.txt)
! $rust_tools || installed="$installed rust-coreutils sudo-rs"
in_root() {
    unshare --net env -i PATH="$PATH" DEBIAN_FRONTEND=noninteractive chroot "$root" "$@"
}

APT_CONFIG=$work/apt.conf apt-get --quiet --error-on=any update
# Naming the last two settles choices that would otherwise bring in gawk or Perl.
set -- '?essential' apt mawk usr-is-merged
download "$@"
mkdir -p "$root/essential"
cp "$work"/archives/*.deb "$root/essential"

# The rest arrives while the essential packages are installed.
{
    # shellcheck disable=SC2046,SC2086 # one name a word
    download "$@" $installed $(names_in offered.txt | grep -vx openrc) $also_offered
    # Since Debian 13 it cannot be installed beside systemd's init.
    download "$@" openrc
    sh "$inputs/offer-packages.sh" "$work/packages" "$work"/archives/*.deb
} &
package_source=$!

for folder in bin sbin lib lib64; do
    mkdir -p "$root/usr/$folder"
    ln -s "usr/$folder" "$root/$folder"
done
# dpkg cannot run in the root until these are there, so they are unpacked twice.
for deb in "$root"/essential/*.deb; do
    dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C "$root"
done
mknod -m 666 "$root/dev/null" c 1 3
mknod -m 666 "$root/dev/urandom" c 1 9
mount -t proc -o ro proc "$root/proc"
printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
chmod +x "$root/usr/sbin/policy-rc.d"
printf 'path-exclude /usr/share/%s/*\n' doc info locale man >"$root/etc/dpkg/dpkg.cfg.d/slim"
rm -rf "$root"/usr/share/doc/* "$root"/usr/share/info/* "$root"/usr/share/locale/* "$root"/usr/share/man/*
in_root sh -ec 'cd /essential
    dpkg --force-depends --install base-passwd_*.deb mawk_*.deb
    dpkg --force-depends --install *.deb'
rm -r "$root/essential"

wait "$package_source"
mkdir -p "$root/srv"
mv "$work/packages" "$root/srv/packages"
echo 'deb [trusted=yes] file:/srv/packages ./' >"$root/etc/apt/sources.list"
in_root apt-get --quiet update
# shellcheck disable=SC2086 # one name a word
in_root apt-get --quiet --yes --no-install-recommends -o Dpkg::Use-Pty=false install $installed

install "$inputs/offer-packages.sh" "$root/usr/local/sbin/offer-packages"
in_root sh -eux <"$inputs/configure.sh"
! $rust_tools || in_root sh -eux <"$inputs/use-rust-tools.sh"
mv "$root/key" "$root/key.pub" "$draft"
rm "$root/usr/sbin/policy-rc.d"
umount "$root/proc"
cp -a "$root" "$draft/root"
umount "$work"
rmdir "$work"
