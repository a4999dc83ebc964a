package dev.berm.features.live;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.GatewayFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.OwnJvm;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The Java API, in a program of the user's. The assertions are in {@link LibraryScenarios}. */
@OneUser
class LibraryTest extends GatewayFixture {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "results",
        "processes",
        "endings",
        "policies",
        "eventsAndSteering",
        "heldChanges",
        "stepsAndUndo",
        "undoBesideOtherHeldChanges",
        "manyCallersLeakNothing",
        "manySandboxesLeakNothing"
      })
  void holds(String scenario) throws Exception {
    write("~/.ssh/key", "made-up");
    write("~/data/set", "data");
    write("kept", "one\n\n\n\n\ntwo\n");
    commitAll();
    http(this::echo);
    https(this::echo);
    assertThat(OwnJvm.run(this, LibraryScenarios.class, scenario).ok()).isEqualTo("passed");
  }
}
