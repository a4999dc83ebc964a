#!/bin/sh
# Runs the containers' health checks, for which podman would need systemd's timers.

# Keeps Docker's schedule: a check after each interval, which is at most 5 s in the start period.
check() {
  sleep 1 # so that a short-lived container costs no inspection
  times=$("$PODMAN" container inspect --format \
    '{{with .Config.Healthcheck}}{{.Interval.Milliseconds}} {{.StartPeriod.Milliseconds}}{{end}}' "$1")
  [ -n "$times" ] || return
  interval=${times% *} starting=${times#* } slept=1000
  [ "$interval" != 0 ] || interval=30000
  while :; do
    wait=$((starting > 0 && interval > 5000 ? 5000 : interval))
    [ $wait -le $slept ] || sleep $((wait - slept))e-3
    "$PODMAN" healthcheck run "$1"
    case $? in
      0) starting=0 slept=0 ;;
      1) starting=$((starting - wait)) slept=0 ;;
      *) return ;; # the container has stopped, or its test is NONE
    esac
  done
}

sleep 1 # the service starts first, and --since replays what happens meanwhile
"$PODMAN" events --since 1 --filter event=start --filter event=died --format '{{.Status}} {{.ID}}' |
  while read -r event container; do
    timer=$XDG_RUNTIME_DIR/timer-$container
    if read -r pid <"$timer"; then
      kill "$pid"
      rm "$timer"
    fi
    if [ "$event" = start ]; then
      {
        check "$container"
        rm "$timer"
      } &
      echo $! >"$timer"
    fi
  done
