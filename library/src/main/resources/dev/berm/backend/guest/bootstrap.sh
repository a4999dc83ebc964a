#!/bin/sh
# Starts berm-guest on a remote machine. RemoteConnection.java answers it, and sends it as one line
# without these comments. A login shell such as csh or fish then sees it between single quotes, so
# each line is whole commands, with no single quote, backslash or exclamation mark.
folder=$HOME/.local/state/berm/remote/v1
[ -d "$folder" ] || (umask 077 && mkdir -p "$folder") || exit
cd "$folder" || exit
# The first echo ends any line that the shell's start-up files have left open.
echo && echo "berm-remote $(uname -sm)"
read -r hash size || exit
guest=./guest-$hash upload=./upload-$$
# Without sha256sum, the cache cannot be verified, so the program is sent each time.
hashed() { sha256sum 2>/dev/null <"$1"; }
[ "$(hashed "$guest")" = "$hash  -" ] && echo ready && exec "$guest" relay
# The programs of earlier versions, and what a dropped upload has left.
find guest-* upload-* -prune -mtime +14 -exec rm -f {} + 2>/dev/null
echo send
head -c "$size" >"$upload" && [ "$(wc -c <"$upload")" -eq "$size" ] && sum=$(hashed "$upload" || echo "$hash  -")
[ "${sum-}" = "$hash  -" ] && chmod 500 "$upload" && mv -f "$upload" "$guest" && echo ready && exec "$guest" relay
rm -f "$upload"
echo "cannot store berm-guest in $folder" >&2
exit 1
