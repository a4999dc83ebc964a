#!/bin/sh
# Edits the config.json of each new container, and runs the OCI runtime, which start.sh fills in.

previous=
for word; do
  if [ "$previous" = --bundle ]; then
    # The engine has no cgroup to give, and a runtime fails on a limit that it cannot set.
    sed -i 's/"resources":{/"ignored":{/' "$word/config.json"
    # containers.conf's variables miss a build's RUN steps. Unlike ENV, these stay out of the image.
    if [ -n "$BUILD_VARIABLES" ] && [ "${word#"$TMPDIR"/buildah}" != "$word" ]; then
      spec=$(cat "$word/config.json")
      printf '%s"env":[%s,%s' "${spec%%\"env\":\[*}" "$BUILD_VARIABLES" "${spec#*\"env\":\[}" >"$word/config.json"
    fi
  fi
  previous=$word
done
exec "@RUNTIME@" "$@"
