package dev.berm.e2e;

class LandlockConformanceTest extends Conformance {
  @Override
  String backend() {
    return "landlock";
  }
}
