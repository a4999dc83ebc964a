package dev.berm.session.control;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.FilePath;
import java.util.List;
import org.junit.jupiter.api.Test;

class DesktopNotifierTest {
  @Test
  void osascriptGetsTheSandboxsTextOnlyAsArguments() {
    String hostile = "\" & (do shell script \"id\") & \"";
    PendingRequest request = new PendingRequest(1, new RequestedGrant("--read", hostile), hostile);
    List<String> command =
        DesktopNotifier.command(FilePath.of("/usr/bin/osascript"), request, 2, "RUN");
    assertThat(command.subList(0, command.size() - 2)).noneMatch(word -> word.contains("shell"));
    assertThat(command.get(command.size() - 2)).startsWith("Berm: ").contains("do shell script");
    assertThat(command.getLast()).startsWith("Answer with: berm ask RUN (2 more waiting)");
  }
}
