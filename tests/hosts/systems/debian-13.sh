# shellcheck shell=sh disable=SC2034 # bootstrap.sh reads them
suite=trixie
