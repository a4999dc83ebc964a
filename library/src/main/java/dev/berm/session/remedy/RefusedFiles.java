package dev.berm.session.remedy;

import dev.berm.config.PolicyKey;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.Remedy;
import dev.berm.policy.files.HiddenPaths;
import dev.berm.policy.files.SecretFiles;
import dev.berm.state.HostEnvironment;
import java.util.List;
import java.util.stream.Stream;

/** Decides which refused paths belong in a command that the user may paste without much thought. */
record RefusedFiles(HostEnvironment host, FileRules rules, HiddenPaths hidden, FilePath project) {
  /** Root can write these, and the system runs what is there. */
  private static final List<FilePath> SYSTEM =
      Stream.of("/boot", "/etc", "/run", "/usr", "/var/lib", "/var/spool")
          .map(FilePath::of)
          .toList();

  void add(MissingGrants missing, Remedy grant) {
    add(missing, FilePath.of(grant.value()), grant.key().equals(PolicyKey.WRITE.path()));
  }

  /** Takes a path that a grant would open. */
  void add(MissingGrants missing, FilePath path, boolean writes) {
    ResolvedPath resolved = ResolvedPath.of(path);
    FilePath real = resolved.real();
    if (rules.mayRedirect(resolved) || host.home().within(real)) {
      return;
    }
    PolicyKey key = writes ? PolicyKey.WRITE : PolicyKey.READ;
    String flag = key.remedy(path.toString()).brief();
    List<FileRule> denials = rules.denialsOver(real);
    boolean secretFile =
        !denials.isEmpty() && denials.stream().allMatch(SecretFiles::isSecretFileRule);
    if (!secretFile && denials.stream().anyMatch(FileRule::hides)) {
      missing.note(flag + " would give your credentials away, so Berm does not suggest it");
    } else if (!secretFile && writes && (!denials.isEmpty() || mayBeRun(real))) {
      missing.note(
          flag
              + " would let the command change what your machine runs, so Berm does not suggest it");
    } else if (missing.add(key, path.toString())
        && (secretFile || isDotted(real) || hidden.hiding(inProject(real)).isPresent())) {
      missing.note(
          flag + " may show your secrets to the command; pass it only if you trust the command");
    }
  }

  /** The rules for names hold only inside the grants, and a grant of the very path lifts them. */
  private FilePath inProject(FilePath path) {
    return project.child(path.name());
  }

  private boolean isDotted(FilePath path) {
    return path.names().stream().anyMatch(name -> name.startsWith("."));
  }

  /** Settings, programs on PATH, and the tools that Berm grants by itself. */
  private boolean mayBeRun(FilePath path) {
    FileRule rule = rules.effectiveRule(path);
    return isDotted(path)
        || path.withinAny(SYSTEM)
        || rules.effectiveRule(inProject(path)).isDefaultProtection()
        || host.searchPath().stream().anyMatch(bin -> bin.within(path) || path.within(bin))
        || (rule.isGrant() && !rule.isFromUser());
  }
}
