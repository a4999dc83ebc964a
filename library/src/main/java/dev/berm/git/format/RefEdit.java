package dev.berm.git.format;

import java.util.Optional;

/** What happens to one ref and its log. The values are those of a {@link RefUpdate}. */
public record RefEdit(
    String name, Optional<String> before, Optional<String> after, ReflogEdit log) {
  public boolean moves() {
    return !before.equals(after);
  }

  public boolean isEmpty() {
    return !moves() && log.isEmpty();
  }

  public RefEdit reversed() {
    return new RefEdit(name, after, before, log.reversed());
  }

  public RefEdit withLog(ReflogEdit other) {
    return new RefEdit(name, before, after, other);
  }

  /** This edit and then another. */
  public RefEdit then(RefEdit next) {
    return new RefEdit(
        name,
        moves() ? before : next.before,
        next.moves() || !moves() ? next.after : after,
        log.then(next.log));
  }
}
