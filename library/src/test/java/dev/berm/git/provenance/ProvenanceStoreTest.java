package dev.berm.git.provenance;

import static java.nio.file.StandardOpenOption.APPEND;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.berm.core.os.FilePath;
import dev.berm.git.format.ObjectFormat;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.HexFormat;
import java.util.Locale;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ProvenanceStoreTest extends ProvenanceFixture {
  private FilePath objects() {
    return root.resolve(".git/objects");
  }

  /** An index of ids that count up in their first eight bytes, and have a tail in their last. */
  private FilePath index(FilePath file, int first, int count, int tail) throws IOException {
    ByteBuffer index = ByteBuffer.allocate(1032 + 28 * count + 40);
    index.putLong(0xff744f63_00000002L).putInt(1028, count).position(1032);
    for (int i = 0; i < count; i++) {
      index.putLong((long) first + i).putLong(0).putInt(tail);
    }
    Files.write(file.nio(), index.array());
    return file;
  }

  @Test
  @Timeout(60)
  void onlyWhatTheRepositoryLacksCountsAmongAMillion() throws Exception {
    ProvenanceStore store = new ProvenanceStore(project);
    index(objects().resolve("pack/pack-1.idx"), 1, 1_000_000, 0);
    FilePath temporaryName = objects().resolve("pack/.tmp-1-pack-2.idx");
    assertThat(store.addPackIndex(objects(), index(temporaryName, 3, 1_000_000, 0)))
        .containsExactly(1_000_001, 1_000_002);
    assertThat(store.addPackIndex(objects(), index(temporaryName, 1_000_000, 2, 0)))
        .containsExactly(1_000_001);
    assertThat(store.addPackIndex(objects(), index(temporaryName, 1, 1_000_000, 7)).length)
        .isEqualTo(1_000_000);
    ObjectLog log = new ObjectLog(store.objectLog(objects()));
    assertThat(log.lists(HexFormat.of().toHexDigits(999_999L))).isTrue();
    assertThat(log.lists(HexFormat.of().toHexDigits(1_000_003L))).isFalse();
  }

  @Test
  void aMultiPackIndexCountsForWhatNoOtherIndexLists() throws Exception {
    user("git gc -q; git multi-pack-index write; mv .git/objects/pack/multi-pack-index ../own");
    user(
        "git init -q ../other; cd ../other; commit .envrc planted; git gc -q; git multi-pack-index write");
    ProvenanceStore store = new ProvenanceStore(project);
    assertThat(store.addPackIndex(objects(), top.child("own"))).isEmpty();
    assertThat(
            store.addPackIndex(objects(), top.resolve("other/.git/objects/pack/multi-pack-index")))
        .hasSize(3);
    assertThat(
            new ObjectLog(store.objectLog(objects())).lists(line("planted").id(ObjectFormat.SHA1)))
        .isTrue();
  }

  @Test
  void unpackingTheUsersObjectDoesNotCount() throws Exception {
    user("git gc -q");
    assertThat(
            new ProvenanceStore(project).addObject(objects(), line("first").id(ObjectFormat.SHA1)))
        .isFalse();
    assertThat(
            new ProvenanceStore(project).addObject(objects(), line("other").id(ObjectFormat.SHA1)))
        .isTrue();
  }

  @Test
  void anIndexThatCannotBeReadIsRefused() throws Exception {
    user("git -c pack.indexVersion=1 repack -adq; mv .git/objects/pack/*.idx ../old");
    assertThatIOException().isThrownBy(() -> provenance.notePackIndex(objects(), top.child("old")));
    Files.write(index(top.child("long"), 1, 2, 0).nio(), new byte[17], APPEND);
    assertThatIOException()
        .isThrownBy(() -> provenance.notePackIndex(objects(), top.child("long")));
  }

  @Test
  void writersShareALogThatEndsInHalfARecord() throws Exception {
    provenance.noteObject(objects(), line("0").id(ObjectFormat.SHA1));
    FilePath file = new ProvenanceStore(project).objectLog(objects());
    Files.write(file.nio(), new byte[] {1, 2, 3}, APPEND);
    ObjectLog log = new ObjectLog(file);
    assertThat(log.lists(line("1").id(ObjectFormat.SHA1))).isFalse();
    IntStream.range(1, 2000)
        .parallel()
        .forEach(n -> {
          try (Provenance run = open()) {
            run.noteObject(objects(), line("" + n).id(ObjectFormat.SHA1));
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        });
    for (int n = 0; n < 2000; n++) {
      assertThat(log.lists(line("" + n).id(ObjectFormat.SHA1))).isTrue();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aNewRepositoryWhoseApplyWasCutShortIsNotTrusted(boolean upperCase) throws Exception {
    user("git init -q ../held; cd ../held; commit .envrc planted; rm .envrc");
    String object = user("cd ../held; object HEAD");
    String spelt = upperCase ? object.toUpperCase(Locale.ROOT).replace(".GIT", ".git") : object;
    new AppliedObjects(project)
        .addGitFile(root.resolve("new/" + spelt), top.resolve("held/" + object));
    user("cp -r ../held new; cp -r ../held users");
    assertThat(trusts("users/.envrc", "planted")).isTrue();
    assertThat(trusts("new/.envrc", "planted")).isFalse();
  }
}
