package dev.berm.backends;

class BubblewrapConformanceTest extends Conformance {
  @Override
  String backend() {
    return "bubblewrap";
  }
}
