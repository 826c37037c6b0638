#!/bin/sh
printf '[%s]' "$@" >/srv/script-arguments
