package dev.berm.backends;

import dev.berm.harness.OneUser;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;

@OneUser
class SshConformanceTest extends Conformance {
  @Override
  String backend() {
    return "ssh";
  }

  @Override
  List<String> options() {
    return List.of("--backend", "ssh", "--target", "box");
  }

  @Override
  boolean hasCopy() {
    return true;
  }

  @BeforeEach
  void startRemote() throws Exception {
    RemoteAccount.start(this);
  }
}
