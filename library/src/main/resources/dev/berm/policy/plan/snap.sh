#!/bin/sh
# Stands in for /usr/bin/snap, to which each program in /snap/bin is a link. The real one needs snapd
# and the privileges of snap-confine. This starts the program as its snap.yaml says.
app=${0##*/}
if [ "$app" = snap ]; then
  if [ "${1-}" != run ] || [ $# -lt 2 ]; then
    echo "snap: snapd is out of reach in Berm's sandbox; only installed programs run here" >&2
    exit 1
  fi
  app=$2
  shift 2
fi
# An alias is a link to another name in /snap/bin, and so may be a link of the user's.
link=$0
[ "${0##*/}" != snap ] || link=/snap/bin/$app
while target=$(readlink "$link") && [ "${target##*/}" != snap ]; do
  app=${target##*/}
  case $target in
    /*) link=$target ;;
    *) link=${link%/*}/$target ;;
  esac
done

export SNAP_INSTANCE_NAME="${app%%.*}"
export SNAP_NAME="${SNAP_INSTANCE_NAME%%_*}"
SNAP_REVISION=$(readlink "/snap/$SNAP_INSTANCE_NAME/current")
export SNAP_REVISION SNAP="/snap/$SNAP_INSTANCE_NAME/$SNAP_REVISION" SNAP_REAL_HOME="$HOME"
export SNAP_USER_COMMON="$HOME/snap/$SNAP_INSTANCE_NAME/common"
export SNAP_USER_DATA="$HOME/snap/$SNAP_INSTANCE_NAME/$SNAP_REVISION"
mkdir -p "$SNAP_USER_COMMON" "$SNAP_USER_DATA" 2>/dev/null
case $app in
  *.*) app=${app#*.} ;;
  *) app=$SNAP_NAME ;;
esac

# Prints the snap's variables, the program's own, and its command, as lines for this shell.
eval "$(awk -v app="$app" '
  function plain(text) {
    if (text ~ /^["\047]/) text = substr(text, 2, length(text) - 2)
    return text
  }
  function program(text) {
    sub(/^[$]SNAP\//, "", text)
    return " \"$SNAP\"/" text
  }
  /^ *- / {
    if (path == "/apps/" app "/command-chain") chain = chain program(plain($2))
    next
  }
  /^ *[^ #][^ ]*:( |$)/ {
    indent = match($0, /[^ ]/)
    while (depth > 0 && indents[depth] >= indent) depth--
    key = substr($1, 1, length($1) - 1)
    value = $0
    sub(/^[^:]*: */, "", value)
    parent = paths[depth]
    path = paths[++depth] = parent "/" key
    indents[depth] = indent
    setting = "export " key "=\"" plain(value) "\"\n"
    if (parent == "/environment") shared = shared setting
    if (parent == "/apps/" app "/environment") own = own setting
    if (path == "/apps/" app "/command") command = program(plain(value))
  }
  END { if (command != "") print shared own "exec" chain command " \"$@\"" }
' "$SNAP/meta/snap.yaml")"
echo "snap: $SNAP has no program $app" >&2
exit 127
