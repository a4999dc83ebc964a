package dev.berm.session;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import dev.berm.policy.files.RootFolder;
import java.io.IOException;
import java.util.Optional;
import java.util.stream.Stream;

/** Says why a command could not be started inside, and what would help. */
public final class StartFailure {
  private static final int CANNOT_EXECUTE = 126;
  private static final int NOT_FOUND = 127;

  private StartFailure() {}

  public static BermException denied(String program, RuleSource rule) {
    return new BermException(
        CANNOT_EXECUTE,
        "refused to run " + program + ": " + rule + "; to allow it, remove that rule");
  }

  public static BermException explain(
      ResolvedPolicy resolved, Plan plan, String program, IOException cause) {
    if (!(cause instanceof Errno errno) || !errno.step().equals("execute")) {
      return new BermException(
          "start the command in " + plan.folder(),
          cause,
          "check that folder with: berm why read .");
    }
    if (resolved.backend().isRemote() && errno.isAbsence() && !program.contains("/")) {
      return new BermException(
          NOT_FOUND,
          program + ": command not found on the remote machine; install it in /usr/local there");
    }
    RootFolder root = resolved.policy().files().rootFolder().orElse(null);
    if (root != null
        && errno.isAbsence()
        && (!program.contains("/")
            || plan.mountHolding(plan.folder().resolve(program))
                .filter(root::supplies)
                .isPresent())) {
      return new BermException(
          NOT_FOUND, program + ": command not found in " + root.path() + "; install it there");
    }
    Stream<FilePath> places =
        program.contains("/")
            ? Stream.of(plan.folder().resolve(program))
            : resolved.host().searchPath().stream().map(folder -> folder.child(program));
    Optional<FilePath> onHost =
        places.map(ResolvedPath::real).filter(path -> Stat.is(path, Stat.Kind.FILE)).findFirst();
    Optional<RuleDecision> hidden =
        onHost
            .map(resolved.policy().files().rules()::mayRead)
            .filter(decision -> !decision.allowed());
    int status = errno.isAbsence() ? NOT_FOUND : CANNOT_EXECUTE;
    if (hidden.isPresent()) {
      String fix =
          hidden.get().remedy().map(remedy -> "; grant it with " + remedy.brief()).orElse("");
      return new BermException(
          status, program + ": not found inside: " + hidden.get().rule() + fix);
    }
    String problem;
    if (!errno.isAbsence()) {
      String reason = new Errno(errno.number()).getMessage();
      problem = "cannot execute: " + reason + "; check that it is an executable file";
    } else if (onHost.isPresent()) {
      problem = "its interpreter is not found inside; grant that with --read";
    } else {
      problem = "command not found; check its name and your PATH";
    }
    return new BermException(status, program + ": " + problem);
  }
}
