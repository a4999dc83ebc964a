package dev.berm.gate;

import java.util.Optional;

/**
 * The judge's answer. gate_judge.h says what the gate does on each kind.
 *
 * @param version what a staged file starts from
 * @param notice a line for the caller's standard error, or empty
 */
record Verdict(String kind, int value, Optional<Content> version, String notice) {
  static final Verdict PASS = of("pass");
  static final Verdict WATCH = of("watch");
  static final Verdict LOCK = of("lock");
  static final Verdict DONE = of("done");

  private static Verdict of(String kind) {
    return new Verdict(kind, 0, Optional.empty(), "");
  }

  static Verdict fail(int errno) {
    return done(errno, "");
  }

  static Verdict done(int errno, String notice) {
    return new Verdict("done", errno, Optional.empty(), notice);
  }

  static Verdict stage(Optional<Content> version) {
    return new Verdict("stage", version.map(Content::fullMode).orElse(0), version, "");
  }
}
