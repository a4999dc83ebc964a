package dev.berm.workspace.overlay;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.git.provenance.Provenance;
import dev.berm.os.FileContents;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.Project;
import dev.berm.state.SavedFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class DeletedFilesTest extends ProjectFixture {
  private DeletedFiles deleted;

  @BeforeEach
  void begin() {
    deleted = new DeletedFiles(project, RUN);
  }

  private void delete(String... names) throws IOException {
    for (String name : names) {
      deleted.save(path(name));
      remove(name);
    }
  }

  private List<FilePath> finish() throws IOException {
    try (Provenance provenance = new Provenance(host, project, _ -> true)) {
      return deleted.finish(provenance, held);
    }
  }

  @Test
  void theFirstVersionComesBackWithItsModeAndTime() throws IOException {
    FilePath hook = write(".husky/pre-commit", "first");
    NoFollowDirs.setMode(hook, 0750);
    Files.setLastModifiedTime(hook.nio(), FileTime.fromMillis(5000));
    Files.createSymbolicLink(path(".envrc").nio(), Path.of("missing"));
    delete(".husky/pre-commit", ".envrc");
    write(".husky/pre-commit", "second");
    delete(".husky/pre-commit");
    remove(".husky");
    assertThat(finish()).containsExactly(path(".envrc"), hook);
    assertThat(hook.nio()).hasContent("first");
    assertThat(Stat.of(hook).orElseThrow().mode()).isEqualTo(0750);
    assertThat(Files.getLastModifiedTime(hook.nio()).toMillis()).isEqualTo(5000);
    assertThat(NoFollowFiles.readLink(path(".envrc"))).contains("missing");
    assertThat(changes()).containsExactly("delete .envrc", "delete .husky/pre-commit");
    assertThat(SavedFiles.home(project).nio()).isEmptyDirectory();
  }

  @Test
  void whatTookAFilesPlaceStays() throws IOException {
    for (String name : List.of("folder", "forgotten", "linked/file", "taken")) {
      write(name, "saved");
      delete(name);
    }
    write("taken", "the user's");
    write("folder/file", "the user's");
    deleted.forget(path("forgotten"));
    Files.move(path("linked").nio(), path("elsewhere").nio());
    Files.createSymbolicLink(path("linked").nio(), Path.of("elsewhere"));
    assertThat(deleted.putBack(path("taken"))).isFalse();
    assertThat(finish()).containsExactly(path("folder"), path("linked/file"));
    assertThat(read("taken")).isEqualTo("the user's");
    assertThat(read("folder/file")).isEqualTo("the user's");
    assertThat(path("forgotten").nio()).doesNotExist();
    assertThat(path("elsewhere").nio()).isEmptyDirectory();
    for (String name : List.of("folder", "linked/file")) {
      assertThat(held.version(path(name)).orElseThrow().content().nio()).hasContent("saved");
    }
  }

  @Test
  void aClosedFolderKeepsNoFileAway() throws IOException {
    write("closed/file", "saved");
    delete("closed/file");
    NoFollowDirs.setMode(path("closed"), 0500);
    assertThat(deleted.putBack(path("closed/file"))).isTrue();
    assertThat(read("closed/file")).isEqualTo("saved");
    assertThat(Stat.of(path("closed")).orElseThrow().mode()).isEqualTo(0500);
    assertThat(deleted.saved(path("closed/file"))).isEmpty();
    assertThat(finish()).isEmpty();
  }

  @Test
  void aFileThatWasWrittenAnewIsAnEdit() throws IOException {
    write(".envrc", "old");
    delete(".envrc");
    held.hold(path(".envrc"), Stat.Kind.FILE, 0644, "new".getBytes(UTF_8));
    finish();
    assertThat(read(".envrc")).isEqualTo("old");
    assertThat(changes()).containsExactly("edit .envrc");
  }

  @Test
  void onlyARepositoryThatIsGoneAsAWholeExplains() throws IOException {
    List<String> names =
        List.of(
            "clone/.git/config",
            "clone/.envrc",
            "plain/.git/hooks/pre-commit",
            "plain/.envrc",
            ".claude/.git",
            ".claude/settings.json");
    for (String name : names) {
      write(name, "");
    }
    delete("clone/.git/config");
    remove("clone/.git");
    delete("clone/.envrc", "plain/.git/hooks/pre-commit", "plain/.envrc", ".claude/settings.json");
    for (String name : List.of("clone", "plain/.git", ".claude")) {
      remove(name);
    }
    assertThat(finish()).containsExactly(path(".claude/settings.json"), path("plain/.envrc"));
  }

  @Test
  void aFileComesBackWhereItsFolderWent() throws IOException {
    write("old/.envrc", "saved");
    delete("old/.envrc");
    Files.move(path("old").nio(), path("new").nio());
    deleted.moved(path("old"), path("new"));
    assertThat(finish()).containsExactly(path("new/.envrc"));
    assertThat(path("old").nio()).doesNotExist();
  }

  @Test
  void aDeletedPolicyStillCountsInEveryProject() throws IOException {
    Project inner = new Project(path("inner"), project.projects());
    write("inner/real.toml", "[files]\nhide = [\"secret\"]\n");
    Files.createSymbolicLink(path("inner/berm.toml").nio(), Path.of("real.toml"));
    MergedSettings before = MergedSettings.read(host, inner, List.of("inner/real.toml"), List.of());
    assertThat(before.all(PolicyKey.HIDE)).hasSize(2);
    delete("inner/real.toml", "inner/berm.toml");
    assertThat(MergedSettings.read(host, inner, List.of("inner/real.toml"), List.of()))
        .isEqualTo(before);
    deleted.forget(path("inner/berm.toml"));
    assertThat(MergedSettings.read(host, inner, List.of(), List.of()).all(PolicyKey.HIDE))
        .isEmpty();
    finish();
  }

  @Test
  void recoveryTakesOnlyThisProjectsDeadRuns() throws IOException {
    write("berm.toml", "# saved");
    delete("berm.toml");
    List<String> said = new ArrayList<>();
    DeletedFiles.recover(host, project, said::add);
    // A copy of the run's folder is what a kill leaves: the same files, and no lock.
    FilePath live = SavedFiles.home(project).child(RUN);
    FilePath dead = live.parent().child("dead");
    NoFollowDirs.makeFolder(dead);
    for (NoFollowFiles.Entry entry : NoFollowFiles.list(live)) {
      FileContents.copy(live.child(entry.name()), dead.child(entry.name()), 0644);
    }
    DeletedFiles.recover(host, new Project(path("other"), project.projects()), said::add);
    assertThat(said).isEmpty();
    assertThat(path("berm.toml").nio()).doesNotExist();
    DeletedFiles.recover(host, project, said::add);
    assertThat(read("berm.toml")).isEqualTo("# saved");
    assertThat(said).singleElement().asString().contains("berm.toml; it is back", "berm diff dead");
    assertThat(ChangeStore.isWaiting(project, "dead")).isTrue();
    assertThat(dead.nio()).doesNotExist();
    assertThat(finish()).isEmpty();
  }
}
