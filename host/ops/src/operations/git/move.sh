# shellcheck shell=sh disable=SC2154 # see common.sh
# Functions that bring a checkout and its submodules to a commit.
# Without $force, none removes an untracked file.

has() { git cat-file -e "$1^{commit}" 2>/dev/null; }

# Checks out commit $1, with the other arguments as flags. If git refuses, the submodules are put back.
check_out() {
    next=$1
    shift
    [ -n "$force" ] || for path in $(gitlinks); do (spare_if_replaced); done
    if [ -n "$submodules" ]; then
        [ -n "$force" ] || each_submodule spare_changes
        each_submodule drop_if_gone
    fi
    if [ -n "$force" ]; then set -- -f "$@"; else set -- --no-overwrite-ignore "$@"; fi
    git checkout -q "$@" "$next" -- && return
    [ -z "$submodules" ] || each_submodule follow
    exit 1
}

discard_changes() {
    hidden=$(hidden_changes)
    [ -z "$hidden" ] || for mark in assume-unchanged skip-worktree; do
        printf '%s\n' "$hidden" | git update-index "--no-$mark" --stdin
    done
    git reset -q --hard
}

# Where $next has a file or a link at $path or above it, git removes the folder without a look inside.
spare_if_replaced() {
    above=$path
    until [ "$(git cat-file -t "$next:./$above" 2>/dev/null)" = blob ]; do
        case $above in */*) above=${above%/*} ;; *) return 0 ;; esac
    done
    require_nothing_to_lose
}

require_nothing_to_lose() {
    if is_there; then
        [ ! -d "$path/.git" ] || git submodule -q absorbgitdirs -- "$path" || :
        enter
        lost=$(changes && git ls-files -o --directory --no-empty-directory)
        [ ! -d .git ] || lost=.git
        for path in $(gitlinks); do (require_nothing_to_lose); done
    else
        lost=$(ls -A "./$path" 2>/dev/null) || :
        prefix=$prefix$path/
    fi
    [ -n "$lost" ] || return 0
    echo "a file is to replace the submodule ${prefix%/}, which has local files or changes: \`force\` discards them" >&2
    printf '%s\n' "$lost" | sed -n '1,10s/^/  /p' >&2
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

is_shallow() { [ "$(git rev-parse --is-shallow-repository)" = true ]; }

fetch_pin() {
    if is_shallow; then
        has "$pin" || git fetch -q --depth 1 origin "$pin"
        return
    fi
    git fetch -q --no-tags --prune origin '+refs/heads/*:refs/remotes/origin/*' || :
    has "$pin" || git fetch -q origin "$pin" || add_tags || has "$pin"
}

# It replaces none, and fails if one differs.
add_tags() { git fetch -q --no-prune origin 'refs/tags/*:refs/tags/*'; }

# Removes these tags, but for those that may be all that leads to their commits. $listing has the remote's.
remove_reached_tags() {
    spared=$(echo "$listing" | unreached)
    for tag; do
        echo "$spared" | grep -qx "$(git rev-parse "refs/tags/$tag^{}")" || git update-ref -d "refs/tags/$tag"
    done
}

# A submodule whose commit was fetched before needs no remote, and then keeps its tags.
follow_tags() {
    listing=$(git ls-remote --tags origin) || return 0
    if [ -n "$force" ]; then
        git fetch -q --prune origin '+refs/tags/*:refs/tags/*'
        return
    fi
    # shellcheck disable=SC2046 # one on each line
    remove_reached_tags $({ echo "$listing" && git for-each-ref --format='%(objectname) %(refname) here' refs/tags; } |
        awk 'NF == 2 { there[$2] = $1 } NF == 3 && there[$2] != $1 { print substr($2, 11) }')
    add_tags || :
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
    [ -z "$force" ] || [ -z "$(changes)" ] || discard_changes
    if [ "$(git rev-parse -q --verify HEAD)" != "$pin" ]; then
        fetch_pin
        check_out "$pin" --detach
        is_shallow || follow_tags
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
