package dev.berm.server;

import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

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

  /** The running ones. */
  List<SandboxInfo> ownedBy(String owner);

  /** From the same cache as {@link #findCached}. */
  List<Entry> all();

  /** Sets a sandbox's end time to the one in this info. */
  void renew(SandboxInfo info);

  /** Narrows a running sandbox's network to the options in this info, and records them. */
  void narrow(SandboxInfo info);

  /** A running sandbox's, between two times in seconds since 1970. Oldest first, in E2B's form. */
  List<?> metrics(SandboxInfo info, long start, long end);

  /** Ends a running or paused sandbox, and deletes its files. */
  void end(String id, String cause);

  /** The body with which a running sandbox was asked for, with its network as narrowed since. */
  JsonBody request(String id);

  /**
   * Returns once a running sandbox's files are on disk, and its processes are frozen or ended. If
   * it throws, the sandbox is still running.
   */
  void pause(SandboxInfo info, boolean keepProcesses);

  /** Empty unless it is paused, and that owner's if one is given. */
  Optional<PausedSandbox> findPaused(String id, Optional<String> owner);

  /** For a signed link, which names no sandbox. */
  Optional<PausedSandbox> findPausedByToken(Predicate<String> token);

  /** Also true if its record is damaged, so that its owner can still kill it. */
  boolean hasPaused(String id, String owner);

  Stream<SandboxInfo> pausedOf(String owner);

  /**
   * Like {@link #create}, with a paused sandbox's files. Its processes go on if they are wanted,
   * still exist, and started under the same policy. If it throws, the sandbox is still paused.
   */
  SandboxInfo resume(
      SandboxInfo info, SandboxPolicyInputs inputs, String keyName, boolean keepProcesses);

  /** Stores the files of the running sandbox that the snapshot names, as of one moment. */
  void snapshot(Snapshot snapshot);

  List<Snapshot> snapshotsOf(String owner);

  /** Sandboxes that were made from it keep their files. It may be gone already. */
  void delete(Snapshot snapshot);

  /** Like {@link #create}, with a snapshot's files. */
  SandboxInfo createFrom(
      Snapshot snapshot, SandboxInfo info, SandboxPolicyInputs inputs, String keyName);

  /** See {@link OwnerLog#page}. Empty if that owner has no such log. */
  Optional<Map<?, ?>> logs(String id, String owner, JsonBody query);

  /** Ends the sandboxes that have expired, or whose key is revoked. */
  void sweep(Predicate<String> revoked);

  @Override
  void close();
}
