package dev.berm.features.review;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.ReviewFixture;
import dev.berm.harness.RunningCommand;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Applying, discarding and undoing never cost the user anything of their own. */
class ApplyTest extends ReviewFixture {
  private static final String LINES = "1\n2\n3\n4\n5\n6\n7\n";

  @Test
  void whateverTheHostChangedIsAConflict() throws Exception {
    for (String name :
        List.of(
            "during",
            "after",
            "disguised",
            "deleted",
            "doomed",
            "folder/old",
            "swapped/file",
            "other/file",
            "touched")) {
      write(name, "old\n");
    }
    RunningCommand run =
        reviewing(
            "sed -i s/old/new/ during after disguised deleted swapped/file touched && rm -r doomed folder && echo new | tee both clean");
    unconfined(
            "echo host | tee during both doomed && rm deleted && mv swapped away && mv other swapped")
        .ok();
    run.finish().ok();
    unconfined(
            "echo host | tee after folder/new && cp -p disguised stamp && echo odd > disguised && touch -r stamp disguised && touch touched")
        .ok();
    String before = tree(".");
    assertThat(
            berm("apply")
                .exits(1)
                .err()
                .lines()
                .filter(line -> line.startsWith("  "))
                .map(String::strip))
        .containsExactly(
            "after",
            "both",
            "deleted",
            "disguised",
            "doomed",
            "during",
            "folder/new",
            "swapped/file");
    assertThat(tree(".")).isEqualTo(before);
    berm("apply", "--rest").ok();
    assertThat(unconfined("cat clean touched during after; ls folder").ok())
        .isEqualTo("new\nnew\nhost\nhost\nnew");
    String partly = tree(".");
    berm("apply", "--force").ok();
    assertThat(unconfined("cat during deleted; test ! -e folder").ok()).isEqualTo("new\nnew");
    berm("undo").ok();
    assertThat(tree(".")).isEqualTo(partly);
    berm("apply").exits(1);
    berm("undo").ok();
    assertThat(tree(".")).isEqualTo(before);
  }

  @Test
  void textIsMergedWhereTheEditsDoNotOverlap() throws Exception {
    write("during", LINES);
    commitAll();
    write("after", LINES.replace("\n", "\r\n") + "end");
    write("overlap", LINES);
    RunningCommand run = reviewing("sed -i s/1/run/ during after overlap");
    unconfined("sed -i s/7/host/ during").ok();
    run.finish().ok();
    unconfined("sed -i s/7/host/ after && sed -i s/1/host/ overlap").ok();
    assertThat(berm("apply").exits(1).err())
        .contains("during (can be merged)", "after (can be merged)", "overlap\n", "--merge");
    berm("apply", "--merge").exits(1);
    berm("apply", "--merge", "--rest").ok();
    assertThat(read("during")).isEqualTo("run\n2\n3\n4\n5\n6\nhost\n");
    assertThat(read("after")).isEqualTo("run\r\n2\r\n3\r\n4\r\n5\r\n6\r\nhost\r\nend");
    assertThat(read("overlap")).startsWith("host");
  }

  @Test
  void aPersonIsOfferedConsentAMergeAndTheRest() throws Exception {
    write("text", LINES);
    reviewed("sed -i s/1/run/ text && echo run | tee both .mcp.json");
    unconfined("sed -i s/7/host/ text && echo host > both").ok();
    RunningCommand apply = start(List.of("script", "-qec", BERM + " apply", "/dev/null"));
    apply
        .awaitOutput("Apply them too?")
        .type("y\n")
        .awaitOutput("Merge those")
        .type("y\n")
        .awaitOutput("Apply the rest")
        .type("y\n");
    apply.awaitOutput("applied 2 changes").finish().ok();
    assertThat(read("text") + read("both") + read(".mcp.json"))
        .isEqualTo("run\n2\n3\n4\n5\n6\nhost\nhost\nrun\n");
  }

  @Test
  void changesGoByPathOrByChoice() throws Exception {
    write("old/a", "old");
    write("old/b", "old");
    reviewed("rm -r old && mkdir -p new/deep && touch new/deep/a new/b w x y z");
    berm("apply", "--", "missing").isRefused("no change at");
    berm("apply", "x").isRefused("put -- before paths");
    berm("apply", "--", "new/deep/a", "old/a").ok();
    berm("discard", "--", "old/b", "new/b").ok();
    startBerm("discard", "--choose").type("y\nq\n").finish().ok();
    assertThat(startBerm("apply", "--choose").type("d\nn\nwhat\ny\nn\n").finish().exits(0).err())
        .contains("addition of x?", "holds 2 more");
    assertThat(unconfined("find * -type f").ok().lines())
        .containsExactly("new/deep/a", "old/b", "y");
    berm("undo", "--", "old").ok();
    assertThat(unconfined("find * -type f | sort").ok().lines())
        .containsExactly("new/deep/a", "old/a", "old/b", "y");
    berm("discard").ok();
    assertThat(berm("apply").exits(0).err()).contains("applied nothing");
    berm("undo").ok();
    berm("undo").ok();
    assertThat(unconfined("find * | sort").ok().lines()).containsExactly("old", "old/a", "old/b");
  }

  @Test
  void undoLeavesWhatTheHostChangedSince() throws Exception {
    write("a", "old");
    write("b", "old");
    reviewed("echo new | tee a b && mkdir new && touch new/run");
    berm("apply").ok();
    write("a", "host");
    write("new/host", "host");
    String before = tree(".");
    assertThat(berm("undo").exits(1).err()).contains("  a\n", "  new/host\n");
    assertThat(tree(".")).isEqualTo(before);
    berm("undo", "--rest").ok();
    assertThat(unconfined("cat a b; ls new").ok()).isEqualTo("hostoldhost");
  }

  @Test
  void noLinkIsFollowedAndNoSetIdBitCarried() throws Exception {
    write("~/outside/file", "the user's");
    write("folder/file", "old");
    write("edited/file", "old");
    String outside = tree("~/outside");
    String said =
        reviewed(
            "rm -r folder && ln -s ~/outside folder && echo new > edited/file && cp /bin/true tool && chmod 6755 tool && test -u tool"
                + " && mkdir -m 2755 shared && mkfifo pipe && touch \"$(printf 'odd\\377\\033')\"");
    assertThat(said).contains("pipe is never applied");
    unconfined("rm -r edited && ln -s ~/outside edited").ok();
    berm("apply").exits(1);
    berm("apply", "--force").ok();
    assertThat(
            unconfined("stat -c '%a %F' tool shared folder edited; ls -b | grep -e odd -e pipe")
                .ok()
                .lines())
        .containsExactly(
            "755 regular file",
            "755 directory",
            "777 symbolic link",
            "755 directory",
            "odd\\377\\033");
    berm("undo").ok();
    assertThat(read("folder/file")).isEqualTo("old");
    assertThat(tree("~/outside")).isEqualTo(outside);
  }
}
