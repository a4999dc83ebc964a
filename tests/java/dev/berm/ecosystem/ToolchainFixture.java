package dev.berm.ecosystem;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.GatewayFixture;
import dev.berm.harness.MockRegistry;
import dev.berm.harness.OneUser;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * What must hold for each toolchain's profile, with the real tool and a mirror that needs a token.
 */
@OneUser
abstract class ToolchainFixture extends GatewayFixture {
  final MockRegistry registry = new MockRegistry();

  abstract String profile();

  /** Puts a package on the mirror, and returns the path of its archive. */
  abstract String publish(String name) throws Exception;

  /** Points the user's tool at the mirror, with the token. */
  abstract void configure() throws Exception;

  /** Makes the project depend on packages, and returns the script that fetches them afresh. */
  abstract String depend(List<String> names) throws Exception;

  /** Writes the project's own settings, which name other.test and, if they can, run a script. */
  abstract List<Path> steer(Path script) throws Exception;

  /** The tool's cache, in the home. */
  abstract String cache();

  @BeforeEach
  void findTools() {
    env.put(
        "PATH",
        TOOLS.resolve("toolchains/bin")
            + ":"
            + TOOLS.resolve("agents/node_modules/.bin")
            + ":"
            + env.get("PATH"));
  }

  /** An archive of the folder of one package. Takes names and contents in turn. */
  byte[] tarball(String top, String... parts) throws Exception {
    Path folder = makeFolder(base.resolve("packing-" + UUID.randomUUID()));
    for (int i = 0; i < parts.length; i += 2) {
      write(folder + "/" + top + "/" + parts[i], parts[i + 1]);
    }
    unconfined("cd " + folder + " && tar -czf archive " + top).ok();
    return Files.readAllBytes(folder.resolve("archive"));
  }

  @Test
  void fetchesFromTheUsersMirrorAndCacheWithTheTokenOutside() throws Exception {
    https(registry);
    http(registry);
    String cached = publish("one");
    String fresh = publish("two");
    configure();
    String trust =
        Stream.of("NODE_EXTRA_CA_CERTS", "npm_config_cafile", "PIP_CERT", "CARGO_HTTP_CAINFO")
            .map(name -> name + "=" + authority.certificate())
            .collect(Collectors.joining(" "));
    env.remove("TOKEN");
    unconfined(
            "export "
                + trust
                + " MAVEN_OPTS=-Duser.home=$HOME GRADLE_USER_HOME=~/.gradle; "
                + depend(List.of("one")))
        .ok();
    assertThat(registry.served).contains(cached);
    String search = "env | grep " + SECRET + "; grep -rls " + SECRET + " ~; true";
    assertThat(unconfined(search).ok()).isNotEmpty();
    String listing = "find " + cache() + " -printf '%p %s %T@\\n' | sort";
    String before = unconfined(listing).ok();

    env.put("TOKEN", SECRET);
    List<Path> own = steer(write("steered.sh", "#!/bin/sh\ntouch " + base + "/ran\n"));
    CommandResult init = berm("init").exits(0);
    assertThat(init.err())
        .contains("profile " + profile() + ", for ")
        .doesNotContain("profile " + profile() + ":");
    assertThat(berm("plan").ok()).contains("allowed.test").doesNotContain("other.test", SECRET);
    assertThat(base.resolve("ran")).doesNotExist();
    for (Path file : own) {
      Files.delete(file);
    }

    registry.served.clear();
    // Berm would put the placeholder in place of a secret on the command line.
    write(base + "/search", search);
    assertThat(
            confined(
                    "(" + depend(List.of("one", "two")) + ") >&2 && . " + base + "/search",
                    "--read",
                    base + "/search")
                .ok())
        .isEmpty();
    assertThat(registry.served).contains(fresh).doesNotContain(cached);
    assertThat(unconfined(listing).ok()).isEqualTo(before);
  }

  @Test
  void withNoSettingsTheToolIsAskedForItsRegistry() throws Exception {
    CommandResult shown = berm("profiles", "show", profile());
    assertThat(shown.err()).isEmpty();
    assertThat(shown.ok()).containsPattern("allow = \\[\"[a-z0-9.]+\\.[a-z]+\"");
    assertThat(unconfined("ls -A ~").ok().lines())
        .isSubsetOf("project", ".cache", ".config", ".local");
  }
}
