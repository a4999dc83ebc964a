package dev.berm.core.linux;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class MountTableTest {
  @Test
  void everyEscapeIsReadOnce() {
    String line = "36 35 98:0 /a\\040b /c\\011d\\012e\\134040 rw - ext4 /dev/vda rw";
    assertThat(MountTable.root(line)).hasToString("/a b");
    assertThat(MountTable.point(line)).hasToString("/c\td\ne\\040");
  }
}
