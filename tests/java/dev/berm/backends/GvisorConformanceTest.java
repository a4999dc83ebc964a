package dev.berm.backends;

import dev.berm.harness.OneUser;

@OneUser
class GvisorConformanceTest extends Conformance {
  @Override
  String backend() {
    return "gvisor";
  }
}
