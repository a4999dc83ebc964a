package dev.berm.git.provenance;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A project with one commit, in which real git plays the user and the sandbox. */
abstract class ProvenanceFixture {
  private static final String FUNCTIONS =
      """
      commit() { mkdir -p "$(dirname "$1")"; echo "$2" >"$1"; git add "$1"; git commit -qm "Set $2"; }
      object() { echo ".git/objects/$(git rev-parse "$1" | sed 's,..,&/,')"; }
      """;

  @TempDir Path temporary;
  FilePath top;
  FilePath root;
  HostEnvironment host;
  Project project;
  Provenance provenance;
  final Predicate<FilePath> guarded =
      path -> path.name().equals(".envrc") || path.parent().name().equals(".claude");

  @BeforeEach
  void makeProject() throws Exception {
    top = ResolvedPath.real(FilePath.of(temporary));
    root = top.child("project");
    Files.createDirectory(root.nio());
    host =
        HostEnvironment.of(
            Map.of(
                "HOME",
                top.toString(),
                "PATH",
                top + "/bin:" + System.getenv("PATH"),
                "GIT_CONFIG_NOSYSTEM",
                "1"),
            root,
            List.of());
    project = new Project(root, Project.states(host));
    provenance = open();
    user(
        """
        git config --global user.name Ann; git config --global user.email ann@example.com
        git config --global init.defaultBranch main; git config --global protocol.file.allow always
        git config --global maintenance.auto false
        git init -q; commit README first
        mkdir ../bin; : >../calls
        printf '#!/bin/sh\\necho "$*" >>"%s/calls"\\nexec "%s" "$@"\\n' "$HOME" "$(command -v git)" >../bin/git
        chmod +x ../bin/git
        """);
  }

  @AfterEach
  void close() {
    provenance.close();
  }

  Provenance open() {
    return new Provenance(host, project, path -> path.within(top.child("granted")), guarded);
  }

  void nextRun() {
    provenance.close();
    provenance = open();
  }

  String user(String script) throws Exception {
    ProcessBuilder builder = new ProcessBuilder("sh", "-ec", FUNCTIONS + script);
    builder.environment().clear();
    builder.environment().putAll(host.variables());
    builder.environment().put("PATH", System.getenv("PATH"));
    Process shell = builder.directory(root.nio().toFile()).redirectErrorStream(true).start();
    String output = OsText.decode(shell.getInputStream().readAllBytes());
    assertThat(shell.waitFor()).as(output).isZero();
    return output.strip();
  }

  /**
   * Runs a script, and notes the objects that it added. Each must be noted while the repository
   * lacks it, so they are set aside first; what the script removed is put back meanwhile.
   */
  String sandbox(String script) throws Exception {
    Map<Path, byte[]> before = objectFiles();
    String output = user(script);
    Map<Path, byte[]> after = objectFiles();
    List<Path> fresh = after.keySet().stream().filter(file -> !before.containsKey(file)).toList();
    List<Path> gone = before.keySet().stream().filter(file -> !after.containsKey(file)).toList();
    for (Path file : fresh) {
      Files.delete(file);
    }
    for (Path file : gone) {
      Files.createDirectories(file.getParent());
      Files.write(file, before.get(file));
    }
    for (Path file : fresh) {
      FilePath path = FilePath.of(file);
      if (path.name().endsWith(".idx")) {
        Files.write(top.child("index").nio(), after.get(file));
        provenance.notePackIndex(path.parent().parent(), top.child("index"));
      } else {
        provenance.noteObject(path.parent().parent(), path.parent().name() + path.name());
      }
      Files.write(file, after.get(file));
    }
    for (Path file : gone) {
      Files.delete(file);
    }
    return output;
  }

  private Map<Path, byte[]> objectFiles() throws Exception {
    Map<Path, byte[]> contents = new HashMap<>();
    try (Stream<Path> files = Files.walk(root.nio())) {
      for (Path file : files.toList()) {
        if (file.toString().matches(".*/objects/([0-9a-f]{2}/[0-9a-f]+|pack/.*\\.idx)")) {
          contents.put(file, Files.readAllBytes(file));
        }
      }
    }
    return contents;
  }

  /** Gives the project a remote, and a teammate's clone of it at ../mate. */
  void addRemote() throws Exception {
    user(
        """
        git clone -q --bare . ../remote.git; git remote add origin "$HOME/remote.git"
        git clone -q ../remote.git ../mate
        """);
  }

  static Blob line(String text) {
    return new Blob(Blob.Kind.FILE, (text + "\n").getBytes(UTF_8));
  }

  boolean trusts(String path, String text) {
    return provenance.trusts(root.resolve(path), line(text), false);
  }

  boolean trustsAsking(String path, String text) {
    return provenance.trusts(root.resolve(path), line(text), true);
  }

  /** How many of the git commands that Berm ran had a word. */
  long calls(String word) throws Exception {
    return Files.readAllLines(top.child("calls").nio()).stream()
        .filter(call -> List.of(call.split(" ", -1)).contains(word))
        .count();
  }
}
