package dev.berm.session.control;

import dev.berm.BermException;
import dev.berm.audit.AuditLog;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.rules.RuleDecision;
import dev.berm.policy.GrantEnforcer;
import dev.berm.policy.LiveGrant;
import dev.berm.state.Json;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;

/**
 * What the user grants to a live run, and takes back. A change is logged before it is made, and a
 * refusal is a {@link BermException} that leaves everything as it was.
 */
public final class LiveGrants {
  private static final int MAX_AT_ONCE = 100;

  private final AuditLog log;
  private final PathGrants files;
  private final GrantEnforcer sockets;
  private final BiConsumer<LiveGrant, Boolean> onChange;

  /**
   * Changes nothing yet.
   *
   * @param sockets takes ports and Unix sockets
   * @param onChange hears of each grant that is given (true) or taken back
   */
  public LiveGrants(
      AuditLog log,
      PathGrants files,
      GrantEnforcer sockets,
      BiConsumer<LiveGrant, Boolean> onChange) {
    this.onChange = onChange;
    this.log = log;
    this.files = files;
    this.sockets = sockets;
  }

  /** Throws if {@link #allow} would refuse the grant, and changes nothing. */
  public synchronized void check(LiveGrant grant) {
    (grant.kind().isFile() ? files : sockets).check(grant);
  }

  /** Returns lines for the user, on anything that the grants themselves do not say. */
  public List<String> allow(List<LiveGrant> grants) {
    return change(grants, true, true);
  }

  /** Throws if this run takes such grants only at launch. It reads nothing from the disk. */
  void requireSupport(LiveGrant grant) {
    (grant.kind().isFile() ? files : sockets).requireSupport(grant);
  }

  /** Like {@link #allow}, but refuses a path that now passes through a symbolic link. */
  List<String> allowResolved(LiveGrant grant) {
    if (grant.kind().takesPath() && NoFollowFiles.mayPassLink(FilePath.of(grant.value()))) {
      throw linked(grant);
    }
    return change(List.of(grant), true, false);
  }

  private static BermException linked(LiveGrant grant) {
    return new BermException(
        "cannot grant %s: a link has been put in that path since the request; nothing was granted"
            .formatted(grant));
  }

  /** See {@link PathGrants#decide}. */
  Optional<RuleDecision> decide(FilePath path, boolean write) {
    return files.decide(path, write);
  }

  /** Returns lines for the user, such as on what the kernel cannot take back. */
  public List<String> deny(List<LiveGrant> grants) {
    return change(grants, false, true);
  }

  private synchronized List<String> change(
      List<LiveGrant> given, boolean allows, boolean mayPassLinks) {
    if (given.size() > MAX_AT_ONCE) {
      throw new BermException(
          "a command takes at most " + MAX_AT_ONCE + " grants; name a folder that holds the paths");
    }
    List<LiveGrant> grants = given.stream().distinct().toList();
    try (GrantEnforcer.Prepared ofFiles = prepare(grants, true, allows);
        GrantEnforcer.Prepared ofSockets = prepare(grants, false, allows)) {
      if (!mayPassLinks && (ofFiles.passesLinks() || ofSockets.passesLinks())) {
        throw linked(grants.getFirst());
      }
      for (LiveGrant grant : grants) {
        log.record(
            "change",
            Json.object(
                "action",
                allows ? "allow" : "deny",
                "grant",
                grant,
                "flag",
                grant.kind().flag(),
                "value",
                grant.value()));
      }
      List<String> notes = new ArrayList<>();
      try {
        notes.addAll(ofFiles.commit());
        try {
          notes.addAll(ofSockets.commit());
        } catch (BermException e) {
          ofFiles.revert();
          throw e;
        }
      } catch (BermException e) {
        log.record(
            "change",
            Json.object("action", "failed", "grants", grants.size(), "reason", e.getMessage()));
        throw e;
      }
      grants.forEach(grant -> onChange.accept(grant, allows));
      return notes;
    }
  }

  private GrantEnforcer.Prepared prepare(List<LiveGrant> grants, boolean ofFiles, boolean allows) {
    List<LiveGrant> own = grants.stream().filter(it -> it.kind().isFile() == ofFiles).toList();
    return own.isEmpty() ? List::of : (ofFiles ? files : sockets).prepare(own, allows);
  }
}
