package dev.berm.e2e;

@OneUser
class GvisorConformanceTest extends Conformance {
  @Override
  String backend() {
    return "gvisor";
  }
}
