package dev.berm.session.remedy;

import dev.berm.config.PolicyKey;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.policy.files.SecretFiles;
import dev.berm.state.HostEnvironment;
import java.util.List;

/** Decides which refused paths belong in a command that the user may paste without much thought. */
record RefusedFiles(HostEnvironment host, FileRules rules) {
  /** Takes a path that a grant would open. */
  void add(MissingGrants missing, FilePath path, boolean writes) {
    ResolvedPath resolved = ResolvedPath.of(path);
    FilePath real = resolved.real();
    PolicyKey key = writes ? PolicyKey.WRITE : PolicyKey.READ;
    String flag = key.remedy(path.toString()).brief();
    List<FileRule> denials = rules.denialsOver(real);
    if (rules.mayRedirect(resolved) || host.home().within(real)) {
      return;
    }
    if (!denials.isEmpty() && denials.stream().allMatch(SecretFiles::isSecretFileRule)) {
      if (missing.add(key, path.toString())) {
        missing.note(
            flag + " shows its secrets to the command; pass it only if you trust the command");
      }
    } else if (denials.stream().anyMatch(FileRule::hides)) {
      missing.note(flag + " would give your credentials away, so Berm does not suggest it");
    } else if (writes && (!denials.isEmpty() || mayBeRun(real))) {
      missing.note(
          flag
              + " would let the command change what your machine runs, so Berm does not suggest it");
    } else {
      missing.add(key, path.toString());
    }
  }

  /** Settings in the home folder, programs on PATH, and the tools that Berm grants by itself. */
  private boolean mayBeRun(FilePath path) {
    FileRule rule = rules.effectiveRule(path);
    return (path.within(host.home()) && path.relativeTo(host.home()).startsWith("."))
        || host.searchPath().stream().anyMatch(bin -> bin.within(path) || path.within(bin))
        || (rule.isGrant() && !rule.isFromUser());
  }
}
