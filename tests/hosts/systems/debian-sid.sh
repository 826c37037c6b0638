# shellcheck shell=sh disable=SC2034 # bootstrap.sh reads them
suite=sid
rust_tools=true
also_offered=dnf5
