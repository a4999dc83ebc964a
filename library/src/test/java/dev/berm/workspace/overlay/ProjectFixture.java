package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.workspace.apply.HeldApply;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A project and a home of the test's own, with what the user can do to held changes. */
public abstract class ProjectFixture {
  public static final String RUN = "20260101-000000-000-test";

  HostEnvironment host;
  public Project project;
  HeldFiles held;

  @BeforeEach
  public void makeProject(@TempDir Path folder) throws IOException {
    FilePath home = FilePath.of(folder.toRealPath());
    Files.createDirectory(home.child("project").nio());
    host = HostEnvironment.of(Map.of("HOME", home.toString()), home.child("project"), List.of());
    project = new Project(host.folder(), Project.states(host));
    held = new HeldFiles(project, RUN);
  }

  public FilePath path(String name) {
    return project.root().resolve(name);
  }

  public FilePath write(String name, String text) throws IOException {
    Files.createDirectories(path(name).parent().nio());
    Files.writeString(path(name).nio(), text);
    return path(name);
  }

  public String read(String name) throws IOException {
    return Files.readString(path(name).nio());
  }

  void remove(String name) throws IOException {
    NoFollowDirs.removeTree(path(name));
  }

  /** One line for each change, which also tells of a conflict or of a missing need for consent. */
  List<String> changes() {
    try (ChangeStore changes = ChangeStore.open(project, RUN)) {
      return changes.compare().changeSet().changes().stream()
          .map(change ->
              (change.after().isEmpty() ? "delete " : change.before().isEmpty() ? "add " : "edit ")
                  + change.path().relativeTo(project.root())
                  + (change.conflict() ? " in conflict" : "")
                  + (change.needsConsent() ? "" : " without consent"))
          .toList();
    }
  }

  void applyAll() {
    try (ChangeStore changes = ChangeStore.open(project, RUN)) {
      OverlayDiff diff = changes.compare();
      HeldApply.run(diff, diff.changeSet().changes(), _ -> {});
    }
  }
}
