package dev.berm.features.server;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.WebServer;
import org.junit.jupiter.api.Test;

/** What E2B's clients rely on beside commands and files, on one machine. */
@OneUser
class ClientsTest extends KernelFixture {
  @Test
  void eachOfE2bsSdksGetsWhatItReliesOn() throws Exception {
    closing(new WebServer(WebServer.PUBLIC, 80));
    env.put("OTHER_KEY", berm("keys", "add", "other").ok());
    ServerFixture fixture = ServerFixture.withKey(this);

    fixture.client().checkClients();
    fixture.client().runClientSteps("lastingNarrowing", "interpreter");
    fixture.client().replayPython("lasting");
    fixture.awaitNoSandbox();
  }
}
