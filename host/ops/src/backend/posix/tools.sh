# shellcheck shell=sh disable=SC2034
# Sent once to each shell, without these comments. Scripts may use each `tool_` function, and the
# formats for `stat`. A host may mix kinds, as Ubuntu does: what is done for uutils suits GNU's too.

__plan_version=$(stat --version 2>/dev/null) || :
case $__plan_version in
  *GNU*) __plan_tools=gnu ;;
  'stat '*) __plan_tools=uutils ;;
  *) if stat -f%i / >/dev/null 2>&1; then __plan_tools=bsd; else __plan_tools=busybox; fi ;;
esac

# $__plan_self is where Linux shows a process its open files. Elsewhere nothing is below it.
__plan_kernel=linux __plan_self=/proc/self
if [ $__plan_tools = bsd ] || [ ! -e /proc/self/mounts ]; then
  case $(uname -s 2>/dev/null) in Darwin | *BSD | DragonFly) __plan_kernel=bsd __plan_self=/dev/null ;; esac
fi

# As in `stat "$__plan_as_size" FILE`. A mode is the whole of `st_mode`, in hex.
if [ $__plan_tools = bsd ]; then
  __plan_as_mode=-f%Xp __plan_as_size=-f%z __plan_as_device=-f%d
  __plan_as_state='-f%Xp %u %g' __plan_as_signature='-f%i %z %Fm' __plan_as_names='-f//%u|%Su|%g|%Sg'
  __plan_as_named_record='-f//%Xp|%u|%g|%z|%l|%m|%i %Fc|%Su|%Sg|%i %z %Fm|%N%n'
  __plan_as_record='-f//%Xp|%u|%g|%z|%l|%m|%i %Fc|||%i %z %Fm|%N%n'
else
  __plan_as_mode=-c%f __plan_as_size=-c%s __plan_as_device=-c%d
  __plan_as_state='-c%f %u %g' __plan_as_signature='-c%i %s %y' __plan_as_names='-c//%u|%U|%g|%G'
  __plan_as_named_record='-c//%f|%u|%g|%s|%h|%Y|%i %z|%U|%G|%i %s %y|%n'
  __plan_as_record='-c//%f|%u|%g|%s|%h|%Y|%i %z|||%i %s %y|%n'
fi

tool_exists() { command -v "$1" >/dev/null; }

# `tool_sum sha256 [FILE...]` prints what `sha256sum` would. macOS and every BSD have OpenSSL.
tool_sum() {
  __plan_algorithm=$1; shift
  if tool_exists "${__plan_algorithm}sum" || ! tool_exists openssl; then LC_ALL=C "${__plan_algorithm}sum" "$@"
  else openssl dgst "-$__plan_algorithm" -r "$@" | LC_ALL=C sed 's/^\([0-9a-f]*\) \*/\1  /; s/^\([0-9a-f]*\)  stdin$/\1  -/'; fi
}

# `tool_has_sum sha256 HEX < FILE`
tool_has_sum() { case $(tool_sum "$1") in "$2"*) ;; *) return 1 ;; esac; }

# The first $1 bytes of its input. OpenBSD's `head` counts only lines.
tool_head() {
  if [ $__plan_tools != bsd ] || head -c 1 </dev/null 2>/dev/null; then LC_ALL=C head -c "$1"
  else dd ibs=1 obs=65536 count="$1" 2>/dev/null; fi
}

# The table of mounts, with the mount point as its second field, escaped as Linux does.
tool_knows_mounts() { [ $__plan_kernel = bsd ] || [ -r /proc/self/mounts ]; }
tool_mounts() {
  if [ $__plan_kernel = bsd ]; then
    PATH=$PATH:/sbin mount | LC_ALL=C sed 's/^.* on \//\//; s/ ([^(]*)$//; s/ type [^ ]*$//; s/\\/\\134/g; s/ /\\040/g; s/.*/- & -/'
  elif tool_knows_mounts; then cat /proc/self/mounts; fi
}

# What `getfacl` prints of these folders. Without it, `ls` at least marks those that have some ACL.
# The ACLs of macOS and the BSDs leave a new file's mode to the umask.
tool_default_acls() {
  if [ $# = 0 ] || [ $__plan_kernel = bsd ]; then :
  elif tool_exists getfacl; then getfacl -dnpsE "$@"
  elif [ $__plan_tools = gnu ] || [ $__plan_tools = uutils ]; then ls -dlnN "$@"; fi
}

# A folder and all in it, each ended by a NUL. Minimal images have no `find`.
tool_tree() {
  if tool_exists find; then LC_ALL=C find "$1" -print0
  else __plan_visit() { printf '%s\0' "$@"; }; __plan_walk "$1"; fi
}

# Changes with any edit below a folder.
tool_tree_signature() {
  if tool_exists find; then TZ=UTC0 find "$1" -exec stat "$__plan_as_signature" {} +
  else __plan_visit() { TZ=UTC0 stat "$__plan_as_signature" "$@"; }; __plan_walk "$1"; fi | tool_sum sha256
}

__plan_walk() {
  [ $# -gt 1 ] || [ -e "$1" ] || [ -L "$1" ] || return 0
  __plan_visit "$@"
  for __plan_path; do [ -L "$__plan_path" ] || [ ! -d "$__plan_path" ] || __plan_descend "${__plan_path%/}"; done
}

__plan_descend() {
  if [ ! -r "$1/" ] || [ ! -x "$1/" ]; then printf '%s: Permission denied\n' "$1" >&2; fi
  __plan_walk "$1"/*; __plan_walk "$1"/.[!.]*; __plan_walk "$1"/..?*
}

# Given a file, uutils' plain `sync` flushes every disk.
tool_flush() {
  case $__plan_tools in
    uutils) sync -d "$@" ;;
    bsd) if tool_exists fsync; then fsync "$@"; else sync; fi ;;
    *) sync "$@" ;;
  esac
}

# Flushes the filesystems that hold these paths, or all where `sync` is too old for that.
tool_flush_disks() {
  if [ $__plan_tools = bsd ]; then sync
  else sync -f "$@" || case $(sync --help 2>&1) in *-f*) return 1 ;; *) sync ;; esac; fi
}

# `tool_rename OLD NEW`. Without `-T`, which BusyBox has only since 1.34, `mv` would follow a link to a folder.
tool_rename() {
  case $__plan_tools in
    gnu | uutils) mv -fT "$1" "$2"; return ;;
    busybox)
      ! mv -fT "$1" "$2" 2>/dev/null || return 0
      case $(mv --help 2>&1) in *-T*) mv -fT "$1" "$2"; return ;; esac ;;
  esac
  [ ! -d "$2" ] || exit 197
  mv -f "$1" "$2"
}

# `tool_link TARGET NAME`
tool_link() { if [ $__plan_tools = bsd ]; then ln -sn -- "$1" "$2"; else ln -sT -- "$1" "$2"; fi; }

# OpenBSD's `touch` has no `-h`.
tool_touch() {
  if [ $__plan_tools != bsd ]; then touch -ch "$1"
  else touch -ch "$1" 2>/dev/null || { [ ! -L "$1" ] && touch -c "$1"; }; fi
}

# `tool_mkdir MODE FOLDER...` keeps an inherited setgid bit, which BusyBox's `mkdir -m` drops.
tool_mkdir() {
  __plan_mode=$1; shift
  if [ $__plan_tools = busybox ]; then (umask "$(printf %o $((0777 & ~0$__plan_mode)))"; mkdir "$@")
  else mkdir -m "$__plan_mode" "$@"; fi
}

# Gives the working folder the setgid bit that `mkdir` has dropped.
tool_inherit_setgid() { [ $__plan_kernel = bsd ] || [ ! -g .. ] || [ -g . ] || chmod g+s .; }

# Finishes `mkdir -m 700` from inside. An older uutils adds what a default ACL allows.
tool_close_folder() {
  [ $__plan_tools != uutils ] || case $(stat -c%a .) in *700) ;; *) chmod go-rwx . ;; esac
  tool_inherit_setgid
}

# Before 0.2, uutils' `mkdir` would make a folder of another name.
tool_allow_any_name() {
  case $__plan_version in
    'stat 0.0.'* | 'stat (uutils coreutils) 0.'[01].*)
      echo 'this version of uutils cannot handle a name that is not UTF-8' >&2; return 1 ;;
  esac
}

# Whether `tool_carry` can write through a descriptor. If not, it needs a folder that no other user can change.
tool_carries_safely() { [ $__plan_tools != uutils ]; }

# `tool_carry [-P] OLD... NEW` copies ACLs and extended attributes, where the host can, and perhaps
# the mode. For several, NEW is the folder that holds files of the same names.
tool_carry() {
  case $__plan_tools in
    gnu) cp --attributes-only --preserve=all --no-preserve=timestamps,ownership,links "$@" ;;
    uutils) cp --attributes-only --preserve=xattr "$@" ;;
  esac 2>/dev/null || :
}

# `tool_carry_acl OLD NEW` is for under a default ACL. Where OLD has none, most `cp`s leave NEW its folder's.
tool_carry_acl() {
  [ $__plan_kernel = bsd ] || ! tool_exists getfacl ||
    getfacl -cnpE "$1" 2>/dev/null | setfacl --set-file=- "$2" 2>/dev/null || :
}

# `tool_blame STATUS FOLDER` sets $status to the first, or to one of action/room.rs if the folder has
# no room. A shell's own `printf` and curl do not say why they failed, so it tries a write itself.
# Call it before the failed write is cleared away.
tool_blame() {
  status=$1
  case $1 in 0 | 19[2-7]) return 0 ;; esac
  [ -w "$2" ] || return 0
  set -- "$2" "$2/.plan-$$-room.tmp"
  __plan_said=$(exec 2>&1; set -C; LC_ALL=C dd if=/dev/urandom bs=65536 count=2 >"$2") ||
    if [ "$(__plan_free -Pk "$1")" -lt 128 ]; then status=194
    elif [ "$(__plan_free -i "$1")" -eq 0 ]; then status=193
    else case $__plan_said in *[Qq]uota*) status=192 ;; esac; fi 2>/dev/null
  rm -f "$2" 2>/dev/null || :
}

# The number before the last percentage that `df` prints, or plenty where it tells of no limit.
__plan_free() {
  set -f
  __plan_before='' __plan_left=''
  for __plan_word in $(LC_ALL=C df "$1" "$2"); do
    case $__plan_word in [1-9]*%) __plan_left=$__plan_before ;; 0% | -) __plan_left='' ;; esac
    __plan_before=$__plan_word
  done
  echo "${__plan_left:-1000000}"
}
