package dev.berm.features.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.WebServer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Policy files as people save them. */
@OneUser
class SavedPolicyTest extends KernelFixture {
  private static final String CLEAN =
      """
      version = 1
      [files]
      read = ["~/data"]
      hide = ["secrets"]
      [network]
      allow = ["allowed.test", "*.other.test:8443"]
      [limits]
      memory = "4G"
      """;

  private CommandResult probe(byte[] policy) throws Exception {
    Files.write(path("p.toml"), policy);
    return berm(
        "run",
        "--quiet",
        "--policy",
        "p.toml",
        "--",
        "sh",
        "-c",
        "cat ~/data/file secrets/key; curl -sS allowed.test other.test");
  }

  @Test
  void eachWayOfSavingGivesTheSameSandbox() throws Exception {
    write("~/data/file", "readable ");
    write("secrets/key", "hidden");
    closing(new WebServer(WebServer.PUBLIC, 80));
    CommandResult clean = probe(CLEAN.getBytes(UTF_8));
    assertThat(clean.out()).isEqualTo("readable hello");
    Object limits = events("plan").getFirst().get("limits");
    String loose =
        CLEAN
            .replace(" = ", "\t=\t")
            .replace("~/data", "$HOME/data/")
            .replace("secrets", "secrets/")
            .replace("allowed.test", "Allowed.TEST")
            .replace("\n", "\r\n");
    for (byte[] saved :
        List.of(
            ("\ufeff" + loose.replace("4G", "4g")).getBytes(UTF_8),
            loose.replace("4G", "4 GiB").getBytes(StandardCharsets.UTF_16),
            ("\ufeff" + CLEAN).getBytes(StandardCharsets.UTF_16LE),
            CLEAN.getBytes(StandardCharsets.UTF_16LE),
            CLEAN.getBytes(StandardCharsets.UTF_16BE))) {
      assertThat(probe(saved)).isEqualTo(clean);
      assertThat(withoutRules(events("plan").getFirst().get("limits")))
          .isEqualTo(withoutRules(limits));
    }
  }

  private static String withoutRules(Object limits) {
    return limits.toString().replaceAll("rule=[^,]*", "");
  }

  @Test
  void whatCannotBeReadIsRefusedWithItsCause() throws Exception {
    probe(CLEAN.replace("\"secrets\"", "\u201csecrets\u201d").getBytes(UTF_8))
        .isRefused("p.toml:4", "curly quotes");
    probe(CLEAN.replace("allowed.test", "https://allowed.test/docs").getBytes(UTF_8))
        .isRefused("p.toml:6", "is a URL");
    probe(CLEAN.replace("secrets", "caf\u00e9").getBytes(ISO_8859_1))
        .isRefused("p.toml:4", "save it as UTF-8");
    probe("#".repeat((256 << 10) + 1).getBytes(UTF_8)).isRefused("p.toml", "256");
    for (String deep :
        List.of(
            "a = " + "[".repeat(100_000),
            "a = " + "{a = ".repeat(40_000),
            "a.".repeat(100_000) + "a = 1")) {
      probe(deep.getBytes(UTF_8)).isRefused("p.toml", "more than 16");
    }
  }
}
