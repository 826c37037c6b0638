# Takes a tar in base64, and prints the blocks that describe its members, each after its number.
# Then it prints "end" and the tar's length. It stops at a block that should be a header and is not.

BEGIN {
  digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
  for (i = 0; i < 64; i++) value[substr(digits, i + 1, 1)] = i
  zeros = "AAAAAAAAAAAAAAAA"
  # How many digits hold any one block.
  span = 688
  size_by_pax = -1
}

function byte(at,    place, rest, high, low) {
  at += lead; rest = at % 3; place = (at - rest) / 3 * 4 + rest
  high = value[substr(text, place + 1, 1)]; low = value[substr(text, place + 2, 1)]
  if (rest == 0) return high * 4 + int(low / 16)
  return rest == 1 ? high % 16 * 16 + int(low / 4) : high % 4 * 64 + low
}

function size_field(    at, code, size) {
  size = 0
  if (byte(124) >= 128) for (at = 125; at < 136; at++) size = size * 256 + byte(at)
  else for (at = 124; at < 136; at++) if ((code = byte(at)) >= 48) size = size * 8 + code - 48
  return size
}

function is_blank(    at) {
  if (substr(text, 5, 676) ~ /[^A]/) return 0
  for (at = 0; at < 4; at++) if (byte(at) || byte(511 - at)) return 0
  return 1
}

function has_checksum(    at, code) {
  for (at = 148; at < 156; at++) if ((code = byte(at)) && code != 32 && (code < 48 || code > 55)) return 0
  return byte(152)
}

function show(    short) {
  short = text; gsub(zeros, "_", short)
  printf "%.0f %s\n", block, short
}

# A file of 8 GiB or more has its size among the PAX records.
function read_records(    at, code) {
  for (at = 0; at < 512 && (code = byte(at)); at++) records = records (code < 127 ? sprintf("%c", code) : "?")
  if (more == 1 && match("\n" records, /\n[0-9]+ size=[0-9]+\n/)) {
    records = substr(records, RSTART, RLENGTH - 2); sub(/.*=/, "", records)
    size_by_pax = records + 0
  }
}

function read_block(    size) {
  if (more) {
    show()
    if (kind == 120) read_records()
    more--
  } else if (continues) {
    show(); continues = byte(504)
  } else if (!is_blank()) {
    show()
    if (!has_checksum()) { stopped = 1; exit }
    kind = byte(156); size = size_field(); records = ""
    # K, L, g and x describe what follows them.
    if (kind == 75 || kind == 76 || kind == 103 || kind == 120) {
      if (size > 1048576) { stopped = 1; exit }
      more = int((size + 511) / 512)
    } else {
      content = int(((size_by_pax < 0 ? size : size_by_pax) + 511) / 512); size_by_pax = -1
      # The map of a sparse file, S, may go on in further blocks.
      continues = kind == 83 && byte(482)
    }
  }
  block++
  if (!continues) { block += content; content = 0 }
  lead = block * 512 % 3; wanted = (block * 512 - lead) / 3 * 4
}

{
  seen += length($0); last = $0
  if (seen <= wanted) { held = ""; next }
  held = held $0
  while (wanted + span <= seen) {
    held = substr(held, length(held) - (seen - wanted) + 1)
    text = substr(held, 1, span); read_block()
  }
}

END {
  if (stopped) exit
  while (wanted < seen) {
    text = substr(held, length(held) - (seen - wanted) + 1); gsub(/=/, "A", text)
    while (length(text) < span) text = text zeros
    text = substr(text, 1, span); read_block()
    if (stopped) exit
  }
  printf "end %.0f\n", seen / 4 * 3 - gsub(/=/, "", last)
}
