package dev.berm.e2e;

class BubblewrapConformanceTest extends Conformance {
  @Override
  String backend() {
    return "bubblewrap";
  }
}
