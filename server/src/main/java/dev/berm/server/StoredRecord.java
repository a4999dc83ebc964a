package dev.berm.server;

import dev.berm.server.layers.LayerStack;
import java.time.Instant;
import java.util.Optional;

/**
 * What stays in memory of a paused sandbox's or a snapshot's record. A sandbox's metadata and
 * variables may be large, so they are read when they are needed.
 *
 * @param name its path in the folder: {@link #sandbox} or {@link #snapshot}
 * @param bytes what the record itself takes on disk
 * @param expires when a sandbox ends that no client has paused
 */
record StoredRecord(
    StoreFolder folder,
    String name,
    LayerStack files,
    long bytes,
    Optional<Instant> expires,
    Optional<Snapshot> snapshot) {
  static final String SANDBOXES = "sandboxes";
  static final String SNAPSHOTS = "snapshots";

  static String sandbox(String id) {
    return SANDBOXES + "/" + id;
  }

  static String snapshot(String id) {
    return SNAPSHOTS + "/" + id;
  }

  String id() {
    return name.substring(name.indexOf('/') + 1);
  }

  boolean hasExpired() {
    return expires.filter(end -> !Instant.now().isBefore(end)).isPresent();
  }
}
