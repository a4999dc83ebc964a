package dev.berm.learn;

import dev.berm.host.Trail;
import dev.berm.policy.Decision;
import dev.berm.settings.Key;
import dev.berm.text.FilePath;
import java.util.Comparator;

/** One thing that a policy can allow. A path is absolute, and spelled as the command spelled it. */
record Grant(Key key, String value) {
  /** Writes first, since they include reads, and each folder before what it holds. */
  static final Comparator<Grant> WIDEST_FIRST =
      Comparator.comparing((Grant grant) -> grant.key != Key.WRITE)
          .thenComparing(Grant::key)
          .thenComparing(Grant::value);

  static Grant of(Key key, FilePath path) {
    return new Grant(key, path.toString());
  }

  boolean isFile() {
    return key == Key.READ || key == Key.WRITE;
  }

  FilePath path() {
    return FilePath.of(value);
  }

  FilePath real() {
    return Trail.real(path());
  }

  /** Whether this allows all that another does, denials aside. */
  boolean includes(Grant other) {
    return (isFile() && other.isFile())
        ? (key == Key.WRITE || other.key == Key.READ) && other.path().within(path())
        : equals(other);
  }

  /** As a flag. */
  @Override
  public String toString() {
    return new Decision.Remedy(key, value).brief();
  }
}
