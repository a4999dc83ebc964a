package dev.berm.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.GatewayFixture;
import dev.berm.harness.OneUser;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The manual's examples. */
@OneUser
class ManualTest extends GatewayFixture {
  private record Block(String page, String text) {}

  private static List<Block> blocks(String language) throws IOException {
    List<Block> blocks = new ArrayList<>();
    try (Stream<Path> pages = Files.list(Path.of("docs"))) {
      for (Path page :
          Stream.concat(
                  Stream.of(Path.of("README.md")),
                  pages.filter(path -> path.toString().endsWith(".md")))
              .toList()) {
        Pattern.compile("(?s)```" + language + "\n(.*?)```")
            .matcher(Files.readString(page))
            .results()
            .forEach(match -> blocks.add(new Block(page.getFileName().toString(), match.group(1))));
      }
    }
    assertThat(blocks).isNotEmpty();
    return blocks;
  }

  private static String block(String language, String page, String words) throws IOException {
    return blocks(language).stream()
        .filter(block -> block.page.equals(page) && block.text.contains(words))
        .findFirst()
        .orElseThrow()
        .text;
  }

  @BeforeEach
  void furnish() throws Exception {
    env.put("PATH", TOOLS + "/bin:" + path("~/bin") + ":" + env.get("PATH"));
    write("~/bin/gh", "#!/bin/sh\necho " + SECRET + "\n");
    write(
        "~/.aws/credentials",
        "[default]\naws_access_key_id = AKIAMADEUP\naws_secret_access_key = " + SECRET + "\n");
    write("~/bin/claude", "#!/bin/sh\necho edited >>notes\n");
    write("~/data/sales.csv", "1\n");
    write("~/.ssh/id_ed25519", "made up");
    write(
        "~/.npmrc",
        "registry=https://npm.example.com/\n//npm.example.com/:_authToken=" + SECRET + "\n");
    write("report.sh", "#!/bin/sh\ncat ~/data/sales.csv\n");
    write("package.json", "{\"scripts\": {\"dev\": \"sleep 600\", \"test\": \"true\"}}");
    for (String folder : List.of("~/datasets", "../sibling", "data")) {
      makeFolder(path(folder));
    }
    commitAll();
  }

  @Test
  void everyPolicyRuns() throws Exception {
    for (Block block : blocks("toml")) {
      write("~/example.toml", block.text);
      assertThat(confined("true", "--policy", path("~/example.toml").toString()).status())
          .as(block.text)
          .isZero();
    }
  }

  /** The other transcripts show a dialogue or a server, which those commands' own tests hold. */
  @Test
  void transcriptsAreRealOutput() throws Exception {
    for (String transcript :
        List.of(
            block("console", "README.md", "berm init"),
            block("console", "git.md", "hooksPath"),
            block("console", "protected.md", ".envrc"),
            block("console", "trace.md", "report.sh"),
            block("console", "profiles.md", "berm profiles"))) {
      for (String step : transcript.substring(2).split("(?m)^\\$ ", -1)) {
        String[] parts = step.split("\n", 2);
        assertThat(
                unconfined(parts[0] + " 2>&1").out().replace(home.toString(), "/home/me").strip())
            .as(parts[0])
            .isEqualTo(parts[1].strip());
      }
    }
  }

  @Test
  void scriptsRun() throws Exception {
    closing(() -> berm("down", "work"));
    for (String script :
        List.of(
            block("sh", "README.md", "berm init"),
            block("sh", "undo.md", "berm undo"),
            block("sh", "review.md", "berm undo"),
            block("sh", "live.md", "berm up"),
            block("sh", "profiles.md", "profiles write"))) {
      unconfined("set -e\n" + script).ok();
    }
    assertThat(read("notes")).isEqualTo("edited\nedited\n");
  }

  @Test
  void everyOptionExists() throws Exception {
    String help = Files.readString(TOOLS.resolve("share/man/man1/berm.1")).replace("\\-", "-");
    try (Stream<Path> pages = Files.list(Path.of("docs"))) {
      for (Path page :
          Stream.concat(
                  Stream.of(
                      Path.of("README.md"), Path.of("SECURITY.md"), Path.of("CONTRIBUTING.md")),
                  pages.filter(path -> path.toString().endsWith(".md")))
              .toList()) {
        String text = Files.readString(page);
        Pattern.compile("(?m)(?:^|`|\\$ )berm ([a-z]+)((?: (?!-- )[^ `\n|#]+)*)")
            .matcher(text)
            .results()
            .forEach(use -> {
              assertThat(help)
                  .as("%s in %s", use.group(), page)
                  .contains("Usage: berm " + use.group(1));
              Pattern.compile("--[a-z-]+")
                  .matcher(use.group(2))
                  .results()
                  .forEach(option ->
                      assertThat(help).as("%s in %s", use.group(), page).contains(option.group()));
            });
      }
    }
  }
}
