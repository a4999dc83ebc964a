package dev.berm.backends;

import dev.berm.harness.OneUser;

@OneUser
class LandlockConformanceTest extends Conformance {
  @Override
  String backend() {
    return "landlock";
  }
}
