package dev.berm.features.undo;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import org.junit.jupiter.api.Test;

/** An undo brings back ACLs, extended attributes, and a folder's set-group and sticky bits. */
@OneUser
class UndoAttributesTest extends KernelFixture {
  private static final String TOOL =
      """
      import os, struct, sys

      def acl(rights):
          entries = [(1, 7, -1), (2, rights, os.getuid()), (4, 0, -1), (16, rights, -1), (32, 0, -1)]
          return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)

      def mark(path, rights):
          os.setxattr(path, "user.note", b"%d" % rights)
          os.setxattr(path, "system.posix_acl_access", acl(rights))
          if os.path.isdir(path):
              os.setxattr(path, "system.posix_acl_default", acl(rights))

      if sys.argv[1] == "mark":
          for path in sys.argv[3:]:
              mark(path, int(sys.argv[2]))
      elif sys.argv[1] == "strip":
          for path in sys.argv[2:]:
              for name in os.listxattr(path):
                  os.removexattr(path, name)
      else:
          for path in sorted(os.path.join(top, name) for top, a, b in os.walk(".") for name in a + b):
              print(path, oct(os.stat(path).st_mode), sorted((name, os.getxattr(path, name)) for name in os.listxattr(path)))
      """;

  @Test
  void whatARunRemovedMovedOrChangedComesBackWithThem() throws Exception {
    write("tool", "#!/usr/bin/python3 -S\n" + TOOL);
    unconfined(
            """
            mkdir -p gone/plain moved/inner remade sticky bits folder/stripped folder/changed folder/plain file
            for name in stripped changed plain replaced edited; do echo text >file/$name; done
            ./tool mark 7 gone moved moved/inner remade */stripped */changed file/replaced file/edited
            chmod 3775 sticky
            """)
        .ok();
    String before = unconfined("./tool show").ok();
    assertThat(before).contains("posix_acl_default", "user.note");

    confined(
            """
            set -e
            rm -r gone remade sticky; mkdir remade; mv moved there; chmod g+s bits
            ./tool strip */stripped; ./tool mark 5 */changed */plain there file/edited
            rm file/replaced; echo text >file/replaced; echo more >>file/edited
            """)
        .ok();
    String between = unconfined("./tool show").ok();
    confined("./tool strip folder/plain").ok();
    assertThat(berm("diff").exits(0).err()).contains("attributes of folder/plain");
    berm("undo").exits(0);
    assertThat(unconfined("./tool show").ok()).isEqualTo(between).isNotEqualTo(before);
    berm("undo").exits(0);
    assertThat(unconfined("./tool show").ok()).isEqualTo(before);
    assertThat(read("file/edited")).isEqualTo("text\n");
    berm("apply").exits(0);
    assertThat(unconfined("./tool show | grep ^./file/").ok().lines())
        .hasSize(5)
        .isSubsetOf(between.lines().toList());
  }
}
