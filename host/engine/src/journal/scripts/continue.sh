# shellcheck shell=sh disable=SC2015,SC2154,SC3067
# Enters the folder of the run called $name. Only this run has made one of that name and user, in a
# journal that it had checked, so the mode needs no second look.
cd -P "$journal"/[0-9]*-"$name" && case $PWD in *-"$name") ;; *) false ;; esac &&
  [ -O . ] && [ -O .. ] && [ -O steps ] && [ ! -L steps ] ||
  { echo "$journal no longer has this run" >&2; exit 1; }
