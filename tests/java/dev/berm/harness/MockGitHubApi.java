package dev.berm.harness;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** GitHub's API on port 443, as tests/fixtures/js/github_api.js plays it. It takes one token. */
public final class MockGitHubApi implements AutoCloseable {
  private final Path log;
  private final Process node;

  /** The protocol is "h2" or "http/1.1". */
  public MockGitHubApi(GatewayFixture test, String protocol) throws IOException {
    log = Files.createFile(test.base.resolve("github.log"));
    node =
        new ProcessBuilder(
                "node",
                "tests/fixtures/js/github_api.js",
                KernelFixture.TOOLS.resolve("github-schema").toString(),
                WebServer.PUBLIC,
                test.authority.serverCertificate().toString(),
                test.authority.serverKey().toString(),
                GatewayFixture.SECRET,
                log.toString(),
                protocol)
            .redirectErrorStream(true)
            .start();
    assertThat(node.inputReader(UTF_8).readLine()).isEqualTo("listening");
  }

  /** Each request's method, URL and body. "INVALID" follows one that the schema rejects. */
  public List<String> log() throws IOException {
    return Files.readAllLines(log);
  }

  @Override
  public void close() {
    node.destroyForcibly().onExit().join();
  }
}
