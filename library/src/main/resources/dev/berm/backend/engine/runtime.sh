#!/bin/sh
# Edits the config.json of each new container, and runs the OCI runtime, which start.sh fills in.

previous=
for word; do
  if [ "$previous" = --bundle ]; then
    # containers.conf's variables miss a build's RUN steps. Unlike ENV, these stay out of the image.
    if [ -n "$BUILD_VARIABLES" ] && [ "${word#"$TMPDIR"/buildah}" != "$word" ]; then
      spec=$(cat "$word/config.json")
      printf '%s"env":[%s,%s' "${spec%%\"env\":\[*}" "$BUILD_VARIABLES" "${spec#*\"env\":\[}" >"$word/config.json"
    fi
    # The engine has no cgroup to give, and a runtime fails on a limit that it cannot set.
    # In a network namespace of its own, a container reaches the gateway's proxy through slirp4netns.
    sed -i -e 's/"resources":{/"ignored":{/' \
      -e '/"type":"network"/s|//127.0.0.1:@PROXY_PORT@"|//10.0.2.2:@PROXY_PORT@"|g' "$word/config.json"
  fi
  previous=$word
done
exec "@RUNTIME@" "$@"
