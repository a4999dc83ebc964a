package dev.berm.changes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berm.BermException;
import dev.berm.sys.Contents;
import dev.berm.sys.Entries;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.OpenFolders;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** What is taken back of a run is held, and an apply brings it again. */
class TakeBackTest extends InProject {
  private static final String UNDONE = RUN + "-undone";

  private int copies;

  private FilePath outside(String name) {
    return project.root().parent().resolve(name);
  }

  private static List<String> state(FilePath top) throws IOException {
    List<String> lines = new ArrayList<>();
    for (Map.Entry<String, Stat> entry : Trees.entries(top).entrySet()) {
      Stat stat = entry.getValue();
      FilePath path = top.resolve(entry.getKey());
      String content =
          switch (stat.kind()) {
            case FILE -> Files.readString(path.nio()) + " " + stat.modified();
            case LINK -> ExactFiles.readLink(path) + " " + stat.modified();
            default -> "";
          };
      lines.add("%s %s %o %s".formatted(entry.getKey(), stat.kind(), stat.mode(), content));
    }
    return lines;
  }

  private FilePath copy(FilePath top) throws IOException {
    FilePath copy = outside("copy" + copies++);
    for (Map.Entry<String, Stat> entry : Trees.entries(top).entrySet()) {
      FilePath to = copy.resolve(entry.getKey());
      if (entry.getValue().kind() == Stat.Kind.FOLDER) {
        Entries.makeFolder(to);
        Entries.setMode(to, entry.getValue().mode());
      } else {
        Contents.copy(top.resolve(entry.getKey()), to, entry.getValue().mode());
      }
    }
    return copy;
  }

  private void work(Random random) throws IOException {
    for (int i = 0; i < 8; i++) {
      FilePath path = project.root();
      for (int depth = random.nextInt(40) == 0 ? 0 : 1 + random.nextInt(3); depth > 0; depth--) {
        if (!Stat.is(path, Stat.Kind.FOLDER)) {
          ExactFiles.remove(path);
          Entries.makeFolder(path);
        }
        path = path.child("n" + random.nextInt(3));
      }
      int action = path.equals(project.root()) ? 0 : random.nextInt(6);
      if (action == 1 && Stat.exists(path) && !Stat.is(path, Stat.Kind.LINK)) {
        Entries.setMode(path, 0700 | random.nextInt(0100));
        continue;
      }
      Entries.removeTree(path);
      switch (action) {
        case 2 -> Entries.makeLink(path, "to" + random.nextInt());
        case 3, 4 -> Files.writeString(path.nio(), "text " + random.nextInt());
        case 5 -> Entries.makeFolder(path);
        default -> {}
      }
    }
  }

  private void redo() {
    try (Held changes = Held.open(project, UNDONE)) {
      Comparison comparison = changes.compare();
      assertThat(comparison.changeSet().changes()).noneMatch(Change::conflict);
      comparison.apply(comparison.changeSet().changes(), _ -> {});
    }
  }

  private void undoApply() {
    try (Held changes = Held.open(project, UNDONE)) {
      Undoing undoing = new Undoing(changes, History.of(project, UNDONE).getFirst());
      assertThat(undoing.changes()).noneMatch(Change::conflict);
      undoing.undo(undoing.changes(), _ -> {});
    }
  }

  private void discard() throws IOException {
    try (Held changes = Held.open(project, UNDONE)) {
      changes.discardAll();
    }
  }

  @Test
  void randomWorkGoesBackStepByStepAndComesAgain() throws IOException {
    for (int seed = 0; seed < Integer.getInteger("berm.seeds", 15); seed++) {
      Random random = new Random(seed);
      Entries.removeTree(project.state());
      List<FilePath> steps = new ArrayList<>();
      for (int step = 0; step < 3; step++) {
        work(random);
        steps.add(copy(project.root()));
      }
      work(random);
      List<String> end = state(project.root());
      for (int round = 0; round < 2; round++) {
        for (FilePath step : steps.reversed().subList(round, 3)) {
          Trees.takeBack(project, copy(step));
          assertThat(state(project.root())).as("seed %d", seed).isEqualTo(state(step));
        }
        redo();
        if (random.nextBoolean()) {
          if (random.nextBoolean()) {
            discard();
          }
          undoApply();
          assertThat(state(project.root())).as("seed %d", seed).isEqualTo(state(steps.getFirst()));
          redo();
        }
        assertThat(state(project.root())).as("seed %d", seed).isEqualTo(end);
      }
    }
  }

  private Change change(String name, Optional<Version> after, Map<FilePath, Stat> found) {
    Optional<Stat> stat = Stat.of(path(name));
    stat.ifPresent(present -> found.put(path(name), present));
    Optional<Version> before = stat.map(present -> Version.of(path(name), present));
    return new Change(path(name), before, after, Optional.empty(), false, false);
  }

  private static Optional<Version> file(FilePath source, int mode) {
    return Optional.of(new Version(Stat.Kind.FILE, mode, 0, source));
  }

  private void takeBack(List<Change> changes, Map<FilePath, Stat> found) {
    try (Held held = Held.forUndone(project, RUN)) {
      List<FilePath> stores = List.of(outside("store"));
      TakeBack.run(held, List.of(project.root()), changes, found, stores, _ -> {});
    }
  }

  private static long inode(FilePath path) {
    return Stat.of(path).orElseThrow().inode();
  }

  @Test
  void eachKindOfSourceIsUsedInItsOwnWay() throws IOException {
    FilePath stored = write("../store/1", "stored");
    Entries.setMode(stored, 02600);
    long storedInode = inode(stored);
    Files.write(path("large").nio(), new byte[2 << 20]);
    Entries.setMode(path("large"), 0755);
    long largeInode = inode(path("large"));
    write("renamed", "moved");
    List<String> end = state(project.root());
    Map<FilePath, Stat> found = new HashMap<>();
    takeBack(
        List.of(
            change("missing/way/a", file(stored, 0750), found),
            change("b", file(stored, 0644), found),
            change("large", file(path("large"), 0600), found),
            change("first", file(path("renamed"), 0644), found),
            change("renamed", Optional.empty(), found),
            change("pipe", Optional.of(new Version(Stat.Kind.PIPE, 0640, 0, path("pipe"))), found)),
        found);
    assertThat(read("b") + read("missing/way/a") + read("first")).isEqualTo("storedstoredmoved");
    assertThat(List.of(inode(path("b")), inode(path("large"))))
        .containsExactly(storedInode, largeInode);
    assertThat(Stat.of(path("b")).orElseThrow().mode()).isEqualTo(02644);
    assertThat(Stat.of(path("large")).orElseThrow().mode()).isEqualTo(0600);
    assertThat(state(project.root())).contains("pipe PIPE 640 ");
    assertThat(stored.nio()).doesNotExist();
    assertThat(Held.runs(project, UNDONE)).containsExactly(RUN);
    redo();
    assertThat(state(project.root())).isEqualTo(end);
  }

  @Test
  void aFailureLeavesTheStoreAndHoldsNothing() throws IOException {
    FilePath stored = write("../store/1", "stored");
    write("a", "later");
    Map<FilePath, Stat> found = new HashMap<>();
    List<Change> changes =
        List.of(
            change("a", file(stored, 0700), found),
            change("z", file(write("../store/2", "stored"), 0644), found));
    try (OpenFolders folders = new OpenFolders()) {
      folders.makeNode(path("z"), Stat.Kind.PIPE);
    }
    List<String> store = state(outside("store"));
    List<String> end = state(project.root());
    assertThatThrownBy(() -> takeBack(changes, found))
        .isInstanceOf(BermException.class)
        .hasMessageContaining("nothing was changed");
    assertThat(state(outside("store"))).isEqualTo(store);
    assertThat(state(project.root())).isEqualTo(end);
    assertThat(Held.home(project).nio()).isEmptyDirectory();
  }

  @Test
  void everyVersionThatWasTakenAwayCanBeFound() throws IOException {
    write("a", "first");
    FilePath first = copy(project.root());
    write("a", "second");
    FilePath second = copy(project.root());
    write("a", "third");
    String later = "20260102-000000-000-test";
    new HeldFiles(project, later).hold(path("b"), Stat.Kind.FILE, 0644, new byte[1]);
    assertThat(TakeBack.latest(project, UNDONE)).isEmpty();
    Trees.takeBack(project, second);
    Trees.takeBack(project, first);
    assertThat(TakeBack.latest(project, UNDONE)).isPresent();
    assertThat(Held.names(project)).containsExactly(UNDONE, later);
    redo();
    assertThat(TakeBack.versions(project, RUN).apply(path("a")))
        .map(file -> Files.readString(file.nio()))
        .containsExactlyInAnyOrder("first", "second", "third");
  }
}
