package dev.berm.network;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Only text is matched here: no socket is touched. */
class SocketDenylistTest {
  private final SocketDenylist list = new SocketDenylist(Map.of());

  @ParameterizedTest
  @CsvSource({
    "/var/run/docker.sock, dockerd, container engine",
    "/run/user/1000/podman/podman.sock, podman, container engine",
    "/run/containerd/containerd.sock.ttrpc, containerd-shim, container engine",
    "/var/run/crio/crio.sock, crio, container engine",
    "/run/buildkit/buildkitd.sock, buildkitd, container engine",
    "/run/libvirt/virtqemud-sock, virtqemud, virtual machines",
    "/var/snap/lxd/common/lxd/unix.socket, lxd, virtual machines",
    "/var/lib/incus/unix.socket.user, incusd, virtual machines",
    "/run/dbus/system_bus_socket, dbus-daemon, D-Bus",
    "/run/user/1000/bus, dbus-broker, D-Bus",
    "/run/user/1000/systemd/private, systemd, service or package manager",
    "/tmp/.X11-unix/X0, Xorg, display server",
    "/run/user/1000/wayland-0, kwin_wayland, display server",
    "/tmp/tmux-1000/default, tmux: server, multiplexer",
    "/run/screen/S-me/12.pts-0.box, SCREEN, multiplexer",
    "/run/user/1000/nvim.4242.0, nvim, editor",
    "/run/user/1000/emacs/server, emacs-29.1, editor",
    "/tmp/vscode-ipc-1f.sock, code, editor",
    "/tmp/ssh-XXab/agent.77, ssh-agent, key agent",
    "/run/user/1000/gnupg/S.gpg-agent.extra, gpg-agent, key agent",
    "/proc/self/fd/12/control, berm-init, Berm"
  })
  void eachKindIsKnownByItsPathAndByItsProgram(String path, String program, String reason) {
    assertThat(list.reasonForPath(path).orElseThrow()).contains(reason);
    assertThat(list.reasonForProgram(program).orElseThrow()).contains(reason);
    assertThat(list.isDatabase(path)).isFalse();
  }

  @ParameterizedTest
  @CsvSource({
    "/var/run/postgresql/.s.PGSQL.5432, postgres",
    "/run/mysqld/mysqld.sock, mariadbd",
    "/home/me/src/docker/redis.sock, redis-server",
    "/run/user/1000/devenv-1a/valkey.sock, valkey-server",
    "/tmp/mongodb-27017.sock, mongod"
  })
  void databasesPass(String path, String program) {
    assertThat(list.reasonForPath(path)).isEmpty();
    assertThat(list.reasonForProgram(program)).isEmpty();
    assertThat(list.isDatabase(path)).isTrue();
  }

  @Test
  void aVariableNamesASocketInAnyOfItsForms() {
    SocketDenylist named =
        new SocketDenylist(
            Map.of(
                "DOCKER_HOST", "unix:///made-up/a",
                "DBUS_SESSION_BUS_ADDRESS", "unix:path=/made-up/b,guid=1",
                "TMUX", "/made-up/c,123,0"));
    assertThat(named.reasonForPath("/made-up/a").orElseThrow()).contains("container");
    assertThat(named.reasonForPath("/made-up/b").orElseThrow()).contains("D-Bus");
    assertThat(named.reasonForPath("/made-up/c").orElseThrow()).contains("multiplexer");
    assertThat(named.reasonForPath("/made-up")).isEmpty();
  }
}
