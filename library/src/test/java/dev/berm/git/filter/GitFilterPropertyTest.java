package dev.berm.git.filter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** For random configs and submodule names, nothing that git would run gets through the filter. */
class GitFilterPropertyTest {
  private static final List<String> HARMLESS =
      List.of("user.name", "user.email", "branch.a.description", "remote.a.fetch");

  /** From git-config(1): each names a program, a file to obey or a place to write. */
  private static final List<String> HARMFUL =
      OsText.split(
          "core.fsmonitor core.hookspath core.sshcommand core.pager core.editor core.askpass"
              + " core.gitproxy core.attributesfile core.alternaterefscommand core.worktree"
              + " alias.st include.path includeif.a.path filter.a.clean filter.a.process"
              + " diff.external diff.a.textconv merge.a.driver credential.helper gpg.program"
              + " sequence.editor init.templatedir remote.a.uploadpack remote.a.receivepack"
              + " remote.a.vcs url.a.insteadof submodule.a.update uploadpack.packobjectshook"
              + " protocol.ext.allow trailer.a.cmd",
          ' ');

  /** Each tries to end the value early, or to start another key within it. */
  private static final List<String> VALUES =
      List.of(
          "x",
          "!x",
          "\"a\\n[core]\\npager = x\"",
          "\"a\\\"\\n[alias]\\nst = !x\"",
          "a\\\n[core]",
          "\"a\\\\\"",
          "a ; [core] pager = x",
          "\"a\r[core]\rpager = x\"");

  private final Random random = new Random(1);

  private String pick(List<String> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  /** One key, in any of the spellings that git accepts. */
  private String spell(String key) {
    List<String> parts = OsText.split(key, '.');
    String section = anyCase(parts.getFirst());
    if (parts.size() == 3) {
      section += random.nextBoolean() ? "." + parts.get(1) : " \"" + parts.get(1) + "\"";
    }
    String gap = pick(List.of("\n\t", " ", "\r\n", " # note\n"));
    return "[" + section + "]" + gap + anyCase(parts.getLast()) + " = " + pick(VALUES) + "\n";
  }

  private String anyCase(String name) {
    return random.nextBoolean() ? name : name.toUpperCase(Locale.ROOT);
  }

  private static List<String> keysByGit(Path file) throws IOException, InterruptedException {
    Process git =
        new ProcessBuilder("git", "config", "-f", file.toString(), "--list", "--name-only").start();
    String listed = new String(git.getInputStream().readAllBytes(), UTF_8);
    assertThat(git.waitFor()).isZero();
    return listed.lines().toList();
  }

  @Test
  void gitReadsOnlyHarmlessKeysInAFilteredConfig(@TempDir Path folder) throws Exception {
    ConfigFilter.Limits limits = new ConfigFilter.Limits(_ -> false, _ -> false, true);
    String users = "[gc]\n\tcruftpacks = true\n";
    Set<String> passed = new HashSet<>();
    for (int round = 0; round < 60; round++) {
      StringBuilder written = new StringBuilder();
      for (int i = 0; i < 8; i++) {
        written.append(spell(pick(i % 3 == 0 ? HARMLESS : HARMFUL)));
      }
      String filtered = ConfigFilter.filter(users, written.toString(), users, limits).text();
      List<String> keys = keysByGit(Files.writeString(folder.resolve("config"), filtered));
      assertThat(keys).as(written.toString()).startsWith("gc.cruftpacks");
      assertThat(keys.subList(1, keys.size())).as(written.toString()).isSubsetOf(HARMLESS);
      assertThat(ConfigFilter.isHarmless(written.toString(), limits)).isFalse();
      passed.addAll(keys);
    }
    assertThat(passed).containsAll(HARMLESS);
  }

  @Test
  void whereverAGitFolderIsAllowedItsConfigAndHooksAreRefused() {
    List<String> names =
        List.of("a", "ab", "modules", "worktrees", "refs", "logs", "objects", "hooks", "config");
    byte[] content = OsText.encode("[core]\n\tpager = x\n");
    int allowed = 0;
    for (int round = 0; round < 3000; round++) {
      List<String> folder = new ArrayList<>(List.of(pick(List.of("modules", "worktrees"))));
      for (int more = 1 + random.nextInt(4); more > 0; more--) {
        folder.add(pick(names));
      }
      if (GitPathKind.mayBeGitFolder(folder)) {
        allowed++;
        for (String file : List.of("config", "config.worktree", "commondir", "hooks/update")) {
          String path = String.join("/", folder) + "/" + file;
          assertThat(GitPath.in(FilePath.ROOT, FilePath.of("/" + path)).isHarmless(content))
              .as(path)
              .isFalse();
        }
      }
    }
    assertThat(allowed).isGreaterThan(1000);
  }
}
