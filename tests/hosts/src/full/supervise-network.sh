#!/bin/sh
# Holds a new network namespace, with a bridge and no route out, until stdin closes.
scratch=$1
address=$2

# Without a fixed hardware address, the bridge would borrow one from a host that may reboot.
ip -batch - <<END || exit
link set lo up
link add lab address 02:00:00:00:00:01 type bridge
address add $address/24 dev lab
link set lab up
END
echo "network is up"

read -r _
rm -rf "$scratch"
