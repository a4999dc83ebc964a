package dev.berm.network;

import static java.util.Objects.requireNonNull;

import dev.berm.address.Endpoint;
import dev.berm.policy.Decision;
import dev.berm.policy.NetworkRules;
import dev.berm.settings.NetworkMode;
import dev.berm.sys.Errno;
import dev.berm.sys.Fd;
import dev.berm.sys.Sockets;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.List;

/** Connects to the outside: it resolves a name once, judges the addresses, and dials those. */
final class Dialer {
  private static final int NEXT_ADDRESS_MILLIS = 3_000;
  private static final int LAST_ADDRESS_MILLIS = 30_000;

  /** A connection that the policy forbids. It has been recorded. */
  static final class Refused extends IOException {
    final transient Decision decision;

    Refused(Decision decision) {
      super(decision.rule().toString());
      this.decision = decision;
    }
  }

  private final NetworkRules rules;
  private final Traffic traffic;

  Dialer(NetworkRules rules, Traffic traffic) {
    this.rules = rules;
    this.traffic = traffic;
  }

  Fd dial(Endpoint to) throws IOException {
    Decision decision = rules.mayConnect(to);
    if (!decision.allowed()) {
      throw refuse(to, decision);
    }
    List<InetAddress> usable = new ArrayList<>();
    Decision refusal = decision;
    for (InetAddress address : resolve(to)) {
      Decision verdict =
          rules.mayDial(
              to, address, rules.mode() == NetworkMode.PUBLIC && isOnNetworkCard(address));
      if (verdict.allowed()) {
        usable.add(address);
      } else if (refusal.allowed()) {
        refusal = verdict;
      }
    }
    if (usable.isEmpty()) {
      throw refuse(to, refusal);
    }
    traffic.connection(to, usable, decision);
    return connect(to, usable);
  }

  Refused refuse(Endpoint to, Decision decision) {
    traffic.connection(to, List.of(), decision);
    return new Refused(decision);
  }

  private List<InetAddress> resolve(Endpoint to) throws IOException {
    if (to.host().isLocal()) {
      return List.of(Family.V4.loopback(), Family.V6.loopback());
    }
    if (to.host().address().isPresent()) {
      return List.of(to.host().address().get());
    }
    try {
      return List.of(InetAddress.getAllByName(to.host().toString()));
    } catch (UnknownHostException e) {
      traffic.failure(to, "the host cannot resolve this name");
      throw e;
    }
  }

  /** A connection from this machine to its own public address would get past its firewall. */
  private static boolean isOnNetworkCard(InetAddress address) throws IOException {
    NetworkInterface card = NetworkInterface.getByInetAddress(address);
    return card != null && !card.isLoopback();
  }

  private Fd connect(Endpoint to, List<InetAddress> addresses) throws IOException {
    Errno first = null;
    for (int i = 0; i < addresses.size(); i++) {
      InetAddress address = addresses.get(i);
      int patience = i + 1 < addresses.size() ? NEXT_ADDRESS_MILLIS : LAST_ADDRESS_MILLIS;
      try {
        return Sockets.connect(
            Sockets.tcp(address), new InetSocketAddress(address, to.port()), patience);
      } catch (Errno e) {
        first = first == null ? e : first;
      }
    }
    traffic.failure(to, requireNonNull(first).getMessage());
    throw first;
  }
}
