package dev.berm.workspace.apply;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.os.FileContents;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.OpenFolders;
import dev.berm.workspace.overlay.ApplyFolders;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.FileVersion;
import dev.berm.workspace.overlay.HeldFiles;
import dev.berm.workspace.overlay.OverlayDiff;
import dev.berm.workspace.overlay.PathChange;
import dev.berm.workspace.overlay.ProjectFixture;
import dev.berm.workspace.overlay.TestTrees;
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
class RunUndoTest extends ProjectFixture {
  private static final String UNDONE = RUN + "-undone";

  private int copies;

  private FilePath outside(String name) {
    return project.root().parent().resolve(name);
  }

  private static List<String> state(FilePath top) throws IOException {
    List<String> lines = new ArrayList<>();
    for (Map.Entry<String, Stat> entry : TestTrees.entries(top).entrySet()) {
      Stat stat = entry.getValue();
      FilePath path = top.resolve(entry.getKey());
      String content =
          switch (stat.kind()) {
            case FILE -> Files.readString(path.nio()) + " " + stat.modified();
            case LINK -> NoFollowFiles.readLink(path) + " " + stat.modified();
            default -> "";
          };
      lines.add("%s %s %o %s".formatted(entry.getKey(), stat.kind(), stat.mode(), content));
    }
    return lines;
  }

  private FilePath copy(FilePath top) throws IOException {
    FilePath copy = outside("copy" + copies++);
    for (Map.Entry<String, Stat> entry : TestTrees.entries(top).entrySet()) {
      FilePath to = copy.resolve(entry.getKey());
      if (entry.getValue().kind() == Stat.Kind.FOLDER) {
        NoFollowDirs.makeFolder(to);
        NoFollowDirs.setMode(to, entry.getValue().mode());
      } else {
        FileContents.copy(top.resolve(entry.getKey()), to, entry.getValue().mode());
      }
    }
    return copy;
  }

  private void work(Random random) throws IOException {
    for (int i = 0; i < 8; i++) {
      FilePath path = project.root();
      for (int depth = random.nextInt(40) == 0 ? 0 : 1 + random.nextInt(3); depth > 0; depth--) {
        if (!Stat.is(path, Stat.Kind.FOLDER)) {
          NoFollowDirs.remove(path);
          NoFollowDirs.makeFolder(path);
        }
        path = path.child("n" + random.nextInt(3));
      }
      int action = path.equals(project.root()) ? 0 : random.nextInt(6);
      if (action == 1 && Stat.exists(path) && !Stat.is(path, Stat.Kind.LINK)) {
        NoFollowDirs.setMode(path, 0700 | random.nextInt(0100));
        continue;
      }
      NoFollowDirs.removeTree(path);
      switch (action) {
        case 2 -> NoFollowDirs.makeLink(path, "to" + random.nextInt());
        case 3, 4 -> Files.writeString(path.nio(), "text " + random.nextInt());
        case 5 -> NoFollowDirs.makeFolder(path);
        default -> {}
      }
    }
  }

  private void redo() {
    try (ChangeStore changes = ChangeStore.open(project, UNDONE)) {
      OverlayDiff diff = changes.compare();
      assertThat(diff.changeSet().changes()).noneMatch(PathChange::conflict);
      HeldApply.run(diff, diff.changeSet().changes(), _ -> {});
    }
  }

  private void undoApply() {
    try (ChangeStore changes = ChangeStore.open(project, UNDONE)) {
      ApplyUndoPlan plan =
          new ApplyUndoPlan(changes, ApplyFolders.names(project, UNDONE).getFirst());
      assertThat(plan.changes()).noneMatch(PathChange::conflict);
      plan.undo(plan.changes(), _ -> {});
    }
  }

  private void discard() throws IOException {
    try (ChangeStore changes = ChangeStore.open(project, UNDONE)) {
      changes.discardAll();
    }
  }

  @Test
  void randomWorkGoesBackStepByStepAndComesAgain() throws IOException {
    for (int seed = 0; seed < Integer.getInteger("berm.seeds", 15); seed++) {
      Random random = new Random(seed);
      NoFollowDirs.removeTree(project.state());
      List<FilePath> steps = new ArrayList<>();
      for (int step = 0; step < 3; step++) {
        work(random);
        steps.add(copy(project.root()));
      }
      work(random);
      List<String> end = state(project.root());
      for (int round = 0; round < 2; round++) {
        for (FilePath step : steps.reversed().subList(round, 3)) {
          TestTrees.takeBack(project, copy(step));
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

  private PathChange change(String name, Optional<FileVersion> after, Map<FilePath, Stat> found) {
    Optional<Stat> stat = Stat.of(path(name));
    stat.ifPresent(present -> found.put(path(name), present));
    Optional<FileVersion> before = stat.map(present -> FileVersion.of(path(name), present));
    return new PathChange(path(name), before, after, Optional.empty(), false, false);
  }

  private static Optional<FileVersion> file(FilePath source, int mode) {
    return Optional.of(new FileVersion(Stat.Kind.FILE, mode, 0, source));
  }

  private void takeBack(List<PathChange> changes, Map<FilePath, Stat> found) {
    try (ChangeStore held = ChangeStore.forUndone(project, RUN)) {
      List<FilePath> stores = List.of(outside("store"));
      RunUndo.run(held, List.of(project.root()), changes, found, stores, _ -> {});
    }
  }

  private static long inode(FilePath path) {
    return Stat.of(path).orElseThrow().inode();
  }

  @Test
  void eachKindOfSourceIsUsedInItsOwnWay() throws IOException {
    FilePath stored = write("../store/1", "stored");
    NoFollowDirs.setMode(stored, 02600);
    long storedInode = inode(stored);
    Files.write(path("large").nio(), new byte[2 << 20]);
    NoFollowDirs.setMode(path("large"), 0755);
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
            change(
                "pipe",
                Optional.of(new FileVersion(Stat.Kind.PIPE, 0640, 0, path("pipe"))),
                found)),
        found);
    assertThat(read("b") + read("missing/way/a") + read("first")).isEqualTo("storedstoredmoved");
    assertThat(List.of(inode(path("b")), inode(path("large"))))
        .containsExactly(storedInode, largeInode);
    assertThat(Stat.of(path("b")).orElseThrow().mode()).isEqualTo(02644);
    assertThat(Stat.of(path("large")).orElseThrow().mode()).isEqualTo(0600);
    assertThat(state(project.root())).contains("pipe PIPE 640 ");
    assertThat(stored.nio()).doesNotExist();
    assertThat(ChangeStore.runs(project, UNDONE)).containsExactly(RUN);
    redo();
    assertThat(state(project.root())).isEqualTo(end);
  }

  @Test
  void aFailureLeavesTheStoreAndHoldsNothing() throws IOException {
    FilePath stored = write("../store/1", "stored");
    write("a", "later");
    Map<FilePath, Stat> found = new HashMap<>();
    List<PathChange> changes =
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
    assertThat(ChangeStore.home(project).nio()).isEmptyDirectory();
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
    assertThat(ChangeStore.lastUndo(project, UNDONE)).isZero();
    TestTrees.takeBack(project, second);
    TestTrees.takeBack(project, first);
    assertThat(ChangeStore.lastUndo(project, UNDONE)).isPositive();
    assertThat(ChangeStore.names(project)).containsExactly(UNDONE, later);
    redo();
    assertThat(RunUndo.versions(project, RUN).apply(path("a")))
        .map(file -> Files.readString(file.nio()))
        .containsExactlyInAnyOrder("first", "second", "third");
  }
}
