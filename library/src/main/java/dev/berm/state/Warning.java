package dev.berm.state;

/** A line for the user at launch. */
public record Warning(Kind kind, String text) {
  /** How often it is told. */
  public enum Kind {
    /** For a protection that does not hold, and a flag that has no effect. */
    EACH_RUN,
    /** Once for each project, by {@link ShownNotices}. */
    ONCE
  }
}
