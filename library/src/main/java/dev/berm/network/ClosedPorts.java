package dev.berm.network;

import dev.berm.address.Endpoint;
import dev.berm.address.HostName;
import dev.berm.host.Host;
import dev.berm.policy.Decision;
import dev.berm.policy.NetworkRules;
import dev.berm.sys.Bpf;
import dev.berm.sys.Fd;
import dev.berm.sys.Sockets;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Notices when the sandbox knocks at a port of its own localhost where nothing listens, but where
 * the host has a service. The kernel refuses that by itself; this is for the log and the summary.
 */
final class ClosedPorts {
  private static final int TCP_HEADER = 20;
  private static final int RESET = 0x04 << 16;

  /** Keeps resets with sequence number zero, which answer a knock at a closed port. */
  private static final List<Bpf> REFUSALS =
      List.of(
          new Bpf(Bpf.LOAD_WORD, TCP_HEADER + 12),
          new Bpf(Bpf.JUMP_IF_ANY_BIT, 0, 3, RESET),
          new Bpf(Bpf.LOAD_WORD, TCP_HEADER + 4),
          new Bpf(Bpf.JUMP_IF_EQUAL, 0, 1, 0),
          new Bpf(Bpf.RETURN, TCP_HEADER + 2),
          new Bpf(Bpf.RETURN, 0));

  private static final long RECHECK_NANOS = 1_000_000_000;

  private final NetworkRules rules;
  private final Traffic traffic;
  private Set<Integer> listening = Set.of();
  private long checked = System.nanoTime() - RECHECK_NANOS;

  ClosedPorts(NetworkRules rules, Traffic traffic) {
    this.rules = rules;
    this.traffic = traffic;
  }

  static Fd open(SocketSource sockets) throws IOException {
    Fd socket = sockets.open(Sockets.INET, Sockets.RAW, 6 /* TCP */);
    Sockets.filter(socket, REFUSALS);
    return socket;
  }

  void serve(Fd socket) {
    Optional<Sockets.Datagram> packet = Sockets.receive(socket, TCP_HEADER + 2);
    int port =
        packet.map(reset -> (int) ByteBuffer.wrap(reset.content()).getChar(TCP_HEADER)).orElse(0);
    if (!rules.published().containsKey(port) && hostListensOn(port)) {
      Endpoint to = new Endpoint(HostName.LOCALHOST, port);
      Decision decision = rules.mayConnect(to);
      if (!decision.allowed()) {
        traffic.refusedConnection(to, decision);
      }
    }
  }

  private boolean hostListensOn(int port) {
    if (System.nanoTime() - checked >= RECHECK_NANOS) {
      listening =
          Stream.of("/proc/net/tcp", "/proc/net/tcp6")
              .flatMap(table -> Host.textOf(FilePath.of(table)).lines())
              .map(line -> OsText.split(line, ' '))
              .filter(fields -> fields.size() > 3 && fields.get(3).equals("0A"))
              .map(fields ->
                  Integer.parseInt(fields.get(1).substring(fields.get(1).indexOf(':') + 1), 16))
              .collect(Collectors.toSet());
      checked = System.nanoTime();
    }
    return listening.contains(port);
  }
}
