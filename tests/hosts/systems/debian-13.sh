# shellcheck shell=sh disable=SC2034 # bootstrap.sh reads them
suite=trixie
also_offered='aardvark-dns docker-cli docker-compose docker.io netavark podman-compose'
