package dev.berm.core.rules;

import org.jspecify.annotations.Nullable;

/** What a rule does to a path and everything beneath it. */
public record FileRule(Effect effect, RuleSource rule) {
  /** One sandbox could chmod a folder so that the scan misses it, and the next one undo that. */
  public static final FileRule UNREADABLE_FOLDER =
      new FileRule(
          Effect.HIDE,
          RuleSource.builtIn("a folder that cannot be searched for hidden files is hidden"));

  /** Unlike a package cache, such a folder is of no use empty. */
  public static final FileRule INSTALLATION =
      new FileRule(
          Effect.CACHE, RuleSource.builtIn("your tools are shared, and changes stay private"));

  /** Three grants, from weakest to strongest, and three denials. */
  public enum Effect {
    READ,
    /** Readable; writes go to the project's own overlay and never reach the cache. */
    CACHE,
    WRITE,
    PROTECT,
    HIDE,
    /** Hidden, but shown as an empty file, for programs that fail on a file they cannot open. */
    HIDE_AS_EMPTY
  }

  /** By hand: a record's own equals bootstraps method handles, which slows every start. */
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof FileRule that
        && effect == that.effect
        && rule.layer() == that.rule.layer()
        && rule.text().equals(that.rule.text())
        && rule.source().equals(that.rule.source());
  }

  @Override
  public int hashCode() {
    return 31 * rule.text().hashCode() + effect.name().hashCode();
  }

  public boolean isGrant() {
    return effect == Effect.READ || effect == Effect.CACHE || effect == Effect.WRITE;
  }

  public boolean allowsWrite() {
    return effect == Effect.WRITE;
  }

  public boolean isDefaultProtection() {
    return effect == Effect.PROTECT && rule.layer() == SettingSource.BUILT_IN;
  }

  public boolean hides() {
    return effect == Effect.HIDE || effect == Effect.HIDE_AS_EMPTY;
  }

  /**
   * A grant opens a path inside a denied folder only if it ranks at least as high as the denial.
   */
  public int rank() {
    return switch (rule.layer()) {
      case BUILT_IN -> isGrant() ? 0 : 1;
      case PROFILE -> 2;
      case ANSWER, CONFIG, PROJECT, POLICY_FILE, FLAG -> 3;
      case MANDATORY -> 4;
    };
  }

  public boolean isFromUser() {
    return rank() == 3;
  }

  /** Whether this grant cancels a denial of the same path. Only a built-in denial can be. */
  public boolean overrides(FileRule denial) {
    return isGrant()
        && denial.rule.layer() == SettingSource.BUILT_IN
        && !denial.rule.text().equals(UNREADABLE_FOLDER.rule.text())
        && rank() > denial.rank()
        && (denial.hides() || effect == Effect.WRITE);
  }
}
