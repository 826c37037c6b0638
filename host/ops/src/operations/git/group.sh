# shellcheck shell=sh disable=SC2154 # the script around it sets $group
# Gives $group to what git writes, and to nothing else in the checkout.

# Reads the tracked paths, an empty line, and what `find .` prints. Prints those of the latter that are
# tracked, hold something tracked, or are part of a repository.
only_gits() {
    awk '
        !found && $0 == "" { found = 1; own["."]; next }
        !found { path = "./" $0; do own[path]; while (sub(/\/[^\/]*$/, "", path) && !(path in own)); next }
        { path = $0; sub(/\/\.git(\/.*)?$/, "", path); if (path in own) print }'
}

# The owner may swap a folder for a link at any time, so each is entered first, and then checked.
regroup_in() (
    cd -P "$top${folder#.}" && [ "$(pwd -P)" = "$top${folder#.}" ] && chgrp -h "$group" "$@"
)

regroup() {
    top=$(pwd -P) folder=''
    while IFS= read -r path; do
        if [ "${path%/*}" != "$folder" ] || [ $# -ge 500 ]; then
            [ $# = 0 ] || regroup_in "$@" || return
            folder=${path%/*}
            set --
        fi
        set -- "$@" "./${path##*/}"
    done
    [ $# = 0 ] || regroup_in "$@"
}
