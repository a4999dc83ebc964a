package dev.berm.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.config.PolicyKey;
import dev.berm.core.os.DataFile;
import dev.berm.harness.GatewayFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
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
  void prepareHome() throws Exception {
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
      replay(transcript);
    }
  }

  /** Runs each command, and compares what it prints. */
  private void replay(String transcript) throws Exception {
    for (String step : transcript.substring(2).split("(?m)^\\$ ", -1)) {
      String[] parts = step.split("\n", 2);
      String command = "{ " + parts[0].replace("/home/me", home.toString()) + "; } 2>&1";
      String output =
          unconfined(command)
              .out()
              .replace(home.toString(), "/home/me")
              .replaceAll("\\d{8}-\\d{6}-\\w{7}", "20260105-091500-1234567");
      assertThat(output.strip()).as(parts[0]).isEqualTo(parts[1].strip());
    }
  }

  private static List<String> transcripts(String page) throws IOException {
    List<String> found =
        blocks("console").stream()
            .filter(block -> block.page.equals(page))
            .map(Block::text)
            .toList();
    assertThat(found).isNotEmpty();
    return found;
  }

  @Test
  void theFirstRunGoesAsTold() throws Exception {
    write("notes.txt", "old\n");
    for (String transcript : transcripts("first-run.md")) {
      if (transcript.contains("berm allow")) {
        RunningCommand agent =
            startConfined("echo ready; read -r _; cat ~/data/*").awaitOutput("ready");
        replay(transcript);
        assertThat(agent.type("\n").finish().ok()).isEqualTo("ready\n1");
      } else {
        replay(transcript);
      }
    }
  }

  @Test
  void theSymptomsAreRealAndTheirRemediesWork() throws Exception {
    write(".env", "PORT=3000\n");
    for (String transcript : transcripts("troubleshooting.md")) {
      replay(transcript);
    }
    unconfined("set -e\n" + block("sh", "troubleshooting.md", "berm why")).ok();
  }

  @Test
  void theReferenceHasEveryKeyWithItsFlagAndAValidExample() throws Exception {
    Map<String, String> flags = new TreeMap<>();
    for (DataFile.Row row : DataFile.rows(PolicyKey.class, "keys.txt")) {
      String key = row.word(0);
      flags.put(key, PolicyKey.at(key).map(PolicyKey::flag).orElse(""));
      flags.remove(key.substring(0, Math.max(0, key.lastIndexOf('.')))); // a table
    }
    flags.remove("version");
    Map<String, String> listed = new TreeMap<>();
    Map<String, String> tables = new TreeMap<>(Map.of("", "version = 1\n"));
    Pattern.compile(
            "(?m)^\\| `((?:(secrets|network.http)\\.)?([\\w.]+))` \\| `?([a-z-]*).*?\\| `(.*?)` \\|")
        .matcher(Files.readString(Path.of("docs/keys.md")))
        .results()
        .forEach(row -> {
          listed.put(row.group(1), row.group(4));
          String table = row.group(2) == null ? "" : "[[" + row.group(2) + "]]\n";
          // The first excludes a command, and the second an image.
          if (!List.of("secrets.file", "backend.rootfs").contains(row.group(1))) {
            tables.merge(table, row.group(3) + " = " + row.group(5) + "\n", String::concat);
          }
        });
    assertThat(listed).isEqualTo(flags);
    StringBuilder policy = new StringBuilder();
    tables.forEach((heading, keys) -> policy.append(heading).append(keys));
    write("berm.toml", policy.toString());
    berm("trust").ok();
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
