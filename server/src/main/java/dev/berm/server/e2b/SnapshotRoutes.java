package dev.berm.server.e2b;

import dev.berm.server.ApiKey;
import dev.berm.server.Snapshot;
import dev.berm.server.Snapshots;
import dev.berm.state.Json;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Listing and deleting snapshots. To E2B a snapshot is a template, hence the route that deletes.
 */
record SnapshotRoutes(Snapshots snapshots) {
  static final String LIST = "GET /snapshots";
  static final String DELETE = "DELETE /templates/";

  void list(Exchange exchange, ApiKey key) throws IOException {
    Optional<String> sandbox = exchange.query("sandboxID");
    Optional<String> name = exchange.query("name");
    Page.reply(
        exchange,
        snapshots.ownedBy(key.id()).stream()
            .filter(each -> sandbox.orElse(each.sandbox()).equals(each.sandbox()))
            .filter(each -> name.isEmpty() || Snapshots.matches(each, name.get())),
        each -> each.created().toEpochMilli() + "-" + each.id(),
        SnapshotRoutes::describe);
  }

  /** The colon is the only character of a valid name that a client escapes. */
  void delete(Exchange exchange, ApiKey key) {
    snapshots.delete(
        key.id(), exchange.line().substring(DELETE.length()).replaceAll("(?i)%3a", ":"));
    exchange.replyEmpty();
  }

  static Map<String, Object> describe(Snapshot snapshot) {
    List<String> names = snapshot.name().isEmpty() ? List.of() : List.of(snapshot.name());
    return Json.object("snapshotID", snapshot.reference(), "names", names);
  }
}
