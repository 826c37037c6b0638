# shellcheck shell=sh disable=SC2154
# Reads the archive "$archive" with the tools that the host has.

magic() { od -An -N4 -tx1 <"$archive" | tr -d ' \t\n'; }

# libarchive's tar reads every format itself, and is all that a Mac or a BSD may have.
bsd_tar() {
  if tool_exists bsdtar; then bsdtar "$@"; return; fi
  case $(tar --version 2>/dev/null) in bsdtar*) tar "$@" ;; *) return 127 ;; esac
}

inflate() {
  if tool_exists "$1"; then "$@" <"$archive"; return; fi
  bsd_tar --version >/dev/null || { echo "the host has no $1" >&2; return 127; }
  bsd_tar -cf - @- <"$archive"
}

# Prints the tar without its compression.
tar_stream() {
  case $(magic) in
    1f8b* | 1f9d*) inflate gzip -dc ;;
    425a68*) inflate bzip2 -dc ;;
    fd377a58) inflate xz -dc ;;
    5d0000*) inflate lzma -dc ;;
    4c5a4950) inflate lzip -dc ;;
    894c5a4f) inflate lzop -dc ;;
    28b52ffd | 5?2a4d18) inflate zstd -dc --long=31 ;;
    *) cat <"$archive" ;;
  esac
}

# Of the programs called unzip, only Info-ZIP's takes `-v` alone.
zip_tool() {
  if unzip -v >/dev/null 2>&1; then echo info
  elif bsd_tar --version >/dev/null; then echo bsd
  elif tool_exists unzip; then echo busybox
  else echo none; fi
}

# Prints the zip's files end to end. Info-ZIP takes a name for a pattern, and exits with 1 for a warning.
zip_stream() {
  case $1,$archive in
    bsd,*) bsd_tar -xOf "$archive" ;;
    info,*[][*?\\]*) UNZIP='' UNZIPOPT='' unzip -p /dev/fd/4 4<"$archive" </dev/null || [ $? = 1 ] ;;
    info,*) UNZIP='' UNZIPOPT='' unzip -p "$archive" </dev/null || [ $? = 1 ] ;;
    *) unzip -p "$archive" </dev/null ;;
  esac
}
