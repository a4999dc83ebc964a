package dev.berm.core.gateway;

import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.RuleDecision;
import java.net.InetAddress;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/** Records what the gateway decides. A method that throws refuses what it was to record. */
public interface GatewayLog {
  /** The bytes that have passed to and from one host and port. */
  record Traffic(AtomicLong sent, AtomicLong received) {}

  void lookup(String name, RuleDecision decision);

  /** The action is "connect", "accept" or "close". */
  void connection(String action, Endpoint to, RuleDecision decision);

  /** Returns what logs one such connection, so that a burst formats its event only once. */
  Runnable allowedConnection(Endpoint to, List<InetAddress> addresses, RuleDecision decision);

  /** An allowed connection could not be made. */
  void failure(Endpoint to, String reason);

  Traffic traffic(Endpoint to);
}
