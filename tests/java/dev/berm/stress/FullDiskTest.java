package dev.berm.stress;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.OneUser;
import dev.berm.harness.ReviewFixture;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A full disk or a damaged record loses nothing, and leaves a way out. */
@OneUser
class FullDiskTest extends ReviewFixture {
  private void fill(String disk, String room) throws Exception {
    unconfined("cat /dev/zero > %1$s/filler; truncate -s -%2$s %1$s/filler".formatted(disk, room))
        .ok();
  }

  @Test
  void discardFreesTheDiskThatARunHasFilled() throws Exception {
    mountSmallDisk(path("~/.local/state"), "4m");
    reviewed("echo earlier > file");
    String earlier = runs().getFirst();
    assertThat(confined("cat /dev/zero > large", "--review").err()).contains("No space left");
    fill("~/.local/state", "0");
    berm("discard").ok();
    assertThat(Files.getFileStore(path("~/.local/state")).getUsableSpace()).isGreaterThan(3 << 20);
    berm("apply", earlier).ok();
    assertThat(unconfined("ls -A; cat file").ok()).isEqualTo("file\nearlier");
  }

  @Test
  void aRecordThatIsCutShortSpoilsOnlyItsOwnChanges() throws Exception {
    reviewed("echo first > first");
    String damaged = runs().getFirst();
    reviewed("echo second > second");
    unconfined("truncate -s 40 ~/.local/state/berm/projects/v1/*/held/" + damaged + "/record.json")
        .ok();
    assertThat(berm("diff").ok()).contains("+second");
    berm("apply").ok();
    berm("undo").ok();
    berm("runs").ok();
    berm("prune").ok();
    berm("apply", damaged).isRefused("record.json", "berm discard " + damaged);
    berm("discard", damaged).ok();
    assertThat(berm("diff", damaged).exits(0).err()).contains("no changes");
  }

  @Test
  void anUndoOnAFullDiskChangesNothing() throws Exception {
    mountSmallDisk(project, "2m");
    mountSmallDisk(path("~/.local/state"), "4m");
    unconfined("head -c 500000 /dev/urandom > large").ok();
    write("a", "old");
    String before = tree(".");
    reviewed("echo new > a && rm large && head -c 500000 /dev/urandom > z");
    berm("apply").ok();
    String after = tree(".");
    for (String disk : List.of("~/project", "~/.local/state")) {
      for (String room : List.of("0", "20K", "200K")) {
        fill(disk, room);
        berm("undo").isRefused("No space left on device");
        unconfined("rm " + disk + "/filler").ok();
        assertThat(tree(".")).as(disk + room).isEqualTo(after);
      }
    }
    berm("undo").ok();
    assertThat(tree(".")).isEqualTo(before);
    berm("apply").ok();
    assertThat(tree(".")).isEqualTo(after);
  }

  @Test
  void anApplyOfManyFilesThatFillsTheDiskLeavesNone() throws Exception {
    mountSmallDisk(project, "2m");
    String before = tree(".");
    reviewed("mkdir new && head -c 4000000 /dev/urandom | split -a 3 -b 4000 - new/");
    berm("apply").isRefused(project + "/new/", "No space left on device", "nothing was changed");
    assertThat(tree(".")).isEqualTo(before);
  }

  private List<String> runs() throws Exception {
    try (Stream<Path> logs = Files.list(path("~/.local/state/berm/runs"))) {
      return logs.map(log -> log.getFileName().toString()).sorted().toList();
    }
  }
}
