package dev.berm.cli.learn;

import dev.berm.config.PolicyKey;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.RuleDecision;
import java.util.Comparator;

/** One thing that a policy can allow. A path is absolute, and spelled as the command spelled it. */
record Grant(PolicyKey key, String value) {
  /** Writes first, since they include reads, and each folder before what it holds. */
  static final Comparator<Grant> WIDEST_FIRST =
      Comparator.comparing((Grant grant) -> grant.key != PolicyKey.WRITE)
          .thenComparing(Grant::key)
          .thenComparing(Grant::value);

  static Grant of(PolicyKey key, FilePath path) {
    return new Grant(key, path.toString());
  }

  boolean isFile() {
    return key == PolicyKey.READ || key == PolicyKey.WRITE;
  }

  FilePath path() {
    return FilePath.of(value);
  }

  FilePath real() {
    return ResolvedPath.real(path());
  }

  /** What some rules say about this kind of access to a path. */
  RuleDecision decide(FileRules rules, FilePath path) {
    return key == PolicyKey.WRITE ? rules.mayWrite(path) : rules.mayRead(path);
  }

  /** Whether this allows all that another does, denials aside. */
  boolean includes(Grant other) {
    return (isFile() && other.isFile())
        ? (key == PolicyKey.WRITE || other.key == PolicyKey.READ) && other.path().within(path())
        : equals(other);
  }

  /** As a flag. */
  @Override
  public String toString() {
    return key.remedy(value).brief();
  }
}
