package dev.berm.session.remedy;

import dev.berm.config.PolicyKey;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.Remedy;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import dev.berm.policy.files.RootFolder;
import dev.berm.policy.plan.SigningStubs;
import dev.berm.session.Session;
import dev.berm.state.ShownNotices;
import dev.berm.workspace.gate.GateSession;
import dev.berm.workspace.gate.RefusedWrites;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * The files that one command was refused, as far as Berm knows without a trace.
 *
 * @param lines for the user
 * @param signing whether git failed to sign with an ssh key
 * @param engine whether it tried to use a container engine, and the sandbox has none
 */
public record MissedFiles(
    List<String> lines, List<Remedy> grants, boolean signing, boolean engine) {
  private static final int MAX_PATHS = 8;
  private static final String NO_ENGINE =
      "the command looked for a container engine, and the sandbox has none; --containers gives it one of its own, which opens more of the kernel to it";

  /** Takes what has happened since the last call. The session's services must still be up. */
  public static MissedFiles take(Session session, List<String> command, boolean failed) {
    Optional<RefusedWrites> writes = session.fileServices().gate().map(GateSession::refusedWrites);
    boolean signing = writes.isPresent() && writes.get().contains(SigningStubs.SSH_FAILED);
    boolean engine = DockerSocket.wasTried(session, command, failed);
    MissedFiles missed = new MissedFiles(new ArrayList<>(), new ArrayList<>(), signing, engine);
    if (engine) {
      // A test suite that skips its containers does so on every run, so that is said once.
      List<String> line = List.of(NO_ENGINE);
      missed.lines.addAll(
          failed ? line : ShownNotices.unseen(session.resolved().project(), "engine", line));
    }
    boolean traced = session.tracer().isPresent() && session.tracer().get().tracesFiles();
    if (!traced && !session.resolved().project().isHosted()) {
      missed.addBlanks(session, failed);
      if (failed) {
        Map<FilePath, RuleDecision> written = writes.map(RefusedWrites::grantable).orElse(Map.of());
        written.forEach((path, decision) -> {
          if (!isInRootFolder(session, path)) {
            missed.add("writing " + path, decision);
          }
        });
        missed.addArguments(session, command, written.keySet());
      }
    }
    writes.ifPresent(RefusedWrites::clear);
    return missed;
  }

  /** A program that succeeds without its .env does so on every run, so that is said once. */
  private void addBlanks(Session session, boolean failed) {
    Map<FilePath, RuleSource> opened = session.fileServices().blanks().takeOpened();
    Map<FilePath, RuleSource> suspects = new TreeMap<>(opened);
    if (failed) {
      suspects.putAll(session.fileServices().blanks().unwatched());
    }
    for (Map.Entry<FilePath, RuleSource> entry : suspects.entrySet()) {
      FilePath path = entry.getKey();
      Remedy grant = PolicyKey.READ.remedy(path.toString());
      String line =
          path.shownFrom(session.resolved().host().folder())
              + " reads as empty inside: "
              + entry.getValue()
              + "; to show its secrets to the command, pass "
              + grant.brief();
      if (lines.size() == MAX_PATHS) {
        return;
      } else if (failed && opened.containsKey(path)) {
        lines.add(line);
        grants.add(grant);
      } else if (!ShownNotices.unseen(
              session.resolved().project(), "blank " + path, List.of(path.toString()))
          .isEmpty()) {
        lines.add(line);
      }
    }
  }

  /** Reads are not intercepted, so the only ones known are of the files on the command line. */
  private void addArguments(Session session, List<String> command, Set<FilePath> written) {
    for (String word : command) {
      FilePath path = session.resolved().host().folder().resolve(word);
      FilePath real = word.contains("/") ? ResolvedPath.real(path) : FilePath.ROOT;
      if (Stat.is(real, Stat.Kind.FILE)
          && session.files().rules().effectiveRule(real).equals(FileRules.UNGRANTED)
          && !Plan.isProcOrDev(path)
          && !path.within(FilePath.of("/etc")) // Berm supplies some of those
          && !isInRootFolder(session, path)
          && !written.contains(path)) {
        Remedy grant = PolicyKey.READ.remedy(path.toString());
        add("reading " + path, RuleDecision.deny(FileRules.UNGRANTED.rule(), grant));
      }
    }
  }

  /** A grant would show this machine's file there, which is not the one that was meant. */
  private static boolean isInRootFolder(Session session, FilePath path) {
    RootFolder root = session.files().policy().rootFolder().orElse(null);
    return root != null && session.plan().mountHolding(path).filter(root::supplies).isPresent();
  }

  private void add(String what, RuleDecision decision) {
    Remedy grant = decision.remedy().orElseThrow();
    if (!grants.contains(grant) && grants.size() < MAX_PATHS) {
      grants.add(grant);
      lines.add("refused " + what + ": " + decision.rule());
    }
  }
}
