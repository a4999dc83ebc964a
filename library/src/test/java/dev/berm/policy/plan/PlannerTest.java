package dev.berm.policy.plan;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Capabilities;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.plan.WriteControl;
import dev.berm.core.rules.FileRules;
import dev.berm.policy.EffectivePolicy;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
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
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** From settings through the scan to mounts, on random projects. */
class PlannerTest {
  private static final List<String> NAMES = List.of("a", "b", "k.log", ".vscode", "node_modules");
  private static final List<String> PATTERNS =
      List.of("*.log", "a/*", "**/a/b", "b", "a/**/k.*", "[ab]/?", "node_modules/*/a");

  private static <T> T pick(Random random, List<T> items) {
    return items.get(random.nextInt(items.size()));
  }

  @Test
  void mountsGrantExactlyWhatTheRulesAllow(@TempDir Path base) throws IOException {
    Random random = new Random(1);
    Set<Mount.Kind> seen = new HashSet<>();
    for (int round = 0; round < 25; round++) {
      FilePath root = FilePath.of(Files.createDirectory(base.resolve("p" + round)).toRealPath());
      List<FilePath> paths = new ArrayList<>(List.of(root));
      while (paths.size() < 30) {
        paths.add(pick(random, paths).child(pick(random, NAMES)));
        Files.createDirectories(paths.getLast().nio());
      }
      List<Setting> settings = new ArrayList<>();
      for (int i = 0; i < 3; i++) {
        settings.add(
            Setting.flag(
                pick(random, List.of(PolicyKey.HIDE, PolicyKey.PROTECT)), pick(random, PATTERNS)));
        settings.add(
            Setting.flag(
                pick(random, List.of(PolicyKey.READ, PolicyKey.WRITE)),
                pick(random, paths).toString()));
      }

      HostEnvironment host =
          HostEnvironment.of(Map.of("HOME", root.parent().toString()), root, List.of());
      Project project = Project.find(host, Optional.of("."));
      EffectivePolicy policy =
          EffectivePolicy.of(
              host, project, MergedSettings.of(settings), Capabilities.of(WriteControl.RULES));
      Plan plan = Planner.plan(host, project, policy, List.of(), Map.of());
      FileRules rules = policy.files().rules();
      for (FilePath path : paths) {
        Mount.Kind kind = plan.mountHolding(path).orElseThrow().kind();
        seen.add(kind);
        assertThat(List.of(kind.showsHost(), kind == Mount.Kind.WRITE))
            .as("%s with %s", path, settings)
            .containsExactly(rules.mayRead(path).allowed(), rules.mayWrite(path).allowed());
      }
    }
    assertThat(seen)
        .contains(Mount.Kind.READ, Mount.Kind.WRITE, Mount.Kind.HIDE, Mount.Kind.EMPTY_DIR);
  }
}
