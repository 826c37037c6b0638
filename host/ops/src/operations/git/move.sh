# shellcheck shell=sh disable=SC2154 # see common.sh
# Functions that bring a checkout and its submodules to a commit. None removes an untracked file.

has() { git cat-file -e "$1^{commit}" 2>/dev/null; }

# Checks out commit $1, with the other arguments as flags. If git refuses, the submodules are put back.
check_out() {
    next=$1
    shift
    if [ -n "$submodules" ]; then
        [ -n "$force" ] || each_submodule spare_changes
        each_submodule drop_if_gone
    fi
    if [ -n "$force" ]; then set -- -f "$@"; else set -- --no-overwrite-ignore "$@"; fi
    git checkout -q "$@" "$next" -- && return
    [ -z "$submodules" ] || each_submodule follow
    exit 1
}

stays() {
    [ "$(git config --blob "$next:.gitmodules" --get "$key" 2>/dev/null)" = "$path" ] &&
        [ -n "$(pin_in "$next")" ]
}

# git would leave the files of a submodule that $next lacks, even where they are in its way.
drop_if_gone() { stays || drop; }

spare_changes() { stays || require_clean; }

require_clean() {
    is_there || return 0
    enter
    if [ -n "$(changes)" ]; then
        echo "the submodule ${prefix%/} is to go, but has local changes: \`force\` discards them" >&2
        exit 1
    fi
    each_submodule require_clean
}

# Its repository stays in .git/modules, with any branches that were made in it.
drop() {
    if is_there; then
        git submodule -q absorbgitdirs -- "$path"
        (
            enter
            each_submodule drop
            git read-tree -u --reset "$(git hash-object -t tree /dev/null)"
            git config --unset core.worktree || :
            rm .git
        )
    fi
    git config --remove-section "submodule.$name" 2>/dev/null || :
}

# git clones only into an empty folder, and overwrites what is there if it has the repository already.
add() {
    store=$(git rev-parse --git-path "modules/$name")
    if [ -L "$path" ] || { [ ! -d "$store" ] && [ -z "$(ls -A "./$path" 2>/dev/null)" ]; }; then
        git submodule -q update --checkout -- "$path"
        return
    fi
    mkdir -p "./$path"
    if [ -d "$store" ]; then
        git config -f "$store/config" --unset core.worktree || :
        rm -f "$store/index"
        git --git-dir="$store" symbolic-ref HEAD refs/heads/not-checked-out
        mv "$store" "./$path/.git"
    else
        git init -q "./$path"
    fi
    git submodule -q absorbgitdirs -- "$path"
}

fetch_pin() {
    if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
        has "$pin" || git fetch -q --depth 1 origin "$pin"
        return
    fi
    # A tag may be all that leads to a commit that was made here.
    set -- '+refs/heads/*:refs/remotes/origin/*' '+refs/tags/*:refs/tags/*'
    if [ -n "$force" ] || [ -z "$(made_here)" ]; then set -- --prune origin "$@"; else set -- origin "$1"; fi
    git fetch -q "$@" || :
    has "$pin" || git fetch -q origin "$pin"
}

follow() {
    is_wanted || return 0
    # A relative URL starts from the remote of the current branch.
    from_origin="branch.$(git symbolic-ref -q --short HEAD || echo HEAD).remote=origin"
    git -c "$from_origin" submodule -q init -- "$path"
    git -c "$from_origin" submodule -q sync -- "$path"
    url=$(git config --get "submodule.$name.url")
    is_there || add
    enter
    git config remote.origin.url "$url"
    git config --get remote.origin.fetch >/dev/null ||
        git config remote.origin.fetch '+refs/heads/*:refs/remotes/origin/*'
    submodules=$recursive
    if [ "$(git rev-parse -q --verify HEAD)" != "$pin" ]; then
        fetch_pin
        check_out "$pin" --detach
    elif [ -n "$force" ] && [ -n "$(changes)" ]; then
        git reset -q --hard
    fi
    [ -z "$submodules" ] || each_submodule follow
}

# As a clone with a depth has them: only the remote's tags that point at a commit of HEAD's history.
fetch_tags_of_history() {
    listing=$(git ls-remote --tags origin)
    wanted=$({ git rev-list HEAD -- && echo "$listing"; } |
        awk 'NF == 1 { has[$1]; next } $1 in has { sub(/\^[{][}]$/, "", $2); print "+" $2 ":" $2 }')
    # shellcheck disable=SC2086 # one on each line
    [ -z "$wanted" ] || git fetch -q --no-tags origin $wanted
}
