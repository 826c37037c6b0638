# shellcheck shell=sh disable=SC2034 # bootstrap.sh reads them
suite=sid
rust_tools=true
also_offered='dnf5 python3-setuptools python3-wheel'
