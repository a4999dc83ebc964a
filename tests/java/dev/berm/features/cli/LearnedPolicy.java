package dev.berm.features.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.tomlj.Toml;
import org.tomlj.TomlParseResult;

/** A policy that {@code berm learn --yes} made for a script, and the proof that it is exact. */
public record LearnedPolicy(KernelFixture test, String script, CommandResult result) {
  public static LearnedPolicy of(KernelFixture test, String script, String... options)
      throws Exception {
    return new LearnedPolicy(test, script, learn(test, script, options).exits(0));
  }

  static CommandResult learn(KernelFixture test, String script, String... options)
      throws Exception {
    return test.berm(
        Stream.of(List.of("learn", "--yes"), List.of(options), List.of("--", "sh", "-c", script))
            .flatMap(List::stream)
            .toArray(String[]::new));
  }

  /** Each value of a policy, such as "files.read ~/data", as another TOML reader sees it. */
  static List<String> values(String policy) {
    TomlParseResult toml = Toml.parse(policy);
    assertThat(toml.errors()).isEmpty();
    return toml.dottedKeySet().stream()
        .filter(key -> !key.equals("version"))
        .flatMap(key -> toml.getArrayOrEmpty(key).toList().stream().map(value -> key + " " + value))
        .toList();
  }

  public List<String> values() {
    return values(result.out());
  }

  /**
   * Shows that the script fails without any one of the grants, each time from a fresh state. Then
   * it leaves a fresh state, and returns the option for the whole policy.
   */
  public String provenNeeded() throws Exception {
    List<String> lines = result.out().lines().toList();
    int tried = 0;
    boolean hides = false;
    for (String line : lines) {
      hides = line.endsWith(" = [") ? line.startsWith("hide") : hides;
      if (line.startsWith("  \"") && !hides) {
        forget();
        CommandResult without =
            test.confined(
                script,
                "--review",
                option(lines.stream().filter(other -> !other.equals(line)).toList()));
        assertThat(without.status()).as("without %s: %s", line, without).isNotIn(0, 125);
        tried++;
      }
    }
    assertThat(tried)
        .isEqualTo(values().stream().filter(value -> !value.startsWith("files.hide")).count());
    forget();
    return option(lines);
  }

  private String option(List<String> lines) throws IOException {
    return "--policy="
        + test.write(test.base.resolve("learned.toml").toString(), String.join("\n", lines));
  }

  private void forget() throws Exception {
    KernelFixture.asRoot(
        "rm", "-rf", "--one-file-system", test.path("~/.local/state/berm").toString());
  }
}
