package dev.berm.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.host.Host;
import dev.berm.run.Request;
import dev.berm.run.Setup;
import dev.berm.run.Stage;
import dev.berm.sys.Fd;
import dev.berm.text.FilePath;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A sandbox that this JVM supervises itself. */
class EmbeddedTest {
  @Test
  void aSandboxOutlivesTheThreadThatStartedIt(@TempDir Path home) throws Exception {
    Host host =
        Host.of(
            Map.of("HOME", home.toString(), "PATH", "/usr/bin:/bin"),
            FilePath.of(Files.createDirectory(home.resolve("project")).toString()),
            List.of(FilePath.of(KernelTest.TOOLS.resolve("lib/berm").toString())));
    List<String> command = List.of("sh", "-c", "read status; exit $status");
    Setup setup = Setup.of(host, new Request(Optional.empty(), List.of(), List.of(), command));
    try (Fd.Pair pipe = Fd.pipe();
        Stage stage =
            LifetimeTest.onThreadThatEnds(() -> {
              Stage started = Stage.build(setup, List.of());
              List<Fd> streams = List.of(pipe.first(), pipe.second(), pipe.second());
              started.sandbox().confine(streams);
              started.sandbox().start(started.plan(), command, streams, false);
              return started;
            })) {
      pipe.second().write("42\n".getBytes(UTF_8));
      assertThat(stage.sandbox().await(_ -> {}).status()).isEqualTo(42);
    }
  }
}
