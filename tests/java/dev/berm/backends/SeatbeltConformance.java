package dev.berm.backends;

/** For a Mac, where scripts/test-macos runs it. Its name keeps Surefire from doing so elsewhere. */
class SeatbeltConformance extends Conformance {
  @Override
  String backend() {
    return "seatbelt";
  }
}
