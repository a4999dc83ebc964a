package dev.berm.backends;

import dev.berm.features.server.ServerFixture;
import dev.berm.harness.OneUser;
import org.junit.jupiter.api.BeforeEach;

/** Against berm serve. Each test starts a server, which is too slow for every push. */
@OneUser
class E2bConformance extends Conformance {
  private ServerFixture service;

  @Override
  String backend() {
    return "e2b";
  }

  @Override
  boolean hasCopy() {
    return true;
  }

  @BeforeEach
  void startService() throws Exception {
    service = ServerFixture.withKey(this);
  }

  /** The gap: what is in the service's sandbox runs on until it misses the heartbeats. */
  @Override
  boolean mayStay(ProcessHandle process) {
    ProcessHandle server = service.server().handle();
    return process.equals(server) || server.descendants().anyMatch(process::equals);
  }
}
