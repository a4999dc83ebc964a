package dev.berm.backend.cgroup;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.FilePath;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SystemdUnitTest {
  private static final FilePath TOP = FilePath.of("/sys/fs/cgroup");

  private static FilePath path(FilePath top, String text) {
    return top.resolve(
        text.replace("MANAGER", "USER/user@7.service").replace("USER", "user.slice/user-7.slice"));
  }

  @ParameterizedTest
  @CsvSource({
    "USER/session-3.scope, 7, session-3.scope, MANAGER/app.slice",
    "USER/session-3.scope, 0, session-3.scope, USER",
    "MANAGER/app.slice/app-a.slice/vte.scope, 7, vte.scope, MANAGER/app.slice/app-a.slice",
    "MANAGER/app.slice/konsole.scope/tab.scope, 7, konsole.scope, MANAGER/app.slice",
    "MANAGER/app.slice/vte.scope, 0, vte.scope, USER",
    "system.slice/berm.service/main, 0, berm.service, system.slice",
    "system.slice/cron.service, 7, cron.service, MANAGER/app.slice",
    "init.scope, 0, init.scope, ."
  })
  void aScopeGoesInTheNearestSliceOfItsManager(String leaf, int uid, String name, String slice) {
    SystemdUnit unit = SystemdUnit.containing(path(TOP, leaf), TOP).orElseThrow();
    assertThat(unit.name()).isEqualTo(name);
    assertThat(unit.sliceFor(uid)).isEqualTo(path(TOP, slice));
  }

  @ParameterizedTest
  @ValueSource(strings = {".", "user.slice", "docker/a.scope"})
  void otherCgroupsAreNoUnits(String leaf) {
    assertThat(SystemdUnit.containing(path(TOP, leaf), TOP)).isEmpty();
  }

  @Test
  void onlyTheLimitsBeneathTheCommonAncestorWouldBeLost(@TempDir Path folder) throws IOException {
    FilePath top = FilePath.of(folder.toRealPath());
    FilePath leaf = path(top, "MANAGER/work.slice/a.scope");
    Files.createDirectories(leaf.nio());
    Files.writeString(leaf.child("memory.max").nio(), "max\n");
    Files.writeString(leaf.child("cpu.max").nio(), "max 100000\n");
    Files.writeString(leaf.child("cpuset.cpus").nio(), "0-1\n");
    Files.writeString(leaf.parent().child("memory.high").nio(), "4096\n");
    Files.writeString(path(top, "USER/pids.max").nio(), "100\n");
    SystemdUnit unit = SystemdUnit.containing(leaf, top).orElseThrow();
    assertThat(unit.limitsOutside(unit.sliceFor(7))).containsExactly(leaf.child("cpuset.cpus"));
    assertThat(unit.limitsOutside(unit.sliceFor(0)))
        .containsExactly(leaf.child("cpuset.cpus"), leaf.parent().child("memory.high"));
  }
}
