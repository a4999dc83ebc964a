package dev.berm.backends;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The journal on a file system with reflinks, as {@code OldKernel} runs it inside a machine. */
@OneUser
public class OnBtrfs extends KernelFixture {
  private static final long MIB = 1 << 20;

  /** Above the size up to which the journal would copy. */
  private static final long SIZE = 160 * MIB;

  private Path disk;

  private long room() throws Exception {
    unconfined("sync -f " + disk).ok();
    return Files.getFileStore(disk).getUnallocatedSpace();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aWriteToALargeFileIsSavedWithoutRoomAndUndone(boolean stateOnThatDisk) throws Exception {
    disk = makeFolder(base.resolve("disk"));
    String mount = "truncate -s 1G $0.image && mkfs.btrfs -q $0.image && mount -o loop $0.image $0";
    asRoot("sh", "-c", mount, disk.toString());
    closing(() -> asRoot("umount", disk.toString()));
    folder = makeFolder(own(disk).resolve("project"));
    if (stateOnThatDisk) {
      env.put("XDG_STATE_HOME", disk.resolve("state").toString());
    }
    long empty = room();
    String before = unconfined("yes row | head -c " + SIZE + " > database; cksum database").ok();
    long filled = room();
    assertThat(empty - filled).isGreaterThanOrEqualTo(SIZE);
    String inode = unconfined("stat -c %i database").ok();

    String write = "printf changed | dd of=database bs=1 seek=100M conv=notrunc status=none";
    assertThat(confined(write).exits(0).err()).contains("berm undo").doesNotContain("larger than");
    assertThat(unconfined("stat -c %i database").ok()).isEqualTo(inode);
    String after = unconfined("cksum database").ok();
    assertThat(after).isNotEqualTo(before);
    assertThat(filled - room()).isLessThan(8 * MIB);

    berm("undo").ok();
    assertThat(unconfined("cksum database").ok()).isEqualTo(before);
    assertThat(filled - room()).isLessThan(8 * MIB);
    berm("apply").ok();
    assertThat(unconfined("cksum database").ok()).isEqualTo(after);
  }
}
