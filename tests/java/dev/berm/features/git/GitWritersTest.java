package dev.berm.features.git;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.git.format.GitObjects;
import dev.berm.git.format.IndexMerge;
import dev.berm.git.format.PackWriter;
import dev.berm.git.format.RefEdit;
import dev.berm.git.format.RefStore;
import dev.berm.git.format.RefWriter;
import dev.berm.git.format.ReflogEdit;
import dev.berm.harness.KernelFixture;
import dev.berm.os.NoFollowDirs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Berm's writers of refs and of the index, against git itself. */
class GitWritersTest {
  private static final Path NEWEST = KernelFixture.TOOLS.resolve("git");

  @TempDir Path folder;
  private final Random random = new Random(16);

  private FilePath gitFolder() {
    return ResolvedPath.real(FilePath.of(folder.toString())).child(".git");
  }

  private List<String> sh(String script) throws Exception {
    ProcessBuilder builder = new ProcessBuilder("sh", "-ec", script);
    builder.environment().clear();
    builder
        .environment()
        .putAll(
            Map.of(
                "PATH", NEWEST + "/bin:/usr/bin:/bin",
                "GIT_EXEC_PATH", NEWEST + "/libexec/git-core",
                "GIT_CONFIG_NOSYSTEM", "1",
                "GIT_TEMPLATE_DIR", "",
                "EMAIL", "a@example.com",
                "GIT_AUTHOR_NAME", "A",
                "GIT_COMMITTER_NAME", "A"));
    Process shell = builder.directory(folder.toFile()).redirectErrorStream(true).start();
    String output = OsText.decode(shell.getInputStream().readAllBytes());
    assertThat(shell.waitFor()).as(output).isZero();
    return output.lines().toList();
  }

  @ParameterizedTest
  @CsvSource({"files, sha1", "reftable, sha1", "reftable, sha256"})
  void gitReadsTheRefsAndLogsThatWereWritten(String format, String hash) throws Exception {
    List<String> ids =
        sh(
            "git init -qb main --ref-format=%s --object-format=%s; ".formatted(format, hash)
                + "for i in 1 2 3; do git commit -q --allow-empty -m $i; git rev-parse HEAD; done; git tag -am v v; git rev-parse v");
    String tag = ids.getLast();
    Map<String, List<String>> logs = new TreeMap<>();
    Map<String, String> values = new TreeMap<>();
    for (int round = 0; round < 12; round++) {
      Map<String, RefEdit> edits = new TreeMap<>();
      for (int count = 1 + random.nextInt(round % 3 == 0 ? 300 : 4); count > 0; count--) {
        String name =
            "refs/own/" + "long".repeat(random.nextInt(3) * 20) + "n" + random.nextInt(60);
        Optional<String> after =
            Optional.of(ids.get(random.nextInt(ids.size()))).filter(_ -> random.nextInt(4) > 0);
        List<String> log = logs.getOrDefault(name, List.of());
        String line =
            "%s %s A <a@example.com> 1700000000 -0130\tround %d"
                .formatted(ids.get(0), ids.get(1), round);
        ReflogEdit edit =
            new ReflogEdit(log.subList(random.nextInt(log.size() + 1), log.size()), List.of(line));
        edits.put(name, new RefEdit(name, Optional.ofNullable(values.get(name)), after, edit));
      }
      write(edits.values());
      for (RefEdit edit : edits.values()) {
        values.compute(edit.name(), (_, _) -> edit.after().orElse(null));
        List<String> log = new ArrayList<>(logs.getOrDefault(edit.name(), List.of()));
        log.removeAll(edit.log().removed());
        log.addAll(edit.log().added());
        logs.compute(edit.name(), (_, _) -> edit.after().isEmpty() ? null : log);
      }
      String tidying = random.nextInt(3) == 0 ? "git pack-refs --all; " : "";
      assertThat(
              sh(
                  tidying
                      + "git fsck --no-progress --no-dangling; git for-each-ref --format='%(refname) %(objectname) %(*objectname)' refs/own"))
          .containsExactlyElementsOf(
              values.entrySet().stream()
                  .map(ref ->
                      ref.getKey()
                          + " "
                          + ref.getValue()
                          + " "
                          + (ref.getValue().equals(tag) ? ids.get(2) : ""))
                  .toList());
      RefStore store = RefStore.of(gitFolder());
      for (String name : edits.keySet()) {
        assertThat(store.log(name)).as(name).isEqualTo(logs.getOrDefault(name, List.of()));
      }
    }
    for (String name :
        logs.keySet().stream().filter(ref -> !tag.equals(values.get(ref))).limit(10).toList()) {
      assertThat(sh("git reflog --date=raw --format='%gd %gs' " + name).reversed())
          .isEqualTo(
              logs.get(name).stream()
                  .map(line ->
                      name.substring("refs/".length())
                          + "@{1700000000 -0130} "
                          + line.substring(line.indexOf('\t') + 1))
                  .toList());
    }
  }

  private void write(Collection<RefEdit> edits) throws IOException {
    try (GitObjects objects = new GitObjects(List.of(gitFolder().child("objects")))) {
      for (Map.Entry<String, Optional<byte[]>> file :
          RefWriter.files(RefStore.of(gitFolder()), edits, objects).entrySet()) {
        FilePath path = gitFolder().resolve(file.getKey());
        if (file.getValue().isPresent()) {
          NoFollowFiles.replace(path, out -> out.write(file.getValue().orElseThrow()));
        } else {
          NoFollowDirs.remove(path);
        }
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"sha1, --index-version=2", "sha256, --index-version=4", "sha1, --split-index"})
  void aMergedIndexStagesWhatEachSideChanged(String hash, String form) throws Exception {
    List<String> blobs =
        sh(
            "git init -q --object-format="
                + hash
                + "; for i in 1 2 3; do echo $i | git hash-object -w --stdin; done");
    Set<Boolean> verdicts = new HashSet<>();
    for (int round = 0; round < 15; round++) {
      Map<String, String> base = changed(Map.of(), blobs, 15);
      for (int i = 0; round == 0 && i < 10_000; i++) { // more than is read at a time
        base.put("d/many/" + i, "100644 " + blobs.getFirst());
      }
      Map<String, String> own = changed(base, blobs, 4);
      Map<String, String> host = changed(base, blobs, 4);
      Map<String, String> expected = new TreeMap<>(host);
      boolean conflict = false;
      for (String path : Stream.concat(base.keySet().stream(), own.keySet().stream()).toList()) {
        if (!Objects.equals(base.get(path), own.get(path))) {
          conflict |=
              !Objects.equals(host.get(path), base.get(path))
                  && !Objects.equals(host.get(path), own.get(path));
          expected.compute(path, (_, _) -> own.get(path));
        }
      }
      IndexMerge merge =
          merge(index("base", base, form), index("own", own, form), index("host", host, form));
      assertThat(merge.isConflict()).isEqualTo(conflict);
      assertThat(merge.changesHost()).isEqualTo(!expected.equals(host));
      assertThat(sh("git fsck --no-progress --no-dangling 2>/dev/null; git ls-files -s"))
          .isEqualTo(lines(expected));
      verdicts.add(conflict);
    }
    assertThat(verdicts).hasSize(2);
  }

  @Test
  void aFileWhereTheHostStagedAFolderIsAConflictAndMarksSurvive() throws Exception {
    sh(
        """
        git init -q; touch a planned; GIT_INDEX_FILE=.git/own git add a; rm a
        mkdir a; touch a/b a.c; export GIT_INDEX_FILE=.git/host; git add a a.c; git add -N planned
        """);
    IndexMerge merge =
        merge(
            Optional.empty(),
            Optional.of(gitFolder().child("own")),
            Optional.of(gitFolder().child("host")));
    assertThat(merge.isConflict()).isTrue();
    assertThat(sh("git diff --cached --name-only; git ls-files"))
        .containsExactly("a", "a.c", "a", "a.c", "planned");
  }

  @ParameterizedTest
  @CsvSource({"sha1", "sha256"})
  void gitReadsAPackOfLooseObjectsAndTheLargeAndDamagedStayLoose(String hash) throws Exception {
    sh(
        "git init -q --object-format="
            + hash
            + "; : >empty; head -c 2000000 /dev/zero >large; "
            + "for i in $(seq 60); do seq $((i * i)) >$i; done; git add .; git commit -qm a; git tag -am v v");
    String list = "git cat-file --batch-all-objects --batch | cksum";
    List<String> before = sh(list);
    FilePath objects = gitFolder().child("objects");
    FilePath damaged = objects.resolve("00/" + "1".repeat(hash.equals("sha1") ? 38 : 62));
    NoFollowFiles.replace(damaged, out -> out.write(new byte[9]));
    PackWriter writer = new PackWriter(objects);
    String name = writer.write(objects.child("pack"));
    writer.removeLoose();
    assertThat(sh("find .git/objects/?? -type f")).hasSize(2);
    assertThat(damaged.nio()).exists();
    NoFollowDirs.remove(damaged);
    assertThat(
            sh("git verify-pack .git/objects/pack/" + name + "; git fsck --no-progress; " + list))
        .isEqualTo(before);
  }

  private IndexMerge merge(Optional<FilePath> base, Optional<FilePath> own, Optional<FilePath> host)
      throws IOException {
    IndexMerge merge = IndexMerge.of(gitFolder(), List.of(), base, own, host).orElseThrow();
    NoFollowFiles.replace(gitFolder().child("index"), merge::writeTo);
    return merge;
  }

  private Map<String, String> changed(Map<String, String> entries, List<String> blobs, int count) {
    Map<String, String> result = new TreeMap<>(entries);
    for (int i = 0; i < count; i++) {
      String entry =
          (random.nextBoolean() ? "100644 " : "100755 ") + blobs.get(random.nextInt(blobs.size()));
      result.compute(
          List.of("d/", "d-", "d/e/").get(random.nextInt(3)) + random.nextInt(6),
          (_, _) -> random.nextInt(3) == 0 ? null : entry);
    }
    return result;
  }

  private static List<String> lines(Map<String, String> entries) {
    return entries.entrySet().stream()
        .map(entry -> entry.getValue() + " 0\t" + entry.getKey())
        .toList();
  }

  private Optional<FilePath> index(String name, Map<String, String> entries, String form)
      throws Exception {
    Files.write(folder.resolve("entries"), lines(entries));
    sh(
        "export GIT_INDEX_FILE=.git/%s; rm -f $GIT_INDEX_FILE; git update-index --index-info <entries; git update-index %s"
            .formatted(name, form));
    return Optional.of(gitFolder().child(name));
  }
}
