package dev.berm.workspace.diff;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.os.Sha256;
import dev.berm.state.HostEnvironment;
import dev.berm.workspace.overlay.ChangeSet;
import dev.berm.workspace.overlay.FileVersion;
import dev.berm.workspace.overlay.PathChange;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;

/** A project, and a changed copy that stands in for a run's work. */
abstract class TwoTrees {
  @TempDir Path temporary;

  FilePath home() {
    return ResolvedPath.real(FilePath.of(temporary.toString()));
  }

  FilePath project() {
    return home().child("project");
  }

  FilePath copy() {
    return home().child("copy");
  }

  HostEnvironment host() {
    return HostEnvironment.of(Map.of("HOME", home().toString()), project(), List.of());
  }

  /** Runs a script in a folder, which is made if need be. */
  String sh(FilePath folder, String script) throws Exception {
    ProcessBuilder builder = new ProcessBuilder("sh", "-ec", "umask 022; " + script);
    builder.environment().clear();
    builder.environment().putAll(Map.of("GIT_CONFIG_NOSYSTEM", "1", "HOME", home().toString()));
    Files.writeString(
        home().child(".gitconfig").nio(), "[user]\nname = Ann\nemail = ann@example.com\n");
    Process shell =
        builder
            .directory(Files.createDirectories(folder.nio()).toFile())
            .redirectErrorStream(true)
            .start();
    String output = OsText.decode(shell.getInputStream().readAllBytes());
    assertThat(shell.waitFor()).as(output).isZero();
    return output.strip();
  }

  /** Sets the project up as a repository, and then changes a copy of it. */
  ChangeSet changes(String setUp, String run) throws Exception {
    sh(project(), "git init -q -b main; " + setUp + "\ncp -a . ../copy");
    sh(copy(), run);
    return between(project(), copy());
  }

  /** Hooks and editor settings are guarded, and a file named "clash" is in conflict. */
  static ChangeSet between(FilePath project, FilePath copy) throws IOException {
    Map<String, FileVersion> before = versions(project);
    Map<String, FileVersion> after = versions(copy);
    Set<FilePath> paths = new TreeSet<>();
    Stream.concat(before.keySet().stream(), after.keySet().stream())
        .forEach(name -> paths.add(project.resolve(name)));
    List<PathChange> changes = new ArrayList<>();
    for (FilePath path : paths) {
      String name = path.relativeTo(project);
      FileVersion old = before.get(name);
      FileVersion now = after.get(name);
      if (old == null
          || now == null
          || !describe(old).equals(describe(now))
          || old.mode() != now.mode()) {
        changes.add(
            new PathChange(
                path,
                Optional.ofNullable(old),
                Optional.ofNullable(now),
                Optional.of(project.child(".git")).filter(path::within),
                name.contains(".git/hooks/") || name.contains(".vscode/"),
                path.name().equals("clash")));
      }
    }
    return new ChangeSet("r1", project, changes, List.of());
  }

  static Map<String, FileVersion> versions(FilePath top) throws IOException {
    Map<String, FileVersion> versions = new TreeMap<>();
    for (Deque<FilePath> folders = new ArrayDeque<>(List.of(top)); !folders.isEmpty(); ) {
      FilePath folder = folders.remove();
      for (NoFollowFiles.Entry entry : NoFollowFiles.list(folder)) {
        FilePath path = folder.child(entry.name());
        Stat stat = Stat.of(path).orElseThrow();
        versions.put(
            path.relativeTo(top), new FileVersion(stat.kind(), stat.mode(), stat.size(), path));
        if (stat.kind() == Stat.Kind.FOLDER) {
          folders.add(path);
        }
      }
    }
    return versions;
  }

  static String describe(FileVersion version) throws IOException {
    return version.kind()
        + " "
        + switch (version.kind()) {
          case FILE -> Sha256.hex(Files.readAllBytes(version.content().nio()));
          case LINK -> NoFollowFiles.readLink(version.content()).orElseThrow();
          default -> "";
        };
  }

  static String printed(boolean terminal, Consumer<DiffOutput> printing) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    printing.accept(new DiffOutput(out::write, () -> {}, terminal, false));
    return OsText.decode(out.toByteArray());
  }
}
