package dev.berm.backends;

import dev.berm.harness.OneUser;
import dev.berm.harness.RootFolders;
import dev.berm.harness.SystemEngines;
import dev.berm.harness.User;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;

/** The two backends whose engines need root. */
class SystemConformance {
  @OneUser(value = User.ROOT, always = true)
  abstract static class OnFolder extends Conformance {
    @BeforeEach
    void useEngines() throws Exception {
      SystemEngines.use(this);
    }

    @Override
    List<String> options() {
      return List.of("--backend", backend(), "--rootfs", RootFolders.SHARED.toString());
    }
  }

  @Nested
  class WithNspawn extends OnFolder {
    @Override
    String backend() {
      return "nspawn";
    }
  }

  @Nested
  class WithLxc extends OnFolder {
    @Override
    String backend() {
      return "lxc";
    }
  }
}
