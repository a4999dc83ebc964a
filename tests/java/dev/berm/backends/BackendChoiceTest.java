package dev.berm.backends;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.backend.Feature;
import dev.berm.harness.KernelFixture;
import dev.berm.state.Json;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class BackendChoiceTest extends KernelFixture {
  @Test
  void aBackendIsChosenByNameAndAProjectsChoiceNeedsTrust() throws Exception {
    confined("true", "--backend", "gviser").isRefused("no backend", "gvisor");
    confined("true", "--image", "debian").isRefused("--image", "--backend podman");
    confined("true", "--backend", "qemu").isRefused("berm prepare");
    berm("prepare", "--include", "a b").isRefused("no name of a Debian package");
    write("berm.toml", "[backend]\nname = \"gvisor\"\n");
    confined("true").isRefused("berm.toml:2", "berm trust");
    berm("trust").ok();
    assertThat(berm("plan").ok()).contains("Backend   gvisor", "Gaps");
  }

  @Test
  void aGuestThatCannotStartLeavesNoFolder() throws Exception {
    without("user-namespaces");
    confined("true", "--backend", "gvisor").isRefused("user namespace");
    assertThat(
            unconfined("ls -A $(find ~/.local/state/berm -name running | grep . || echo absent)")
                .ok())
        .isEmpty();
  }

  @Test
  void doctorShowsEachBackendAgainstEachProtection() throws Exception {
    Map<String, Map<?, ?>> backends = new HashMap<>();
    for (Object item : Json.list(berm("doctor", "--json").exits(0).json(), "backends")) {
      backends.put((String) ((Map<?, ?>) item).get("backend"), (Map<?, ?>) item);
    }
    assertThat((String) backends.get("podman").get("detail")).contains("--image");
    assertThat((String) backends.get("e2b").get("detail")).contains("may cost money");
    ProtectionTable table = ProtectionTable.probe(this);
    for (String name : List.of("bubblewrap", "landlock", "gvisor")) {
      Map<?, ?> found = (Map<?, ?>) backends.get(name).get("protections");
      for (Feature feature : Feature.values()) {
        String standing = ((String) found.get(feature.word())).replace("approximate", "yes");
        assertThat(ProtectionTable.Outcome.of(standing))
            .as("%s on %s", feature, name)
            .isEqualTo(table.expected(feature, name));
      }
    }
    assertThat(berm("doctor", "--backend", "qemu").exits(1).out())
        .containsPattern("qemu +.*berm prepare");
    assertThat(berm("doctor", "--apparmor").ok().lines())
        .containsExactly(
            "abi <abi/4.0>,",
            "profile berm \"" + BERM + "\" flags=(unconfined) {",
            "  userns,",
            "}");
  }
}
