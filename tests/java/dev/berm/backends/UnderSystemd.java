package dev.berm.backends;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.TestMachine;
import dev.berm.harness.User;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** Runs each case of tests/sh/delegation under a real systemd, in a virtual machine. */
@OneUser(value = User.ROOT, always = true)
class UnderSystemd extends KernelFixture {
  @Test
  void limitsAreExactWhereSystemdDelegates() throws Exception {
    try (InputStream host = LibraryHost.class.getResourceAsStream("LibraryHost.class")) {
      Files.copy(host, makeFolder(path("classes/dev/berm/backends")).resolve("LibraryHost.class"));
    }
    List<String> cases =
        Pattern.compile("(?m)^case_(\\w+)\\(\\)")
            .matcher(Files.readString(Path.of("tests/sh/delegation")))
            .results()
            .map(match -> match.group(1))
            .toList();
    String passed =
        new TestMachine(this, TestMachine.Kernel.LINUX_6_1)
            .withSystemd()
            .run("tests/sh/delegation " + String.join(" ", cases))
            .ok();
    assertThat(passed.lines()).isNotEmpty().containsExactlyElementsOf(cases);
  }
}
