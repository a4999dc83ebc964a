package dev.berm.policy;

import dev.berm.BermException;
import java.util.List;

/**
 * Gives some kinds of {@link LiveGrant} to a running sandbox, and takes them back. A change has two
 * steps, so that the grants of one command take effect together or not at all.
 */
public interface GrantEnforcer {
  /** A change that has passed its checks, and that the sandbox cannot notice yet. */
  interface Prepared extends AutoCloseable {
    /** Returns lines for the user, on anything that the grants themselves do not say. */
    List<String> commit();

    /** Takes back a committed change, because another part of its command has failed. */
    default void revert() {}

    /** Whether a path led through a symbolic link when it was checked. */
    default boolean passesLinks() {
      return false;
    }

    /** Releases what a change holds if it was never committed. */
    @Override
    default void close() {}

    /** A change that runs {@code release} when it is closed, unless its commit has succeeded. */
    static Prepared of(Prepared change, Runnable release) {
      return new Prepared() {
        private boolean committed;

        @Override
        public List<String> commit() {
          List<String> notes = change.commit();
          committed = true;
          return notes;
        }

        @Override
        public void close() {
          if (!committed) {
            release.run();
          }
        }
      };
    }
  }

  /** Throws if the grant would be refused, and changes nothing. */
  default void check(LiveGrant grant) {
    prepare(List.of(grant), true).close();
  }

  /** Throws if the run takes this kind only at launch. The sandbox may be shown the message. */
  default void requireSupport(LiveGrant grant) {}

  /**
   * Only one change is open at a time.
   *
   * @throws BermException if any of the grants is refused
   */
  Prepared prepare(List<LiveGrant> grants, boolean allows);
}
