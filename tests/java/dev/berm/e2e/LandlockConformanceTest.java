package dev.berm.e2e;

@OneUser
class LandlockConformanceTest extends Conformance {
  @Override
  String backend() {
    return "landlock";
  }
}
