package dev.berm.session.control;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.HostPattern;
import dev.berm.core.rules.NetworkRules;
import dev.berm.network.LiveRuleEditor;
import dev.berm.policy.LiveGrant;
import dev.berm.policy.files.SecretNames;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Decides whether a request is put to the user, and carries out a yes.
 *
 * @param files the rules as they are now
 */
public record RequestGranter(
    Supplier<FileRules> files, LiveGrants grants, Supplier<LiveRuleEditor> hosts) {
  /** One text for every cause, so that a refusal does not show which hidden files exist. */
  private static final String NOT_GRANTABLE =
      "it does not exist, a rule hides or protects it, or this run cannot take it. Check the path; the user can see the cause with: berm log";

  sealed interface Verdict {}

  record Grantable(RequestedGrant resolved) implements Verdict {}

  record AllowedAlready() implements Verdict {}

  /** The sandbox is told the first text, and only the log has the cause. */
  record Refused(String told, String cause) implements Verdict {}

  Verdict check(RequestedGrant wanted) {
    Optional<LiveGrant> grant = wanted.liveGrant();
    try {
      if (grant.isPresent() && grant.get().kind().takesPath()) {
        return checkPath(grant.get());
      } else if (isAllowed(wanted)) {
        return new AllowedAlready();
      }
      grant.ifPresentOrElse(grants::check, () -> hosts.get().ruleForRequest(wanted.value()));
      return new Grantable(wanted);
    } catch (BermException e) {
      return new Refused(e.getMessage() + ". Only the user can do that", e.getMessage());
    }
  }

  private Verdict checkPath(LiveGrant written) {
    ResolvedPath path = ResolvedPath.of(FilePath.of(written.value()));
    if (path.links().isEmpty()
        && isAllowed(new RequestedGrant(written.kind().flag(), path.real().toString()))) {
      return new AllowedAlready();
    }
    grants.requireSupport(written);
    try {
      requireNoDenial(path, written.kind());
      LiveGrant real = new LiveGrant(written.kind(), path.real().toString());
      if (!Stat.exists(path.real())) {
        throw new BermException(path.real() + " does not exist");
      }
      grants.check(real);
      return new Grantable(RequestedGrant.of(real));
    } catch (BermException e) {
      return new Refused("cannot allow " + written + ": " + NOT_GRANTABLE, e.getMessage());
    }
  }

  /**
   * Also refuses what the user's own flag could open, such as ~/.ssh: a question about that would
   * show the sandbox that the file exists.
   */
  private void requireNoDenial(ResolvedPath path, LiveGrant.Kind kind) {
    FileRules rules = files.get();
    for (ResolvedPath.Link link : path.links()) {
      requireNoDenial(rules, link.path(), false);
      // Where a target such as .ssh/NAME/../.. leads would show whether NAME is a link.
      List<String> names = OsText.split(link.target(), '/');
      if (names.stream().dropWhile(".."::equals).anyMatch(".."::equals)) {
        throw new BermException("the link " + link.path() + " has .. in the middle of its target");
      }
    }
    // On some kernels, a rule hides every socket in a granted folder.
    FilePath judged = kind == LiveGrant.Kind.SOCKET ? path.real().parent() : path.real();
    requireNoDenial(rules, judged, kind == LiveGrant.Kind.WRITE);
  }

  private static void requireNoDenial(FileRules rules, FilePath path, boolean write) {
    boolean granted = (write ? rules.mayWrite(path) : rules.mayRead(path)).allowed();
    for (FileRule denial : rules.denialsOver(path)) {
      if (!granted && (write || denial.hides())) {
        throw new BermException(path + " cannot be requested: " + denial.rule());
      }
    }
    // No rule hides these until their folder is granted, and a grant by name would show them.
    SecretNames secrets = SecretNames.TABLE;
    if (!granted
        && (secrets.mayHoldSecrets(path)
            || !Collections.disjoint(path.names(), secrets.folderNames()))) {
      throw new BermException(
          path + " cannot be requested: its name says that it may hold secrets");
    }
  }

  /** False where the rules cannot tell. */
  boolean isAllowed(RequestedGrant wanted) {
    Optional<LiveGrant> grant = wanted.liveGrant();
    NetworkRules network = hosts.get().network().currentRules();
    if (grant.isEmpty()) {
      HostPattern pattern = LiveRuleEditor.parse(wanted.value());
      return !pattern.wildcard() && network.mayConnect(pattern.base().orPort(443)).allowed();
    }
    return switch (grant.get().kind()) {
      case READ -> files.get().mayRead(FilePath.of(wanted.value())).allowed();
      case WRITE -> mayWrite(FilePath.of(wanted.value()));
      case HOST_PORT -> network.hostPorts().contains(Integer.valueOf(wanted.value()));
      case PUBLISH, SOCKET -> false;
    };
  }

  boolean mayWrite(FilePath path) {
    return files.get().mayWrite(path).allowed();
  }

  /** Returns lines for the user. */
  List<String> give(RequestedGrant resolved) {
    Optional<LiveGrant> grant = resolved.liveGrant();
    if (grant.isPresent()) {
      return grants.allowResolved(grant.get());
    }
    hosts.get().allowRequested(resolved.value());
    return List.of();
  }
}
