# shellcheck shell=sh
# Labels. Without SELinux each of these returns at once, and starts no process.

tool_has_labels() { [ -n "$__plan_labels" ]; }
__plan_labels=
if [ -e /sys/fs/selinux/enforce ] || { tool_exists selinuxenabled && selinuxenabled; }; then __plan_labels=1; fi

# `tool_label [-R] PATH...` gives what is new the type that the policy has for its path. A type that
# the policy lets users choose, such as that of a container's volume, is inherited and stays.
# The policy may forbid a user who is not root to relabel, and then the inherited label is all there is.
tool_label() {
  tool_has_labels || return 0
  (
    PATH=$PATH:/usr/sbin:/sbin
    ! tool_exists restorecon || restorecon -i "$@" || [ "$(id -u)" != 0 ]
  )
}

# `tool_keep_label OLD NEW` gives a draft the label of what it replaces. NEW may be a descriptor.
tool_keep_label() {
  tool_has_labels || return 0
  case $2 in /proc/self/fd/*) set -- "$1" "$2" -L '' ;; *) set -- "$1" "$2" '' -h ;; esac
  __plan_label=$(stat -c%C "$1" 2>/dev/null) || return 0
  case $__plan_label in *:*:*) ;; *) return 0 ;; esac
  # shellcheck disable=SC2086
  [ "$__plan_label" = "$(stat $3 -c%C "$2" 2>/dev/null)" ] || chcon $4 "$__plan_label" "$2" || [ "$(id -u)" != 0 ]
}

# The same for many, whose drafts are in the working folder under the same names. `cp` has usually done it.
tool_keep_labels() {
  tool_has_labels || return 0
  [ "$(stat -c%C "$@" 2>/dev/null)" != "$(for old; do shift; set -- "$@" "./${old##*/}"; done; stat -c%C "$@" 2>/dev/null)" ] || return 0
  for __plan_old; do tool_keep_label "$__plan_old" "./${__plan_old##*/}" || return; done
}
