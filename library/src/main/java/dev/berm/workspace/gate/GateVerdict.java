package dev.berm.workspace.gate;

import java.util.Optional;

/**
 * The answer to a request. native/gate/supervisor.h says what the gate does for each kind.
 *
 * @param version the initial content of a staged file
 * @param notice a line for the caller's standard error, or empty
 */
record GateVerdict(String kind, int value, Optional<StagedContent> version, String notice) {
  static final GateVerdict PASS = of("pass");
  static final GateVerdict WATCH = of("watch");
  static final GateVerdict LOCK = of("lock");
  static final GateVerdict DONE = of("done");

  private static GateVerdict of(String kind) {
    return new GateVerdict(kind, 0, Optional.empty(), "");
  }

  static GateVerdict fail(int errno) {
    return done(errno, "");
  }

  static GateVerdict done(int errno, String notice) {
    return new GateVerdict("done", errno, Optional.empty(), notice);
  }

  static GateVerdict stage(Optional<StagedContent> version) {
    return new GateVerdict("stage", version.map(StagedContent::fullMode).orElse(0), version, "");
  }
}
