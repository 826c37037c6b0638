# shellcheck shell=sh disable=SC2034 # bootstrap.sh reads them
suite=bookworm
also_offered='aardvark-dns docker.io firewalld netavark podman-compose'
