package dev.berm.workspace.migration;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.workspace.apply.HeldApply;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.OverlayDiff;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The fixture's README tells what the runs of Berm 0.1.0 did. */
class MigrationTest {
  private static final Path FIXTURE = Path.of("tests/fixtures/0.1.0");
  private static final String HOOK = ".git/modules/sub/hooks/pre-commit";

  private HostEnvironment host;
  private Project project;
  private Path root;
  private Path area;

  @BeforeEach
  void instantiate(@TempDir Path folder) throws IOException {
    FilePath home = FilePath.of(folder.toRealPath());
    host = HostEnvironment.of(Map.of("HOME", home.toString()), home.child("project"), List.of());
    project = new Project(host.folder(), Project.states(host));
    root = project.root().nio();
    copy("project", root);
    copy("state", project.state().nio());
    for (String empty : List.of(".git/refs/heads", ".git/hooks", "tools")) {
      Files.createDirectories(root.resolve(empty));
    }
    FilePath mirrors = project.state().child("mirrors");
    area = mirrors.child(NoFollowFiles.list(mirrors).getFirst().name()).nio();
  }

  private void copy(String part, Path to) throws IOException {
    try (Stream<Path> files = Files.walk(FIXTURE.resolve(part))) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        String name = FIXTURE.resolve(part).relativize(file).toString();
        Path target = to.resolve(name.replace("dot-git", ".git"));
        Files.createDirectories(target.getParent());
        String text = Files.readString(file, ISO_8859_1);
        Files.writeString(target, text.replace("@HOME@", host.home().toString()), ISO_8859_1);
      }
    }
  }

  private String migrate() {
    List<String> said = new ArrayList<>();
    Migration.run(host, project, said::add);
    return String.join("\n", said);
  }

  private String shell(String script) throws Exception {
    ProcessBuilder builder = new ProcessBuilder("sh", "-ec", script).redirectErrorStream(true);
    builder.environment().put("HOME", host.home().toString());
    Process process = builder.directory(root.toFile()).start();
    String output = new String(process.getInputStream().readAllBytes(), ISO_8859_1).strip();
    assertThat(process.waitFor()).as(output).isZero();
    return output;
  }

  /** Every held file, with a mark if it needs consent, and another if it is in conflict. */
  private List<String> held() {
    List<String> lines = new ArrayList<>();
    for (String name : ChangeStore.names(project)) {
      try (ChangeStore store = ChangeStore.open(project, name)) {
        store.compare().changeSet().changes().stream()
            .filter(change -> change.after().filter(after -> after.isFolder()).isEmpty())
            .forEach(change ->
                lines.add(
                    change.path().relativeTo(project.root()).replaceFirst("/[0-9a-f]{16}/", "/")
                        + (change.needsConsent() ? " consent" : "")
                        + (change.conflict() ? " conflict" : "")));
      }
    }
    return lines;
  }

  @Test
  void whatIsHarmlessArrivesAndTheRestIsHeld() throws Exception {
    assertThat(shell("git branch")).isEmpty();
    assertThat(migrate())
        .contains("left changes to " + root + "/.git: delivered", "core.fsmonitor", "kept 1 file")
        .doesNotContain("cannot");
    assertThat(shell("git branch; git status --short; git remote; git fsck"))
        .isEqualTo("* agent\n  main\n  side\nM  file\norigin");
    assertThat(root.resolve(".git/config")).content().doesNotContain("fsmonitor");
    assertThat(root.resolve(HOOK)).doesNotExist();
    assertThat(held())
        .containsExactlyInAnyOrder(
            HOOK + " consent",
            "berm-kept/commondir consent",
            ".mcp.json consent",
            "tools/hooks/pre-commit consent");
    assertThat(migrate()).isEmpty();
    for (String folder : List.of("mirrors", "kept", "unswept")) {
      assertThat(project.state().child(folder).nio()).isEmptyDirectory();
    }
    for (String name : ChangeStore.names(project)) {
      try (ChangeStore store = ChangeStore.open(project, name)) {
        OverlayDiff diff = store.compare();
        HeldApply.run(diff, diff.changeSet().changes(), _ -> {});
      }
    }
    assertThat(shell("cat .mcp.json tools/hooks/* berm-kept/*/commondir " + HOOK))
        .isEqualTo("{}\necho hook\n../elsewhere\necho hook");
  }

  @Test
  void whatTheUserDidSinceStaysAndTheRefsArrive() throws Exception {
    String commit =
        shell(
            """
            git config user.name Mine; git config user.email mine@example.test
            echo mine > other; git add other; git commit -qm mine; git pack-refs --all
            git rev-parse main
            """);
    assertThat(migrate()).containsPattern("a killed run had: [0-9a-f]{40} refs/heads/main");
    assertThat(shell("git branch; git rev-parse main; git ls-files; git remote"))
        .isEqualTo("agent\n* main\n  side\n" + commit + "\nfile\nother");
    assertThat(held()).contains(".git/HEAD", ".git/index conflict", ".git/config");
  }

  @Test
  void anIndexWithANewGitlinkAndABrokenHeadNeedConsent() throws Exception {
    shell(
        "GIT_INDEX_FILE=%s/git/index git update-index --add --cacheinfo 160000,%s,inner"
            .formatted(area, "1".repeat(40)));
    Files.writeString(area.resolve("git/HEAD"), "broken");
    migrate();
    assertThat(shell("git branch --show-current; git ls-files")).isEqualTo("main\nfile");
    assertThat(held()).contains(".git/HEAD consent", ".git/index consent");
  }

  @Test
  void deletionsArriveButNotThoseOfAnotherWorkTree() throws Exception {
    shell(
        """
        mkdir -p .git/worktrees/other .git/sequencer
        touch .git/worktrees/other/commondir .git/worktrees/other/index .git/sequencer/head
        """);
    StringBuilder rows = new StringBuilder("\"entries\":[");
    for (String name : List.of("sequencer", "worktrees", "worktrees/other")) {
      rows.append("[\"%s\",\"folder\",\"folder\"],".formatted(name));
    }
    for (String name :
        List.of("sequencer/head", "worktrees/other/commondir", "worktrees/other/index")) {
      rows.append("[\"%s\",\"file 0 0\",\"file 0 0\"],".formatted(name));
    }
    Path ledger = area.resolve("ledger.json");
    Files.writeString(ledger, Files.readString(ledger).replace("\"entries\":[", rows));
    migrate();
    assertThat(root.resolve(".git/sequencer")).doesNotExist();
    assertThat(shell("ls .git/worktrees/other; git branch --show-current"))
        .isEqualTo("commondir\nindex\nagent");
    assertThat(held()).noneMatch(line -> line.contains("worktrees"));
  }

  @Test
  void bermsOwnLockGoesAndGitsIsWaitedFor() throws Exception {
    Path draft = Files.writeString(root.resolve(".git/berm-" + area.getFileName() + ".lock"), "");
    Path own = Files.createLink(root.resolve(".git/index.lock"), draft);
    Path gits = Files.writeString(root.resolve(".git/HEAD.lock"), "");
    assertThat(migrate()).contains("git holds " + gits, "the next command tries again");
    assertThat(draft).doesNotExist();
    assertThat(own).doesNotExist();
    assertThat(shell("git branch")).isEmpty();
    Files.delete(gits);
    migrate();
    assertThat(shell("git branch --show-current")).isEqualTo("agent");
  }

  @Test
  void aLiveRunKeepsItsMirror() throws Exception {
    try (Fd lock = NoFollowFiles.open(FilePath.of(area))) {
      lock.lock();
      assertThat(migrate()).doesNotContain("left changes");
      assertThat(area.resolve("git/packed-refs")).exists();
      assertThat(shell("git branch")).isEmpty();
    }
    assertThat(migrate()).contains("left changes");
  }

  @Test
  void aProtectedFileOfAKilledRunIsNamedOnce() throws Exception {
    // The note's name is its run's, which tells when that began.
    FilePath notes = project.state().child("unswept");
    FilePath note = notes.child(NoFollowFiles.list(notes).getFirst().name());
    NoFollowDirs.move(note, notes.child("20200101-000000-000abcd"));
    Files.writeString(root.resolve(".envrc"), "", StandardOpenOption.CREATE_NEW);
    assertThat(migrate().lines().filter(line -> line.contains("appeared")))
        .singleElement()
        .asString()
        .startsWith(root + "/.envrc appeared during or after run 20200101");
    assertThat(migrate()).isEmpty();
  }
}
