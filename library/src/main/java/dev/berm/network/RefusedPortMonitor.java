package dev.berm.network;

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
import dev.berm.state.HostEnvironment;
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
public final class RefusedPortMonitor {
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
  private final NetworkAudit audit;
  private Set<Integer> listening = Set.of();
  private long checked = System.nanoTime() - RECHECK_NANOS;

  public RefusedPortMonitor(NetworkRules rules, NetworkAudit audit) {
    this.rules = rules;
    this.audit = audit;
  }

  public static Fd open(SocketSource sockets) throws IOException {
    Fd socket = sockets.open(Sockets.INET, Sockets.RAW, 6 /* TCP */);
    Sockets.filter(socket, REFUSALS);
    return socket;
  }

  public void serve(Fd socket) {
    Optional<Sockets.Datagram> packet = Sockets.receive(socket, TCP_HEADER + 2);
    int port =
        packet.map(reset -> (int) ByteBuffer.wrap(reset.content()).getChar(TCP_HEADER)).orElse(0);
    if (!rules.published().containsKey(port) && hostListensOn(port)) {
      Endpoint to = new Endpoint(HostName.LOCALHOST, port);
      RuleDecision decision = rules.mayConnect(to);
      if (!decision.allowed()) {
        audit.refusedConnection(to, decision);
      }
    }
  }

  private boolean hostListensOn(int port) {
    if (System.nanoTime() - checked >= RECHECK_NANOS) {
      listening =
          Stream.of("/proc/net/tcp", "/proc/net/tcp6")
              .flatMap(table -> HostEnvironment.textOf(FilePath.of(table)).lines())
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
