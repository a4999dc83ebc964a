package dev.berm.workspace.overlay;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berm.core.os.Stat;
import dev.berm.workspace.apply.ApplyUndoPlan;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.Test;

class HeldFilesTest extends ProjectFixture {
  private void hold(String name, String text) throws IOException {
    held.hold(path(name), Stat.Kind.FILE, 0755, text.getBytes(UTF_8));
  }

  @Test
  void everyKindOfChangeNeedsConsentAndIsApplied() throws IOException {
    write(".envrc", "old");
    write(".git/config", "[core]\n");
    write(".git/info/attributes", "old");
    hold(".envrc", "new");
    hold(".git/hooks/pre-commit", "hook");
    hold(".git/info/attributes", "new");
    held.holdDeletion(path(".git/config"));
    held.hold(path(".mcp.json"), Stat.Kind.LINK, 0777, "other".getBytes(UTF_8));
    assertThat(changes())
        .containsExactly(
            "edit .envrc",
            "delete .git/config",
            "add .git/hooks",
            "add .git/hooks/pre-commit",
            "edit .git/info/attributes",
            "add .mcp.json");
    assertThat(read(".envrc")).isEqualTo("old");
    applyAll();
    assertThat(read(".envrc")).isEqualTo("new");
    assertThat(path(".git/hooks/pre-commit").nio()).isExecutable().hasContent("hook");
    assertThat(path(".git/config").nio()).doesNotExist();
    assertThat(Files.readSymbolicLink(path(".mcp.json").nio())).hasToString("other");
    assertThat(held.finish()).isEmpty();
    assertThat(ApplyFolders.names(project, RUN)).hasSize(1);
  }

  @Test
  void onlyOtherContentOnTheHostIsAConflict() throws IOException {
    for (String name : List.of("edited", "removed", "rewritten/file")) {
      write(name, "old");
      hold(name, "new");
    }
    write("went/other", "");
    for (String name : List.of("came/file", "made", "went/file")) {
      hold(name, "new");
    }
    write("edited", "the user's");
    hold("edited", "newer");
    remove("removed");
    remove("rewritten");
    write("rewritten/file", "old");
    write("came/other", "");
    write("made", "the user's");
    remove("went");
    assertThat(changes())
        .containsExactly(
            "add came/file",
            "edit edited in conflict",
            "edit made in conflict",
            "edit removed in conflict",
            "edit rewritten/file",
            "add went",
            "add went/file");
  }

  @Test
  void theRunGoesOnAfterAnApplyAnUndoADiscardAndAPrune() throws IOException {
    hold("a/file", "first");
    applyAll();
    assertThat(held.version(path("a/file"))).isEmpty();
    hold("a/file", "second");
    assertThat(changes()).containsExactly("edit a/file");
    applyAll();
    try (ChangeStore changes = ChangeStore.open(project, RUN)) {
      ApplyUndoPlan plan = new ApplyUndoPlan(changes, ApplyFolders.names(project, RUN).getFirst());
      plan.undo(plan.changes(), _ -> {});
    }
    assertThat(read("a/file")).isEqualTo("first");
    assertThat(changes()).containsExactly("edit a/file");
    try (ChangeStore changes = ChangeStore.open(project, RUN)) {
      changes.discardAll();
    }
    hold("b", "");
    assertThat(changes()).containsExactly("add b");
    try (ChangeStore changes = ChangeStore.open(project, RUN)) {
      changes.delete();
    }
    hold("c", "text");
    assertThat(held.version(path("c")).orElseThrow().content().nio()).hasContent("text");
    assertThat(held.finish()).containsExactly(path("c"));
  }

  @Test
  void aHoldWaitsForACommandAndChangesTheFingerprint() throws Exception {
    hold("file", "shown");
    FutureTask<Boolean> later =
        new FutureTask<>(() -> {
          hold("file", "other");
          return true;
        });
    String shown;
    try (ChangeStore changes = ChangeStore.open(project, RUN)) {
      shown = ChangeSetDigest.of(project, changes.compare().changeSet());
      Thread.ofPlatform().start(later);
      assertThatThrownBy(() -> later.get(200, TimeUnit.MILLISECONDS))
          .isInstanceOf(TimeoutException.class);
      assertThat(held.version(path("file")).orElseThrow().content().nio()).hasContent("shown");
      held.drop(path("unheld"));
    }
    later.get();
    try (ChangeStore changes = ChangeStore.open(project, RUN)) {
      assertThat(ChangeSetDigest.of(project, changes.compare().changeSet())).isNotEqualTo(shown);
    }
  }

  @Test
  void heldFilesFollowTheirFolder() throws IOException {
    write("old/.envrc", "old");
    hold("old/.envrc", "new");
    Files.move(path("old").nio(), path("new").nio());
    held.moved(path("old"), path("new"));
    assertThat(changes()).containsExactly("edit new/.envrc");
  }

  @Test
  void aHeldLinkIsNeverFollowed() throws IOException {
    write("real/file", "the user's");
    held.hold(path("link"), Stat.Kind.LINK, 0777, path("real").toString().getBytes(UTF_8));
    assertThat(held.version(path("link/file"))).isEmpty();
    held.drop(path("link/file"));
    hold("link/file", "new");
    assertThat(read("real/file")).isEqualTo("the user's");
    assertThat(changes()).containsExactly("add link", "add link/file");
  }

  @Test
  void nothingStaysOfDroppedFilesAndRemovedRepositories() throws IOException {
    write("clone/.git/HEAD", "");
    write("kept/.git/HEAD", "");
    hold("clone/.envrc", "new");
    hold("kept/.git/hooks/pre-commit", "new");
    hold(".vscode/tasks.json", "new");
    held.drop(path(".vscode/tasks.json"));
    remove("clone");
    remove("kept/.git");
    assertThat(held.finish()).isEmpty();
    assertThat(ChangeStore.home(project).nio()).isEmptyDirectory();
  }

  @Test
  void noListIsRewrittenForEachOfManyFiles() throws IOException {
    for (int i = 0; i < 1000; i++) {
      write("many/" + i, "old");
      hold("many/" + i, "new");
    }
    assertThat(Baseline.file(ChangeStore.home(project).child(RUN)).nio()).doesNotExist();
    assertThat(Files.size(ChangeStore.home(project).child(RUN).child("record.json").nio()))
        .isLessThan(1000);
    assertThat(held.finish()).hasSize(1000);
  }
}
