package dev.berm.tools;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.NetworkRules;
import dev.berm.core.rules.RuleDecision;
import dev.berm.policy.CommandRules;
import dev.berm.policy.files.FilePolicy;
import dev.berm.session.Session;
import dev.berm.workspace.overlay.HeldHome;
import java.util.List;
import java.util.Optional;

/** Asks the policy. Where it cannot tell what the sandbox sees, it lets the kernel decide. */
public record PolicyChecks(Session session) implements Preflight {

  @Override
  public Optional<RuleDecision> pathDenial(String text, boolean write) {
    Plan plan = session.files().plan();
    FilePolicy files = session.files().policy();
    FilePath path = plan.folder().resolve(text);
    Optional<Mount> mount = plan.mountHolding(path);
    if (mount.isPresent()
        && mount.get().kind().showsHost()
        && !files.overlayRoots().contains(path)) {
      path = ResolvedPath.of(plan.folder(), text).real();
      mount = plan.mountHolding(path);
    }
    RuleDecision decision = write ? files.rules().mayWrite(path) : files.rules().mayRead(path);
    return decision.allowed()
            || Plan.isProcOrDev(path)
            || mayWorkInside(path, mount, write)
            || (write && isCheckedByGate(files, path))
        ? Optional.empty()
        : Optional.of(decision);
  }

  private static boolean isCheckedByGate(FilePolicy files, FilePath path) {
    return files.overlayRoots().isGated(path)
        && files.rules().effectiveRule(path).isDefaultProtection()
        && files.rules().isInWritableGrant(path);
  }

  /** Whether the sandbox has a file of its own at a path that is denied outside. */
  private boolean mayWorkInside(FilePath path, Optional<Mount> holder, boolean write) {
    if (!write
        && session.files().plan().mounts().stream().anyMatch(mount -> isBelow(mount, path))) {
      return true;
    }
    return holder.isPresent()
        && switch (holder.get().kind()) {
          case TEMPORARY, CACHE_OVERLAY -> true;
          case GENERATED, OWN_FILE, LINK -> !write;
          case PRIVATE ->
              write
                  || isInOwnFolder(
                      FilePath.of(holder.get().source())
                          .resolve(path.relativeTo(holder.get().path())));
          case WRITE -> write && session.files().policy().overlayRoots().contains(path);
          default -> false;
        };
  }

  private boolean isInOwnFolder(FilePath file) {
    return Stat.exists(file)
        || HeldHome.has(session.resolved().project(), session.log().id(), file);
  }

  private static boolean isBelow(Mount mount, FilePath folder) {
    return mount.path().within(folder) && !mount.path().equals(folder);
  }

  @Override
  public Optional<RuleDecision> scriptDenial(String script) {
    CommandRules rules = session.resolved().policy().commands();
    return rules.isEmpty()
        ? Optional.empty()
        : ShellWords.commands(script).stream()
            .flatMap(words ->
                rules
                    .forbidding(
                        List.of(CommandRules.lastName(words.getFirst())),
                        words.subList(1, words.size()))
                    .stream())
            .findFirst()
            .map(RuleDecision::deny);
  }

  @Override
  public Optional<RuleDecision> hostDenial(Endpoint to) {
    NetworkRules rules = session.gateway().currentRules();
    // The sandbox's own servers need no rule.
    return to.host().isLocal() || rules.mayAsk(to)
        ? Optional.empty()
        : Optional.of(rules.mayConnect(to)).filter(decision -> !decision.allowed());
  }
}
