package dev.berm.session.control;

import dev.berm.BermException;
import dev.berm.audit.AuditLog;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.policy.GrantEnforcer;
import dev.berm.policy.LiveGrant;
import dev.berm.state.Json;
import java.util.ArrayList;
import java.util.List;

/**
 * What the user grants to a live run, and takes back. A change is logged before it is made, and a
 * refusal is a {@link BermException} that leaves everything as it was.
 */
public final class LiveGrants {
  private static final int MAX_AT_ONCE = 100;

  private final AuditLog log;
  private final GrantEnforcer files;
  private final GrantEnforcer sockets;

  /** The second enforcer takes ports and Unix sockets. */
  public LiveGrants(AuditLog log, GrantEnforcer files, GrantEnforcer sockets) {
    this.log = log;
    this.files = files;
    this.sockets = sockets;
  }

  /** For kinds that a run can be given only at launch. */
  public static GrantEnforcer refusing() {
    return new GrantEnforcer() {
      @Override
      public void requireSupport(LiveGrant grant) {
        prepare(List.of(grant), true).close();
      }

      @Override
      public Prepared prepare(List<LiveGrant> grants, boolean allows) {
        throw new BermException(
            "this run takes %s only at launch; start it again %s that"
                .formatted(grants.getFirst(), allows ? "with" : "without"));
      }
    };
  }

  /** Throws if {@link #allow} would refuse the grant, and changes nothing. */
  public synchronized void check(LiveGrant grant) {
    (grant.kind().isFile() ? files : sockets).check(grant);
  }

  /** Returns lines for the user, on anything that the grants themselves do not say. */
  public List<String> allow(List<LiveGrant> grants) {
    return change(grants, true);
  }

  /** Throws if this run takes such grants only at launch. It reads nothing from the disk. */
  void requireSupport(LiveGrant grant) {
    (grant.kind().isFile() ? files : sockets).requireSupport(grant);
  }

  /** Like {@link #allow}, but refuses a path that now passes through a symbolic link. */
  List<String> allowResolved(LiveGrant grant) {
    if (grant.kind().takesPath() && NoFollowFiles.mayPassLink(FilePath.of(grant.value()))) {
      throw new BermException(
          "cannot grant %s: a link has been put in that path since the request; nothing was granted"
              .formatted(grant));
    }
    return allow(List.of(grant));
  }

  /** Returns lines for the user, such as on what the kernel cannot take back. */
  public List<String> deny(List<LiveGrant> grants) {
    return change(grants, false);
  }

  private synchronized List<String> change(List<LiveGrant> given, boolean allows) {
    if (given.size() > MAX_AT_ONCE) {
      throw new BermException(
          "a command takes at most " + MAX_AT_ONCE + " grants; name a folder that holds the paths");
    }
    List<LiveGrant> grants = given.stream().distinct().toList();
    try (GrantEnforcer.Prepared ofFiles = prepare(grants, true, allows);
        GrantEnforcer.Prepared ofSockets = prepare(grants, false, allows)) {
      for (LiveGrant grant : grants) {
        log.record("change", Json.object("action", allows ? "allow" : "deny", "grant", grant));
      }
      // Files go first: mount(2) can still fail, whereas a prepared port is already bound.
      List<String> notes = new ArrayList<>(ofFiles.commit());
      notes.addAll(ofSockets.commit());
      return notes;
    }
  }

  private GrantEnforcer.Prepared prepare(List<LiveGrant> grants, boolean ofFiles, boolean allows) {
    List<LiveGrant> own = grants.stream().filter(it -> it.kind().isFile() == ofFiles).toList();
    return own.isEmpty() ? List::of : (ofFiles ? files : sockets).prepare(own, allows);
  }
}
