package dev.berm.features.undo;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.OneUser;
import dev.berm.harness.ReviewFixture;
import org.junit.jupiter.api.Test;

/** Neither an apply nor its undo loses a version of a file, or who may use it. */
@OneUser
class UndoHoldsTest extends ReviewFixture {
  /** Gives user 4242 read and write access, and the group only read access. */
  private static final String SHARE =
      """
      import os, struct, sys
      for path in sys.argv[1:]:
          x = int(os.path.isdir(path))
          entries = [(1, 6 + x, -1), (2, 6 + x, 4242), (4, 4 + x, -1), (16, 6 + x, -1), (32, 0, -1)]
          acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
          for kind in ("access", "default")[: 1 + x]:
              os.setxattr(path, "system.posix_acl_" + kind, acl)
          os.setxattr(path, "user.origin", path.encode())
      """;

  private static final String SHOW =
      """
      import os, sys
      for path in sys.argv[1:]:
          print(path, oct(os.stat(path).st_mode), sorted((n, os.getxattr(path, n)) for n in os.listxattr(path)))
      """;

  private String attributes(String paths) throws Exception {
    write("~/show.py", SHOW);
    return unconfined("python3 ~/show.py " + paths).ok();
  }

  @Test
  void anUndoHoldsWhatWasAppliedAlthoughTheRestWasDiscarded() throws Exception {
    write("edited", "old");
    reviewed("echo kept > kept && echo new > edited && echo dropped > dropped");
    berm("apply", "--", "kept", "edited").ok();
    berm("discard").ok();
    berm("undo").ok();
    assertThat(unconfined("ls -A; cat edited").ok()).isEqualTo("edited\nold");
    assertThat(berm("diff").ok()).contains("+kept", "+new").doesNotContain("dropped");
    berm("apply").ok();
    assertThat(unconfined("ls -A; cat kept edited").ok()).isEqualTo("edited\nkept\nkept\nnew");
  }

  @Test
  void aclsAndAttributesOutlastAnApplyAndItsUndo() throws Exception {
    String all = "edited replaced gone gone/file";
    for (String name : new String[] {"edited", "replaced", "gone/file"}) {
      write(name, "old");
    }
    write("~/share.py", SHARE);
    unconfined("python3 ~/share.py " + all).ok();
    String before = attributes(all);
    String files = attributes("edited replaced");
    assertThat(files).contains("0o100660", "posix_acl_access", "user.origin");
    reviewed(
        "echo new > edited && echo new > draft && chmod 660 draft && mv draft replaced && rm -r gone");
    berm("apply").ok();
    assertThat(unconfined("cat *").ok()).isEqualTo("new\nnew");
    assertThat(attributes("edited replaced")).isEqualTo(files);
    berm("undo").ok();
    assertThat(unconfined("cat edited replaced gone/file").ok()).isEqualTo("oldoldold");
    assertThat(attributes(all)).isEqualTo(before);
  }

  @Test
  void aDeletedRepositoryComesBackWithItsHistory() throws Exception {
    write("file", "old");
    commitAll();
    unconfined("git clone -q --no-hardlinks . clone").ok();
    reviewed("rm -rf clone");
    assertThat(berm("diff", "--stat").ok())
        .containsPattern("(?s)consent.*clone/.git/config.*In the");
    berm("apply", "--protected").ok();
    assertThat(path("clone")).doesNotExist();
    berm("undo").ok();
    assertThat(unconfined("cd clone && git fsck && git show HEAD:file").ok()).isEqualTo("old");
  }
}
