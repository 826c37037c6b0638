# shellcheck shell=sh disable=SC2154,SC3013 # wiring.rs sets the variables, and every sh has -ef and -nt
# Prints what ties the unit $name to other units and to its files. The arguments are the folders of unit files.
shown=$(manager show -p "Id,FragmentPath,SourcePath,Accept,Triggers,TriggeredBy,$ties" -- "$name") || exit
printf '%s\n' "$shown"
property() { printf '%s\n' "$shown" | sed -n "s/^$1=//p"; }
id=$(property Id) file=$(property FragmentPath) source=$(property SourcePath)

# A unit that is not in use is loaded anew from the generator's old output, and so never looks stale.
if [ -f "$source" ] && [ "${file#"$runtime"/generator}" != "$file" ]; then
  for f in "$source" "$source.d"/*.conf; do [ ! "$f" -nt "$file" ] || echo NewerSource=yes; done
fi

# Links have the unit's own name, or are aliases of its file.
type=${id##*.} template=$id own=$id alias='*'
case $id in *@*) template=${id%%@*}@.$type alias="*@${id#*@}" ;; esac
[ "$is_template" = false ] || id=$template own='' alias='*'

for n in "$id" "$template"; do
  for d; do [ ! -e "$d/$n" ] || { file=$d/$n; break 2; }; done
done
sections() { sed -nE '/^[[:space:]]*\[(Install|Unit)\]/,/^[[:space:]]*\[[^IU]/s/^/|/p' "$1" 2>/dev/null; echo; }
[ ! -f "$file" ] || { echo Main=; sections "$file"; }
for d; do
  for f in "$d/$id.d"/*.conf "$d/$template.d"/*.conf; do
    [ ! -f "$f" ] || { printf 'DropIn=%s\n' "$f"; sections "$f"; }
  done
done

links() {
  for f in "$2"/* "$2"/*.wants/* "$2"/*.requires/* "$2"/*.upholds/*; do
    [ -L "$f" ] || continue
    # shellcheck disable=SC2254 # it is a pattern
    case ${f##*/} in
      "$own") ;;
      "${id%%@*}"@*."$type") [ -z "$own" ] || continue ;;
      $alias) [ "$f" -ef "$file" ] || continue ;;
      *) continue ;;
    esac
    printf '%s=%s\n' "$1" "$f"
  done
}
links Link "$1"
links RuntimeLink "$runtime/$kind"
for d in "$runtime"/generator*; do links GeneratedLink "$d"; done
