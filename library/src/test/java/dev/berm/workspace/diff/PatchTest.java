package dev.berm.workspace.diff;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.workspace.overlay.ChangeSet;
import dev.berm.workspace.overlay.FileVersion;
import dev.berm.workspace.overlay.PathChange;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.eclipse.jgit.diff.Edit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Patches, against "git apply". */
class PatchTest extends TwoTrees {
  private static final List<String> NAMES =
      List.of(
          "a",
          "b",
          "c",
          "d",
          "with space",
          " edge ",
          "tab\t",
          "é",
          "\udcff",
          "q\"\\",
          "-x",
          "\ndiff --git a b",
          "\n--- a\n+++ b\n@@ -1 +1 @@\n");
  private static final List<String> LINES =
      List.of(
          "\n",
          "one\n",
          "two\n",
          "two\r\n",
          "-- a\n",
          "++ b\n",
          "\udcfe \n",
          "\\ No\n",
          "# x\n",
          "\r",
          "end");

  private final Random random = new Random(5);

  private <T> T any(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  private String text(int lines) {
    return IntStream.range(0, lines)
        .mapToObj(_ -> random.nextBoolean() ? any(LINES) : random.nextInt(5000) + "\n")
        .collect(Collectors.joining());
  }

  private String edit(String text) {
    StringBuilder edited = new StringBuilder(text);
    for (int i = random.nextInt(2 + text.length() / 100); i >= 0; i--) {
      int at =
          any(
              List.of(
                  0,
                  edited.length(),
                  random.nextInt(edited.length() + 1),
                  random.nextInt(edited.length() + 1)));
      edited.replace(at, at + random.nextInt(12), text(random.nextInt(3)));
    }
    return edited.toString();
  }

  /** Contents by path. A first character of L makes a link, X an executable, and F a plain file. */
  private void mutate(Map<String, String> tree) {
    String path = any(NAMES) + (random.nextBoolean() ? "" : "/" + any(NAMES));
    String old = tree.isEmpty() ? path : any(List.copyOf(tree.keySet()));
    String content = tree.getOrDefault(old, "F");
    boolean link = content.startsWith("L");
    switch (random.nextInt(10)) {
      case 0 -> tree.remove(old);
      case 1 -> put(tree, path, "L" + any(NAMES));
      case 2 ->
          put(
              tree,
              old,
              link ? "F" + text(1) : (content.startsWith("X") ? "F" : "X") + content.substring(1));
      case 3, 4 -> put(tree, old, link ? "Lother" : content.charAt(0) + edit(content.substring(1)));
      case 5, 6 -> {
        tree.remove(old);
        put(tree, path, link || random.nextBoolean() ? content : "F" + edit(content.substring(1)));
      }
      default ->
          put(
              tree,
              path,
              any(List.of("F", "F", "X", "F\0")) + text(any(List.of(0, 1, 9, 40, 1500))));
    }
  }

  private static void put(Map<String, String> tree, String path, String content) {
    tree.keySet().removeIf(other -> other.startsWith(path + "/") || path.startsWith(other + "/"));
    tree.put(path, content);
  }

  private static void build(FilePath top, Map<String, String> tree) throws IOException {
    for (Map.Entry<String, String> entry : tree.entrySet()) {
      Path path = top.resolve(entry.getKey()).nio();
      String content = entry.getValue().substring(1);
      Files.createDirectories(path.getParent());
      if (entry.getValue().startsWith("L")) {
        Files.createSymbolicLink(path, FilePath.ROOT.child(content).nio().getFileName());
      } else {
        Files.setAttribute(
            Files.write(path, OsText.encode(content)),
            "unix:mode",
            entry.getValue().startsWith("X") ? 0755 : 0644);
      }
    }
  }

  private static Map<String, String> files(FilePath top) throws IOException {
    Map<String, String> files = new TreeMap<>();
    for (Map.Entry<String, FileVersion> entry : versions(top).entrySet()) {
      if (!entry.getValue().isFolder() && !entry.getKey().startsWith(".git/")) {
        files.put(entry.getKey(), describe(entry.getValue()) + " " + entry.getValue().mode());
      }
    }
    return files;
  }

  private String applyPatch(ChangeSet set) throws Exception {
    String patch = printed(false, DiffReport.ofAll(host(), set)::print);
    Files.write(home().child("patch").nio(), OsText.encode(patch));
    sh(set.project(), "git apply --whitespace=nowarn ~/patch");
    return patch;
  }

  @Test
  void gitMakesTheSameTreeFromAnyPatch() throws Exception {
    Set<String> seen = new HashSet<>();
    for (int round = 0; round < 40; round++) {
      FilePath before = home().child("before" + round);
      FilePath after = home().child("after" + round);
      Map<String, String> tree = new TreeMap<>();
      for (FilePath top : List.of(before, after)) {
        IntStream.range(0, 25).forEach(_ -> mutate(tree));
        build(top, tree);
      }
      applyPatch(between(before, after)).lines().forEach(line -> seen.add(line.split(" ", 2)[0]));
      assertThat(files(before)).as("round %d", round).isEqualTo(files(after));
    }
    assertThat(seen).contains("rename", "literal", "old", "deleted", "new", "\\");
  }

  @ParameterizedTest
  @ValueSource(strings = {"sha1", "sha256"})
  void aProjectBelowTheTopOfItsRepositoryTakesBinaryAndLargeFiles(String format) throws Exception {
    sh(home(), "git init -q --object-format=" + format);
    sh(project(), "printf 'a\\0' >binary; seq 1300000 >large; cp -a . ../copy");
    sh(copy(), "printf 'b\\0' >binary; echo more >>large");
    assertThat(applyPatch(between(project(), copy()))).contains("diff --git a/project/large");
    assertThat(files(project())).isEqualTo(files(copy()));
  }

  @Test
  void whatGitWouldRefuseIsShownAndSkipped() throws Exception {
    ChangeSet inside =
        changes(
            "mkdir -p hollow/in/empty",
            """
                echo plain >a; printf 'echo planted\\n\\0' >.git/hooks/pre-push; ln -s a .gitmodules
                mkdir .GIT git~1; echo upper >.GIT/x; echo short >git~1/x; echo elsewhere >../held
            rm -r hollow; echo blocked >hollow
            """);
    FileVersion held = new FileVersion(Stat.Kind.FILE, 0644, 10, home().child("held"));
    List<PathChange> all = new ArrayList<>(inside.changes());
    all.add(
        new PathChange(
            home().child("sibling"),
            Optional.empty(),
            Optional.of(held),
            Optional.empty(),
            false,
            false));
    assertThat(
            applyPatch(new ChangeSet("r1", project(), all, List.of("one\ndiff --git a/x b/x")))
                .lines())
        .contains(
            "# +echo planted",
            "# +upper",
            "# +short",
            "# +blocked",
            "# +elsewhere",
            "# +++ ~/sibling",
            "+plain");
    assertThat(files(project())).containsOnlyKeys("a");
  }

  @Test
  void longTextsWithManyEditsGetTheFewest() {
    // JGit alone takes minutes on this.
    LineDiff alternate =
        new LineDiff(lines(n -> "" + n), lines(n -> n % 2 == 0 ? "" + n : "x" + n));
    assertThat(alternate.edits)
        .hasSize(100_000)
        .allMatch(edit -> edit.getLengthA() == 1 && edit.getLengthB() == 1);
  }

  @Test
  void longTextsWithoutAUniqueLineGetRightEdits() {
    LineDiff diff =
        new LineDiff(lines(_ -> "" + random.nextInt(3)), lines(_ -> "" + random.nextInt(4)));
    List<String> text = new ArrayList<>();
    int at = 0;
    for (Edit edit : diff.edits) {
      text.add(diff.before.getString(at, edit.getBeginA(), false));
      text.add(diff.after.getString(edit.getBeginB(), edit.getEndB(), false));
      at = edit.getEndA();
    }
    text.add(diff.before.getString(at, diff.before.size(), false));
    assertThat(String.join("", text).getBytes(UTF_8)).isEqualTo(diff.after.getRawContent());
  }

  private static byte[] lines(Function<Integer, String> line) {
    return IntStream.range(0, 200_000)
        .mapToObj(n -> line.apply(n) + "\n")
        .collect(Collectors.joining())
        .getBytes(UTF_8);
  }
}
