# shellcheck shell=sh disable=SC2154 # see common.sh
# Prints records of a checkout. Each is a word for its kind and then its fields, all ended by NUL.

# The record of the working tree that it is in.
tree() {
    changed=$(changes)
    [ -z "$changed" ] || changed=$({ echo "$changed"; git diff-index -p --binary HEAD -- 2>/dev/null; } | git hash-object --stdin | cut -c 1-4)
    loose=$(git rev-list -n 1 HEAD --not --branches --remotes --tags -- 2>/dev/null) || :
    [ -z "$loose" ] || loose=$(made_here | grep -x "$loose") || :
    others=''
    [ -z "$force" ] || others=$({ git ls-files -o --directory --no-empty-directory && gitlinks; } | sed -n 1p)
    tag=$(git for-each-ref --count=1 refs/tags)
    printf '%s\0' tree "$(git config --get remote.origin.url)" "$(git rev-parse -q --verify HEAD)" \
        "$changed" "$loose" "${others:+yes}" "${tag:+yes}"
}

submodule() {
    is_wanted || return 0
    printf '%s\0' submodule "$prefix" "$path" "$pin" "$(gitmodules --get "submodule.$name.url")" \
        "$(git config --get "submodule.$name.url")"
    is_there || return 0
    enter
    tree
    [ -z "$recursive" ] || each_submodule submodule
}

# $1 is not empty if the step has a depth, which also makes a clone keep to one branch.
references() {
    history=''
    if [ "$(git rev-parse --is-shallow-repository)" = true ] ||
        { [ -n "$1" ] && ! git config --get-all remote.origin.fetch | grep -qF '*'; }; then
        history=$(git rev-list HEAD -- 2>/dev/null) || :
    fi
    made=$(made_here)
    unpushed=''
    [ -z "$made" ] || unpushed=$(echo "$made" | git rev-list --ignore-missing --stdin --not --remotes --)
    printf '%s\0' references "$(git symbolic-ref -q HEAD)" "$(git show-ref -d)" "$history" "$made" "$unpushed" \
        "$(unreached --parents </dev/null)"
}
