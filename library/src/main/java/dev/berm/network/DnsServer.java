package dev.berm.network;

import dev.berm.address.HostName;
import dev.berm.policy.Decision;
import dev.berm.settings.Rule;
import dev.berm.sys.Fd;
import dev.berm.sys.Sockets;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Answers the sandbox's lookups from the policy alone. No query is ever passed on. */
final class DnsServer {
  static final int PORT = 53;

  private final LiveRules rules;
  private final StandIns standIns;
  private final Traffic traffic;
  private @Nullable DnsQuery previous;

  DnsServer(LiveRules rules, StandIns standIns, Traffic traffic) {
    this.rules = rules;
    this.standIns = standIns;
    this.traffic = traffic;
  }

  void serve(Fd socket) throws IOException {
    Optional<Sockets.Datagram> packet = Sockets.receive(socket, 512);
    Optional<DnsQuery> query = packet.flatMap(datagram -> DnsQuery.parse(datagram.content()));
    if (query.isPresent()) {
      Sockets.send(socket, answer(query.get()), packet.orElseThrow().sender());
    }
  }

  /** Answers on a connection, where each message follows its length, until the client has done. */
  void serveStream(Fd socket) throws IOException {
    for (byte[] length = socket.readUpTo(2); length.length == 2; length = socket.readUpTo(2)) {
      Optional<DnsQuery> query = DnsQuery.parse(socket.readUpTo(ByteBuffer.wrap(length).getChar()));
      byte[] answer = answer(query.orElseThrow(() -> new IOException("this is not a DNS query")));
      socket.write(
          ByteBuffer.allocate(2 + answer.length).putChar((char) answer.length).put(answer).array());
    }
  }

  private synchronized byte[] answer(DnsQuery query) {
    HostName host;
    try {
      host = HostName.parse(query.name());
    } catch (IllegalArgumentException e) {
      record(query, query.name(), Decision.deny(Rule.builtIn("this is not a host name")));
      return query.noSuchName();
    }
    if (host.isLocal()) {
      return query.answer(Family.V4.loopback().getAddress());
    }
    if (host.toString().endsWith(".arpa")) {
      return query.noSuchName(); // a reverse lookup, which no rule could allow
    }
    Decision decision = rules.current().mayResolve(host);
    record(query, host.toString(), decision);
    return decision.allowed() ? query.answer(standIns.addressOf(host)) : query.noSuchName();
  }

  /** One lookup is two queries, for IPv4 and for IPv6, and is recorded once. */
  private void record(DnsQuery query, String name, Decision decision) {
    boolean second =
        previous != null && previous.name().equals(query.name()) && previous.type() != query.type();
    previous = second ? null : query;
    if (!second) {
      traffic.lookup(name, decision);
    }
  }
}
