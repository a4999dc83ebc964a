package dev.berm.network;

import dev.berm.core.gateway.GatewayLog;
import dev.berm.core.gateway.Listener;
import dev.berm.core.gateway.SocketSource;
import dev.berm.core.os.Bpf;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Sockets;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostName;
import dev.berm.core.rules.NetworkRules;
import dev.berm.core.rules.RuleDecision;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Notices when the sandbox connects to a port of its own localhost where nothing listens, but where
 * this machine has a service. The kernel refuses that by itself; this is for the log and the
 * summary.
 */
final class RefusedPortMonitor {
  private static final int TCP_HEADER = 20;
  private static final int RESET = 0x04 << 16;

  /** Keeps RST packets with sequence number zero, which answer a SYN to a closed port. */
  private static final List<Bpf> REFUSALS =
      List.of(
          new Bpf(Bpf.LOAD_WORD, TCP_HEADER + 12),
          new Bpf(Bpf.JUMP_IF_ANY_BIT, 0, 3, RESET),
          new Bpf(Bpf.LOAD_WORD, TCP_HEADER + 4),
          new Bpf(Bpf.JUMP_IF_EQUAL, 0, 1, 0),
          new Bpf(Bpf.RETURN, TCP_HEADER + 2),
          new Bpf(Bpf.RETURN, 0));

  private static final long RECHECK_NANOS = 1_000_000_000;

  private final Supplier<NetworkRules> rules;
  private final Set<Integer> published;

  private Set<Integer> listening = Set.of();
  private long checked = System.nanoTime() - RECHECK_NANOS;

  private RefusedPortMonitor(Supplier<NetworkRules> rules, Set<Integer> published) {
    this.published = published;
    this.rules = rules;
  }

  static Listener open(SocketSource sockets, Supplier<NetworkRules> rules, Set<Integer> published)
      throws IOException {
    Fd socket = sockets.open(Sockets.INET, Sockets.RAW, 6 /* TCP */);
    Sockets.filter(socket, REFUSALS);
    RefusedPortMonitor monitor = new RefusedPortMonitor(rules, published);
    return new Listener.Datagram(socket, gateway -> monitor.read(socket, gateway.log()));
  }

  private void read(Fd socket, GatewayLog log) {
    Optional<Sockets.Datagram> packet = Sockets.receive(socket, TCP_HEADER + 2);
    int port =
        packet.map(reset -> (int) ByteBuffer.wrap(reset.content()).getChar(TCP_HEADER)).orElse(0);
    if (!published.contains(port) && hostListensOn(port)) {
      Endpoint to = new Endpoint(HostName.LOCALHOST, port);
      RuleDecision decision = rules.get().mayConnect(to);
      if (!decision.allowed()) {
        log.connection("connect", to, decision);
      }
    }
  }

  private boolean hostListensOn(int port) {
    if (System.nanoTime() - checked >= RECHECK_NANOS) {
      listening =
          Stream.of("/proc/net/tcp", "/proc/net/tcp6")
              .flatMap(table -> OsText.ofFile(FilePath.of(table)).lines())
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
