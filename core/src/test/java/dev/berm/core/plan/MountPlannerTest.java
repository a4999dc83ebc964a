package dev.berm.core.plan;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.FilePath;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.RandomRules;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The mounts grant what the rules answer, for random rules on random trees. */
class MountPlannerTest {
  private FilePath base;

  private record Sample(List<FilePath> paths, FileRules rules, MountPlanner planner) {}

  @BeforeEach
  void findBase(@TempDir Path folder) throws IOException {
    base = FilePath.of(folder.toRealPath());
  }

  private static List<FilePath> makeTree(Random random, FilePath top) throws IOException {
    Files.createDirectory(Path.of(top.toString()));
    List<FilePath> made = new ArrayList<>(List.of(top));
    for (FilePath path : RandomRules.paths(top)) {
      int kind = random.nextInt(5);
      if (!path.equals(top) && kind > 0 && Files.isDirectory(Path.of(path.parent().toString()))) {
        made.add(path);
        if (kind == 1) {
          Files.createFile(Path.of(path.toString()));
        } else {
          Files.createDirectory(Path.of(path.toString()));
        }
      }
    }
    return made;
  }

  private void forRandomPlans(WriteControl control, Consumer<Sample> property) throws IOException {
    Random random = new Random(1);
    for (int tree = 0; tree < 20; tree++) {
      FilePath top = base.child("tree" + tree);
      List<FilePath> existing = makeTree(random, top);
      for (int round = 0; round < 50; round++) {
        FileRules rules = RandomRules.of(RandomRules.entries(random, existing));
        OverlayRoots roots = new OverlayRoots(false, control, List.of(), List.of());

        property.accept(
            new Sample(
                RandomRules.paths(top),
                rules,
                new MountPlanner(rules, roots, List.of(), Map.of(), Set.of(), Map.of())));
      }
    }
  }

  /** As in the kernel, the last mount at or above a path decides. */
  private static Mount.Kind kindAt(Sample sample, FilePath path) {
    Mount.Kind kind = Mount.Kind.HIDE;
    for (Mount mount : sample.planner().mounts()) {
      kind = path.within(mount.path()) ? mount.kind() : kind;
    }
    return kind;
  }

  private static void assertAccess(Sample sample, Predicate<FilePath> judgedByGate) {
    for (FilePath path : sample.paths()) {
      Mount.Kind kind = kindAt(sample, path);
      assertThat(kind.showsHost())
          .as("read %s with %s", path, sample.planner().mounts())
          .isEqualTo(sample.rules().mayRead(path).allowed());
      assertThat(kind == Mount.Kind.WRITE && !judgedByGate.test(path))
          .as("write %s with %s", path, sample.planner().mounts())
          .isEqualTo(sample.rules().mayWrite(path).allowed());
    }
  }

  @Test
  void mountsGrantExactlyWhatTheRulesAllow() throws IOException {
    forRandomPlans(WriteControl.RULES, sample -> assertAccess(sample, _ -> false));
  }

  @Test
  void onlyDefaultProtectionsAreLeftToTheWriteGate() throws IOException {
    forRandomPlans(
        WriteControl.GATE,
        sample ->
            assertAccess(sample, path -> sample.rules().effectiveRule(path).isDefaultProtection()));
  }

  @Test
  void everyMountIsNeededAndCanBeReached() throws IOException {
    forRandomPlans(
        WriteControl.RULES,
        sample -> {
          for (Mount mount : sample.planner().mounts()) {
            Mount.Kind above = kindAt(sample, mount.path().parent());
            assertThat(mount.kind()).isNotEqualTo(above);
            mount
                .parent()
                .ifPresent(parent ->
                    assertThat(parent.kind())
                        .isEqualTo(above)
                        .isNotIn(Mount.Kind.HIDE, Mount.Kind.EMPTY_FILE));
          }
        });
  }

  @Test
  void noFolderAboveADenialCanBeRenamed() throws IOException {
    forRandomPlans(
        WriteControl.RULES,
        sample -> {
          Set<FilePath> fixed = new HashSet<>();
          sample.planner().pins().values().forEach(fixed::addAll);
          sample.planner().mounts().forEach(mount -> fixed.add(mount.path()));
          for (Mount mount : sample.planner().mounts()) {
            assertThat(sample.paths())
                .filteredOn(
                    path -> mount.path().within(path) && kindAt(sample, path) == Mount.Kind.WRITE)
                .allMatch(fixed::contains);
          }
        });
  }
}
