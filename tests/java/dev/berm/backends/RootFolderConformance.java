package dev.berm.backends;

import dev.berm.harness.OneUser;
import dev.berm.harness.RootFolders;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The default backend's column holds with another system too. */
@OneUser
class RootFolderConformance extends Conformance {
  @Override
  String backend() {
    return "bubblewrap";
  }

  @Override
  List<String> options() {
    return List.of("--rootfs", RootFolders.SHARED.toString());
  }

  @Test
  @Override
  void aContainerEngineIsOfferedOrRefused() throws Exception {
    confined("true", "--containers").isRefused("--containers", "--rootfs");
  }
}
