package dev.berm.git.format;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.git.filter.ConfigFilter;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Berm's readers of git's files, against git itself. */
class GitReadersTest {
  @TempDir Path folder;
  private final Random random = new Random(3);

  private FilePath top() {
    return ResolvedPath.real(FilePath.of(folder.toString()));
  }

  private HostEnvironment host() {
    return HostEnvironment.of(Map.of("HOME", folder.toString()), top(), List.of());
  }

  private List<String> git(String arguments) throws Exception {
    ProcessBuilder builder = new ProcessBuilder(OsText.split("git " + arguments, ' '));
    builder.environment().clear();
    builder.environment().put("GIT_CONFIG_NOSYSTEM", "1");
    Process git = builder.directory(folder.toFile()).redirectErrorStream(true).start();
    byte[] output = git.getInputStream().readAllBytes();
    assertThat(git.waitFor()).as(OsText.decode(output)).isZero();
    return OsText.words(output);
  }

  private String any(String... choices) {
    return choices[random.nextInt(choices.length)];
  }

  @Test
  void configValuesAreThoseThatGitReads() throws Exception {
    Files.writeString(folder.resolve("included"), "[core]\nkey = included\n");
    for (int round = 0; round < 100; round++) {
      StringBuilder text = new StringBuilder(any("", "\ufeff") + "[core]\n");
      for (int line = 0; line < 12; line++) {
        text.append(
            any(
                "",
                "",
                "[Core]",
                "[a.B]\n",
                "[a \"B]\\\" #\"] ",
                "# note \\\n",
                "[include]\npath = included\n[b]"));
        text.append(any("key", "\tKey", "other-1")).append(any("=", " = ", "\t= "));
        for (int piece = random.nextInt(5); piece > 0; piece--) {
          text.append(
              any(
                  "word",
                  " ",
                  "\" q;#\"",
                  "\\\\",
                  "\\\"",
                  "\\n",
                  "\\t",
                  "\\b",
                  "\\\n",
                  "[x]",
                  "=",
                  "é"));
        }
        text.append(any("", " ", " ; note", "# note \\")).append(any("\n", "\r\n"));
      }
      Files.writeString(folder.resolve("config"), text);
      Map<String, List<String>> expected = new TreeMap<>();
      for (String entry : git("config --file config --includes --list -z")) {
        String[] pair = entry.split("\n", 2);
        expected.computeIfAbsent(pair[0], _ -> new ArrayList<>()).add(pair[1]);
      }
      GitConfig config = new GitConfig(host(), _ -> true);
      config.read(top().child("config"));
      expected.forEach(
          (key, values) -> assertThat(config.all(key)).as("%s in %s", key, text).isEqualTo(values));
    }
  }

  @ParameterizedTest
  @CsvSource({
    "sha1,--index-version=2",
    "sha1,--index-version=4",
    "sha256,--index-version=4",
    "sha1,--split-index",
    "sha256,--split-index"
  })
  void trackedFilesAreThoseThatGitLists(String hash, String form) throws Exception {
    git("init -q --object-format=" + hash);
    git("config splitIndex.maxPercentChange 100");
    Set<String> names = new TreeSet<>();
    for (int n = 0; n < 400; n++) {
      names.add(any("", "a/", "a/b c/", "é/", "long".repeat(50) + "/") + any(".env.", "f") + n);
    }
    for (int round = 0; round < 4; round++) {
      for (String name : names) {
        Path file = top().resolve(name).nio();
        Files.createDirectories(file.getParent());
        if (random.nextInt(8) == 0) {
          Files.deleteIfExists(file);
        } else if (round == 0 || random.nextInt(4) == 0) {
          Files.writeString(file, "text".repeat(round + 1));
        }
      }
      git("add -A");
      git("update-index " + (round == 0 ? form : "--refresh"));
      List<String> tracked = git("ls-files -z");
      git(
          "update-index --skip-worktree "
              + tracked.stream().filter(name -> name.startsWith("f")).findFirst().orElseThrow());
      assertThat(Repository.at(top()).orElseThrow().tracked(names))
          .containsExactlyInAnyOrderElementsOf(tracked);
      for (String name : tracked.stream().filter(name -> name.contains(".env")).toList()) {
        StagedFiles staged = new StagedFiles(Repository.at(top()).orElseThrow(), name::equals);
        String last = name.substring(name.lastIndexOf('/') + 1);
        assertThat(staged.holds(last, Files.readAllBytes(top().resolve(name).nio())))
            .as(name)
            .isTrue();
        assertThat(staged.holds(last, new byte[1])).isFalse();
      }
    }
    Path file = folder.resolve(".git/index");
    byte[] whole = Files.readAllBytes(file);
    Files.write(file, Arrays.copyOf(whole, whole.length / 2));
    assertThat(Repository.at(top()).orElseThrow().tracked(names)).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"sha1,--index-version=2", "sha256,--index-version=4", "sha1,--split-index"})
  void theDigestAndTheDoorsFollowWhatIsStaged(String hash, String form) throws Exception {
    git("init -q --object-format=" + hash);
    git("config splitIndex.maxPercentChange 100");
    git("config index.threads 2");
    FilePath gitFolder = top().child(".git");
    FilePath index = gitFolder.child("index");
    for (String name : List.of("a", "b", "c", "d")) {
      Files.writeString(folder.resolve(name), name);
    }
    git("add a b c");
    String digest = GitIndex.digest(index, gitFolder).orElseThrow();
    Files.writeString(folder.resolve("a"), "a");
    git("update-index --refresh " + form);
    assertThat(GitIndex.digest(index, gitFolder)).contains(digest);
    assertThat(GitIndex.gitlinks(index, gitFolder)).contains(Set.of());
    String id = OsText.split(git("ls-files -sz a").getFirst(), ' ').get(1);
    assertThat(GitIndex.blobs(index, gitFolder, Set.of("a", "d"))).isEqualTo(Map.of("a", id));
    Set<String> digests = new HashSet<>(Set.of(digest));
    for (String change :
        List.of(
            "add -N d",
            "add d",
            "update-index --skip-worktree c",
            "update-index --chmod=+x a",
            "update-index --cacheinfo 160000," + id + ",b")) {
      git(change);
      assertThat(digests.add(GitIndex.digest(index, gitFolder).orElseThrow())).as(change).isTrue();
    }
    assertThat(GitIndex.gitlinks(index, gitFolder)).contains(Set.of("b"));
    byte[] whole = Files.readAllBytes(index.nio());
    assertThat(doorsOf(Arrays.copyOf(whole, whole.length - 1), gitFolder)).isEmpty();
    for (int round = 0; round < 2000; round++) {
      byte[] damaged = whole.clone();
      damaged[random.nextInt(12)] ^= (byte) (16 << random.nextInt(4));
      damaged[12 + random.nextInt(whole.length - 12)] = (byte) random.nextInt();
      assertThat(doorsOf(damaged, gitFolder)).isEmpty();
    }
  }

  @Test
  void gitReadsCarriedValuesAsTheyWereMeant() throws Exception {
    for (int round = 0; round < 50; round++) {
      String name = any("main", "a\"]b", "é\\", "a.b", "#");
      String value =
          any("", " ", "\\", "\"") + any("\n[core]\npager=x", ";", "\t") + any("", " ", "\\");
      String changed =
          "[branch " + GitConfig.quote(name) + "]\ndescription = " + GitConfig.quote(value);
      String host =
          "# mine\n[core]"
              + any(" ", "\r\n")
              + "bare = false"
              + any("", "\n", " ; note", "\n[branch \"main\"] description = old");
      Files.writeString(
          folder.resolve("config"),
          ConfigFilter.filter(
                  "", changed, host, new ConfigFilter.Limits(_ -> false, _ -> true, false))
              .text());
      assertThat(git("config --file config --list -z"))
          .filteredOn(entry -> !entry.endsWith("\nold"))
          .containsExactly("core.bare\nfalse", "branch." + name + ".description\n" + value);
    }
  }

  private static Optional<Set<String>> doorsOf(byte[] index, FilePath gitFolder)
      throws IOException {
    FilePath file = gitFolder.child("other-index");
    Files.write(file.nio(), index);
    return GitIndex.gitlinks(file, gitFolder);
  }
}
