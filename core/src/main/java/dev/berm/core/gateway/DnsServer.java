package dev.berm.core.gateway;

import dev.berm.core.os.Fd;
import dev.berm.core.os.Sockets;
import dev.berm.core.rules.HostName;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Answers the sandbox's lookups from the policy alone. No query is ever passed on. */
public final class DnsServer {
  public static final int PORT = 53;

  private final LiveRules rules;
  private final FakeIpPool pool = new FakeIpPool();
  private final GatewayLog log;
  private @Nullable DnsQuery previous;

  DnsServer(LiveRules rules, GatewayLog log) {
    this.rules = rules;
    this.log = log;
  }

  /** The name that was given this address. Any other address is its own name. */
  public HostName hostAt(InetAddress address) {
    return pool.hostAt(address);
  }

  void serve(Fd socket) throws IOException {
    Optional<Sockets.Datagram> packet = Sockets.receive(socket, 512);
    Optional<DnsQuery> query = packet.flatMap(datagram -> DnsQuery.parse(datagram.content()));
    if (query.isPresent()) {
      Sockets.send(socket, answer(query.get()), packet.orElseThrow().sender());
    }
  }

  /** DNS over TCP, where each message follows its length. */
  public void serveStream(Fd socket) throws IOException {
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
      record(query, query.name(), RuleDecision.deny(RuleSource.builtIn("this is not a host name")));
      return query.noSuchName();
    }
    if (host.isLocal()) {
      return query.answer(AddressFamily.V4.loopback().getAddress());
    }
    if (host.toString().endsWith(".arpa")) {
      return query.noSuchName(); // a reverse lookup, which no rule could allow
    }
    RuleDecision decision = rules.current().mayResolve(host);
    record(query, host.toString(), decision);
    return decision.allowed() ? query.answer(pool.addressOf(host)) : query.noSuchName();
  }

  /** One lookup is two queries, for IPv4 and for IPv6, and is recorded once. */
  private void record(DnsQuery query, String name, RuleDecision decision) {
    boolean second =
        previous != null && previous.name().equals(query.name()) && previous.type() != query.type();
    previous = second ? null : query;
    if (!second) {
      log.lookup(name, decision);
    }
  }
}
