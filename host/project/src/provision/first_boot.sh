# shellcheck shell=sh
# Prints JSON that says how far cloud-init is. Older versions print `status: WORD` instead.
over() { echo '{"status": "disabled"}'; exit; }
command -v cloud-init >/dev/null || over
said=$(cloud-init status --format json 2>/dev/null)
[ -n "$said" ] || said=$(cloud-init status --long)
[ -z "$said" ] || { printf '%s\n' "$said"; exit; }

# The command needs /run/cloud-init, which the RHEL family closes to all but root.
# These files are what it would read there, and each boot removes them before sshd starts.
data=/var/lib/cloud/data
[ ! -e /etc/cloud/cloud-init.disabled ] || over
if [ -e $data/status.json ] && [ ! -e $data/result.json ]; then
    echo '{"status": "running"}'
    exit
fi
# Where its generator has run and has not enabled it, a result is an earlier boot's.
if [ -d /run/systemd/system ] && [ -d /run/cloud-init ]; then
    [ -h /run/systemd/generator.early/multi-user.target.wants/cloud-init.target ] || over
fi
cat $data/result.json 2>/dev/null
