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

  /** A pod's supervisor. */
  record Remote(InetSocketAddress address, PodAuthentication authentication) implements Location {}

  record Entry(SandboxInfo info, Location location) {}

  /** Throws if these inputs could never make a sandbox here. */
  void check(SandboxPolicyInputs inputs);

  /** Returns once the sandbox takes commands. Its timeout counts from then. */
  SandboxInfo create(SandboxInfo info, SandboxPolicyInputs inputs, String keyName);

  /** Empty unless it is running. */
  Optional<Entry> find(String id);

  /** Like {@link #find}, but from a cache that may lag behind another server's changes. */
  default Optional<Entry> findCached(String id) {
    return find(id);
  }

  List<SandboxInfo> ownedBy(String owner);

  /** From the same cache as {@link #findCached}. */
  List<Entry> all();

  /** Sets a sandbox's end time to the one in this info. */
  void renew(SandboxInfo info);

  void end(String id, String cause);

  /** See {@link OwnerLog#page}. Empty if that owner has no such log. */
  Optional<Map<?, ?>> logs(String id, String owner, JsonBody query);

  /** Ends the sandboxes that have expired, or whose key is revoked. */
  void sweep(Predicate<String> revoked);

  @Override
  void close();
}
