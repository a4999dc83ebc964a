package dev.berm.workspace.overlay;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import dev.berm.workspace.apply.ApplyUndoPlan;
import dev.berm.workspace.apply.HeldApply;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Apply and undo, for random trees and the upper layers that overlayfs would write for them. */
class ApplyPropertyTest extends ProjectFixture {
  /** A folder, or a file or link with its content. */
  private record Node(Stat.Kind kind, int mode, String text, NavigableMap<String, Node> children) {
    boolean isFolder() {
      return kind == Stat.Kind.FOLDER;
    }
  }

  private Random random;
  private Node original;
  private Node sandbox;

  static IntStream seeds() {
    return IntStream.range(0, Integer.getInteger("berm.seeds", 15));
  }

  private Node randomNode(int depth) {
    String text = "text" + random.nextInt(1000);
    return switch (random.nextInt(depth < 3 ? 6 : 3)) {
      case 0 -> new Node(Stat.Kind.LINK, 0, text, new TreeMap<>());
      case 1, 2 -> new Node(Stat.Kind.FILE, 0600 | random.nextInt(0200), text, new TreeMap<>());
      default -> edited(new Node(Stat.Kind.FOLDER, 0755, "", new TreeMap<>()), depth);
    };
  }

  /** The folder with entries added, replaced and removed at random, and perhaps another mode. */
  private Node edited(Node folder, int depth) {
    NavigableMap<String, Node> children = new TreeMap<>(folder.children);
    for (String name : List.of("a", "a b", "a.b", "b")) {
      Node old = children.get(name);
      int choice = random.nextInt(6);
      if (choice == 0) {
        children.remove(name);
      } else if (choice == 1 || old == null) {
        children.put(name, randomNode(depth + 1));
      } else if (old.isFolder()) {
        children.put(name, edited(old, depth + 1));
      } else if (choice == 2 && old.kind == Stat.Kind.FILE) {
        children.put(name, new Node(old.kind, old.mode ^ 0100, old.text, old.children));
      }
    }
    int mode = depth > 0 && random.nextInt(4) == 0 ? 0700 | random.nextInt(0100) : folder.mode;
    return new Node(Stat.Kind.FOLDER, mode, "", children);
  }

  private static void create(FilePath path, Node node) throws IOException {
    if (node.kind == Stat.Kind.LINK) {
      NoFollowDirs.makeLink(path, node.text);
      return;
    }
    if (node.isFolder()) {
      NoFollowFiles.makeFolders(path);
    } else {
      Files.writeString(path.nio(), node.text);
    }
    NoFollowDirs.setMode(path, node.mode);
    for (Map.Entry<String, Node> child : node.children.entrySet()) {
      create(path.child(child.getKey()), child.getValue());
    }
  }

  private static Node scan(FilePath path) throws IOException {
    Stat stat = Stat.of(path).orElseThrow();
    NavigableMap<String, Node> children = new TreeMap<>();
    if (stat.kind() == Stat.Kind.LINK) {
      return new Node(stat.kind(), 0, NoFollowFiles.readLink(path).orElseThrow(), children);
    }
    if (stat.kind() == Stat.Kind.FILE) {
      return new Node(stat.kind(), stat.mode(), Files.readString(path.nio()), children);
    }
    for (NoFollowFiles.Entry entry : NoFollowFiles.list(path)) {
      children.put(entry.name(), scan(path.child(entry.name())));
    }
    return new Node(stat.kind(), stat.mode(), "", children);
  }

  /** A folder that was removed and made again is opaque; any other deletion is a whiteout. */
  private void createUpper(FilePath upper, Node before, Node after) throws IOException {
    create(upper, new Node(Stat.Kind.FOLDER, after.mode, "", new TreeMap<>()));
    for (String name : before.children.keySet()) {
      if (!after.children.containsKey(name)) {
        NoFollowDirs.makeWhiteout(upper.child(name));
      }
    }
    for (Map.Entry<String, Node> child : after.children.entrySet()) {
      FilePath path = upper.child(child.getKey());
      Node old = before.children.get(child.getKey());
      Node now = child.getValue();
      if (old != null && old.isFolder() && now.isFolder() && random.nextInt(3) > 0) {
        createUpper(path, old, now);
      } else if (!now.equals(old)) {
        create(path, now);
        if (old != null && now.isFolder()) {
          NoFollowDirs.setOpaque(path, true);
        }
      }
    }
  }

  /** Leaves held changes that edit the file "z", among others. */
  private void runUnderReview(int seed) throws IOException {
    random = new Random(seed);
    original = edited(new Node(Stat.Kind.FOLDER, 0755, "", new TreeMap<>()), 0);
    sandbox = edited(original, 0);
    original.children.put("z", file("original"));
    sandbox.children.put("z", file("the sandbox's"));
    create(project.root(), original);
    try (ChangeStore changes = ChangeStore.create(project, RUN, true)) {
      UpperDir dir = changes.addLayer(project.root(), project.root());
      createUpper(dir.upper(), original, sandbox);
      changes.save(Long.MAX_VALUE); // a start that is later than every file's ctime
      assertThat(changes.compare().changeSet().changes()).noneMatch(PathChange::conflict);
    }
    assertThat(scan(project.root())).isEqualTo(original);
  }

  private static Node file(String text) {
    return new Node(Stat.Kind.FILE, 0644, text, new TreeMap<>());
  }

  private void undoLatestApply() {
    try (ChangeStore changes = ChangeStore.open(project, RUN)) {
      ApplyUndoPlan plan = new ApplyUndoPlan(changes, ApplyFolders.names(project, RUN).getFirst());
      assertThat(plan.changes()).noneMatch(PathChange::conflict);
      plan.undo(plan.changes(), _ -> {});
    }
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void applyGivesTheSandboxsTreeAndUndoTheOriginal(int seed) throws IOException {
    runUnderReview(seed);
    for (int round = 0; round < 2; round++) {
      applyAll();
      assertThat(scan(project.root())).isEqualTo(sandbox);
      assertThat(changes()).isEmpty();
      undoLatestApply();
      assertThat(scan(project.root())).isEqualTo(original);
    }
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void anEditAfterTheComparisonStopsTheWholeApply(int seed) throws IOException {
    runUnderReview(seed);
    try (ChangeStore changes = ChangeStore.open(project, RUN)) {
      OverlayDiff diff = changes.compare();
      write("z", "the user's");
      assertThatThrownBy(() -> HeldApply.run(diff, diff.changeSet().changes(), _ -> {}))
          .isInstanceOf(BermException.class)
          .hasMessageContaining("has just changed");
    }
    original.children.put("z", file("the user's"));
    assertThat(scan(project.root())).isEqualTo(original);
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void anEarlierEditIsTheOnlyConflictAndTheRestApplies(int seed) throws IOException {
    runUnderReview(seed);
    write("z", "the user's");
    try (ChangeStore changes = ChangeStore.open(project, RUN)) {
      OverlayDiff diff = changes.compare();
      List<PathChange> all = diff.changeSet().changes();
      assertThat(all)
          .filteredOn(PathChange::conflict)
          .map(PathChange::path)
          .containsExactly(path("z"));
      HeldApply.run(
          diff,
          ChangeSelection.consistent(
              all, all.stream().filter(change -> !change.conflict()).toList()),
          _ -> {});
    }
    sandbox.children.put("z", file("the user's"));
    assertThat(scan(project.root())).isEqualTo(sandbox);
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void aFailureInTheLastRenameRollsEverythingBack(int seed) throws IOException {
    runUnderReview(seed);
    try (ChangeStore changes = ChangeStore.open(project, RUN)) {
      Files.writeString(changes.layers().getFirst().pathOf(path("zz")).nio(), "the sandbox's");
      OverlayDiff diff = changes.compare();
      create(path("zz"), file("the user's"));
      assertThatThrownBy(() -> HeldApply.run(diff, diff.changeSet().changes(), _ -> {}))
          .isInstanceOf(BermException.class)
          .hasMessageContaining("nothing was changed");
    }
    original.children.put("zz", file("the user's"));
    assertThat(scan(project.root())).isEqualTo(original);
  }
}
