package dev.berm.git.format;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.zip.DeflaterOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Berm's reader of git's objects, against git itself and against damage. */
class GitObjectsTest {
  @TempDir Path folder;

  private String sh(String script) throws Exception {
    ProcessBuilder builder = new ProcessBuilder("sh", "-ec", script);
    builder.environment().clear();
    builder.environment().put("GIT_CONFIG_NOSYSTEM", "1");
    Process shell = builder.directory(folder.toFile()).redirectErrorStream(true).start();
    String output = OsText.decode(shell.getInputStream().readAllBytes());
    assertThat(shell.waitFor()).as(output).isZero();
    return output.strip();
  }

  private GitObjects open() {
    FilePath top = ResolvedPath.real(FilePath.of(folder.toString()));
    return new GitObjects(List.of(top.child("absent"), top.resolve(".git/objects")));
  }

  /** Commits twelve versions of a file, and returns their names. */
  private List<String> history(String format) throws Exception {
    return sh("git init -q --object-format="
            + format
            + """
            ; git config user.name Ann; git config user.email ann@example.com
            for n in $(seq 12); do
              seq ${n}00 >file; git add file; git commit -qm "Step $n" -m body; git rev-parse :file
            done
            git tag -am note v1
            """)
        .lines()
        .toList();
  }

  @Test
  void aCommitHasOnlyTheParentsThatGitSees() throws Exception {
    history("sha1");
    for (String between : List.of("encoding x", "author nobody")) {
      String forged =
          sh(
              "printf 'tree %s\\nparent %s\\n"
                  + between
                  + "\\nparent %s\\n\\nText\\n' $(git rev-parse HEAD: HEAD HEAD~) | git hash-object -t commit -w --literally --stdin");
      try (GitObjects objects = open()) {
        assertThat(objects.commit(forged).orElseThrow().parents())
            .containsExactly(sh("git rev-parse " + forged + "^@"));
      }
    }
  }

  private static byte[] version(int index) {
    return IntStream.rangeClosed(1, 100 * (index + 1))
        .mapToObj(n -> n + "\n")
        .collect(Collectors.joining())
        .getBytes(UTF_8);
  }

  @ParameterizedTest
  @CsvSource({
    "sha1, true",
    "sha1, git gc -q",
    "sha1, git -c repack.useDeltaBaseOffset=false repack -adq",
    "sha256, git gc -q"
  })
  void readsWhatGitStored(String format, String packing) throws Exception {
    List<String> blobs = history(format);
    sh(packing);
    try (GitObjects objects = open()) {
      for (int i = 0; i < blobs.size(); i++) {
        assertThat(objects.blob(blobs.get(i), version(i).length)).contains(version(i));
        assertThat(objects.blob(blobs.get(i), version(i).length - 1)).isEmpty();
      }
      Commit tip = objects.commit(sh("git rev-parse v1")).orElseThrow();
      assertThat(tip.id() + " " + tip.parents().getFirst() + " " + tip.time())
          .isEqualTo(sh("git log -1 --format='%H %P %ct'"));
      assertThat(tip.author()).isEqualTo("Ann <ann@example.com>");
      assertThat(tip.subject()).isEqualTo("Step 12");
      assertThat(objects.blob(tip.id(), 9999)).isEmpty();
      assertThat(objects.blob("../../HEAD", 9999)).isEmpty();
    }
  }

  @Test
  void forgeriesPipesLinksAndBombsAreUnknown() throws Exception {
    List<String> blobs = history("sha1");
    List<String> files =
        blobs.stream()
            .map(id -> ".git/objects/" + id.substring(0, 2) + "/" + id.substring(2))
            .toList();
    sh("rm -f %s %s %s".formatted(files.get(0), files.get(1), files.get(3)));
    sh(
        "cp %s %s; mkfifo %s .git/objects/pack/p.idx"
            .formatted(files.get(4), files.get(0), files.get(1)));
    sh("mv %1$s moved; ln -s \"$PWD/moved\" %1$s".formatted(files.get(2)));
    try (OutputStream bomb =
        new DeflaterOutputStream(Files.newOutputStream(folder.resolve(files.get(3))))) {
      bomb.write("blob 2000000000\0".getBytes(UTF_8));
      bomb.write(new byte[1 << 24]);
    }
    try (GitObjects objects = open()) {
      assertThat(blobs.subList(0, 4)).allMatch(id -> objects.blob(id, 1 << 20).isEmpty());
      assertThat(objects.blob(blobs.get(4), 1 << 20)).contains(version(4));
    }
  }

  @Test
  void aDamagedPackGivesTheRightContentOrNone() throws Exception {
    List<String> blobs = history("sha1");
    List<String> files =
        sh("git gc -q; chmod u+w .git/objects/pack/*; ls .git/objects/pack/*").lines().toList();
    Random random = new Random(4);
    int unknown = 0;
    for (int round = 0; round < 300; round++) {
      Path file = folder.resolve(files.get(round % files.size()));
      byte[] whole = Files.readAllBytes(file);
      byte[] damaged =
          Arrays.copyOf(whole, round % 7 == 0 ? 1 + random.nextInt(whole.length) : whole.length);
      for (int i = 0; i < 20; i++) {
        damaged[random.nextInt(damaged.length)] = (byte) random.nextInt();
      }
      Files.write(file, damaged);
      try (GitObjects objects = open()) {
        for (int i = 0; i < blobs.size(); i++) {
          Optional<byte[]> content = objects.blob(blobs.get(i), 1 << 20);
          unknown += content.isEmpty() ? 1 : 0;
          assertThat(content.orElse(version(i))).isEqualTo(version(i));
        }
      }
      Files.write(file, whole);
    }
    assertThat(unknown).isBetween(1, 300 * blobs.size() - 1);
  }
}
