#!/bin/sh
# Stands in front of the OCI runtime, to give a build's RUN steps the gateway's proxy and
# certificates: containers.conf's variables reach only containers. Unlike ENV, these stay out of the image.
case " $* :$PWD" in
  *" create "*:"$TMPDIR"/buildah*)
    spec=$(cat config.json)
    printf '%s"env":[%s,%s' "${spec%%\"env\":\[*}" "$BUILD_VARIABLES" "${spec#*\"env\":\[}" >config.json
    ;;
esac
exec "@RUNTIME@" "$@"
