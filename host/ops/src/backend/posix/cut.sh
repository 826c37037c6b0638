# shellcheck shell=sh disable=SC2016,SC2086,SC2154
# Cuts members out of the stream on descriptor 3. A line of input stands for one: how many bytes lie
# before it, its length, 1 if it is sparse, and a name. No tool here may read past what it is asked for.

# One dd does it where it counts bytes, but BusyBox's skips them one at a time.
choose_dd() {
  whole=iflag=fullblock exact=iflag=fullblock,skip_bytes,count_bytes
  [ "$(echo abcde | { dd bs=9 $exact skip=1 count=2; cat; } 2>/dev/null)" != bcde ] || return 0
  exact=
  dd $whole count=0 </dev/null 2>/dev/null || whole=
}

pour() {
  if [ -z "$whole" ]; then [ "$1" = 0 ] || dd bs=1 count="$1"; return; fi
  [ "$1" -lt 65536 ] || dd bs=65536 $whole count=$(($1 / 65536)) || return
  [ $(($1 % 65536)) = 0 ] || dd bs=$(($1 % 65536)) $whole count=1
}

take() {
  if [ -z "$exact" ] || [ "$1" -gt 4096 ]; then pour "$1" >/dev/null; set -- 0 "$2"; fi
  if [ -n "$exact" ]; then dd bs=65536 $exact skip="$1" count="$2"; else pour "$2"; fi
}

# A sparse member is cut out with its headers, and tar fills in the holes.
member() {
  if [ "$3" = 0 ]; then take "$1" "$2" <&3 2>/dev/null; return; fi
  { take "$1" "$2" <&3 2>/dev/null; dd if=/dev/zero bs=1024 count=1 2>/dev/null; } | fill_holes ||
    echo failed >&5
}

fill_holes() {
  if tar --sparse --version >/dev/null 2>&1; then tar -xOf -; return; fi
  bsd_tar -xOf - || { echo "the host's tar cannot read a sparse file" >&2; return 1; }
}

cut_with_dd() {
  choose_dd
  while read -r skip size sparse name; do
    case $1 in
      save) member "$skip" "$size" "$sparse" >"$name" || return ;;
      print) member "$skip" "$size" "$sparse" ;;
      hash) member "$skip" "$size" "$sparse" | hash_member "$size" ;;
      crc) member "$skip" "$size" "$sparse" | gzip -1 | tail -c 8 | od -An -N4 -tx1 ;;
    esac
  done
}

# The same, without processes for each member. Debian's smallest perl lacks Digest::SHA, and there
# one sha256sum reads a hundred members, each from a pipe of its own.
cut_with_perl() {
  perl -e '
    my ($sink, $sha) = ($ARGV[0], eval { require Digest::SHA; Digest::SHA->new(256) });
    my @members = map { [split] } <STDIN>;
    open(my $in, "<&=3") or die "$!\n";
    binmode $in; binmode STDOUT; $| = 1; $^F = 1000;
    sub pour {
      my ($left, $use) = @_;
      while ($left > 0) {
        my $count = sysread($in, my $bytes, $left < 65536 ? $left : 65536) or exit 1;
        $use->($bytes); $left -= $count;
      }
    }
    sub take { pour($_[0][0], sub {}); pour($_[0][1], $_[1]) }
    sub fill {
      my ($member, $out) = @_;
      binmode $out; take($member, sub { print $out $_[0] or die "$!\n" }); close $out or die "$!\n";
    }
    sub hash_together {
      my @pipes = map { pipe(my $from, my $to) or die "$!\n"; [$from, $to] } @_;
      my $child = fork // die "$!\n";
      close $_->[$child ? 0 : 1] for @pipes;
      $child or exec("sha256sum", map { "/proc/self/fd/" . fileno $_->[0] } @pipes) or die "$!\n";
      fill($_[$_], $pipes[$_][1]) for 0 .. $#_;
      waitpid $child, 0;
    }
    while (my $member = shift @members) {
      if ($sink eq "print") { take($member, sub { print $_[0] }) }
      elsif ($sink eq "save") { open(my $out, ">", $member->[3]) or die "$!\n"; fill($member, $out) }
      elsif ($sha) { take($member, sub { $sha->add($_[0]) }); print $sha->hexdigest, "\n" }
      elsif (-d "/proc/self/fd") { hash_together($member, splice(@members, 0, 99)) }
      else { open(my $out, "|-", "sha256sum") or die "$!\n"; fill($member, $out) }
    }' "$1"
}
