# shellcheck shell=sh disable=SC2154 # the script that follows sets $force and $recursive
# Functions for reading a checkout and for moving it. Lists are split at line ends only.
set -f
IFS='
'
export GIT_LITERAL_PATHSPECS=1

# Submodules are handled one by one, whatever the user's settings say.
git() { command git -c submodule.recurse=false -c fetch.recurseSubmodules=no -c fetch.pruneTags=false "$@"; }

# A commit that was fetched by its id has no name either, so only the reflog tells which were made here.
made_here() {
    git log -g --format='%H %gs' HEAD -- 2>/dev/null |
        awk '$2 ~ /^(commit|cherry-pick|revert|merge|rebase|am)/ && !/: Fast-forward$/ { print $1 }'
}

# The commits of tags that no remote branch leads to, nor a commit on stdin. The oldest commits of a
# clone with a depth were fetched too. The arguments are flags for the listing.
unreached() {
    { cat; cat "$(git rev-parse --git-path shallow)" 2>/dev/null || :; } | awk 'NF { print "^" $1 }' |
        git rev-list "$@" --ignore-missing --tags --stdin --not --remotes --
}

# The changed files among those whose mark in `git ls-files -v` matches $1. An index of their own
# makes git look at them. The other arguments are flags for the comparison.
marked_changes() (
    entries=$(git ls-files -v -s | sed -n "s/^$1 //p")
    [ -n "$entries" ] || exit 0
    shift
    scratch=$(mktemp -d) || exit
    trap 'rm -rf "$scratch"' EXIT
    export GIT_INDEX_FILE="$scratch/index"
    unmarked() {
        git -c core.ignoreStat=false -c core.splitIndex=false -c core.sparseCheckout=false \
            -c core.hooksPath=/dev/null "$@"
    }
    printf '%s\n' "$entries" | unmarked update-index --index-info || exit
    unmarked update-index -q --refresh >/dev/null || :
    unmarked diff-files --name-only --ignore-submodules "$@"
)

# What --assume-unchanged and --skip-worktree hide. A sparse checkout lacks files on purpose.
hidden_changes() {
    marked_changes h || return
    if [ "$(git config --bool core.sparseCheckout)" = true ]; then set -- --diff-filter=d; else set --; fi
    marked_changes '[Ss]' "$@"
}

# The paths of submodules, whether or not .gitmodules knows them.
gitlinks() { git ls-files -s -z | tr '\0' '\n' | sed -n 's/^160000 [0-9a-f]* [0-3].//p'; }

changes() {
    hidden_changes || return
    git status --porcelain -uno --ignore-submodules || return
    git diff-index --cached --name-only --ignore-submodules=none HEAD -- 2>/dev/null || :
}

gitmodules() {
    if [ -z "$force" ] && [ -f .gitmodules ]; then
        git config -f .gitmodules "$@"
    else
        git config --blob HEAD:.gitmodules "$@" 2>/dev/null
    fi
}

# The commit that commit $1 names for the submodule at $path.
pin_in() { git ls-tree "$1" -- "$path" | awk '$1 == 160000 { print $3 }'; }

# Calls $1 for each submodule of HEAD, with $name, $path and $pin set.
each_submodule() {
    for key in $(gitmodules --name-only --get-regexp '^submodule\..*\.path$'); do
        name=${key#submodule.}
        name=${name%.path}
        path=$(gitmodules --get "$key")
        pin=$(pin_in HEAD)
        # git ignores a name that leads out of .git/modules.
        case /$name/ in */../*) continue ;; esac
        [ -z "$pin" ] || ("$1")
    done
}

is_wanted() {
    [ "$(git config --get "submodule.$name.update" || gitmodules --get "submodule.$name.update")" != none ]
}

is_there() { [ ! -L "$path" ] && [ -e "$path/.git" ]; }

# A submodule's URL is the repository's word and not the user's, so git allows it fewer protocols.
enter() {
    cd "./$path" || exit
    prefix=$prefix$path/
    export GIT_CEILING_DIRECTORIES="${PWD%/*}" GIT_PROTOCOL_FROM_USER=0
}
prefix=''
