package dev.berm.server;

import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/** The sandboxes of a server, on this machine or in a cluster. Any thread may use it. */
public interface SandboxRegistry extends AutoCloseable {
  /** Where a sandbox's commands, files and ports are served. */
  sealed interface Location permits HostedSandbox, Remote {}

  /** A pod, and the secret by which it knows a server. */
  record Remote(InetSocketAddress address, String secret) implements Location {
    public static final String HEADER = "Berm-Pod-Secret";
  }

  record Entry(SandboxInfo info, Location location) {}

  /** Stops if these terms could never make a sandbox here. */
  void check(SandboxPolicyInputs inputs);

  /** Returns once it takes commands, with its timeout counted from then. */
  SandboxInfo create(SandboxInfo info, SandboxPolicyInputs inputs, String keyName);

  /** Empty unless it is running. */
  Optional<Entry> find(String id);

  /** Like {@link #find}, but it may not know yet what another server has just changed. */
  default Optional<Entry> findCached(String id) {
    return find(id);
  }

  List<SandboxInfo> ownedBy(String owner);

  /** As far as {@link #findCached} knows. */
  List<Entry> all();

  /** Gives a sandbox the end that this lease has. */
  void renew(SandboxInfo info);

  void end(String id, String cause);

  /** See {@link OwnerLog#page}. Empty if that owner has no such log. */
  Optional<Map<?, ?>> logs(String id, String owner, JsonBody query);

  /** Ends what has expired, and the sandboxes of some owners. */
  void sweep(Predicate<String> revoked);

  @Override
  void close();
}
