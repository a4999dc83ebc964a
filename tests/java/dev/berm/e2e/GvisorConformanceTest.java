package dev.berm.e2e;

class GvisorConformanceTest extends Conformance {
  @Override
  String backend() {
    return "gvisor";
  }
}
