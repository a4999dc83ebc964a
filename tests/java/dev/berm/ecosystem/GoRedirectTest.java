package dev.berm.ecosystem;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.GatewayFixture;
import dev.berm.harness.MockRegistry;
import dev.berm.harness.OneUser;
import org.junit.jupiter.api.Test;

/** Go's proxy redirects large archives to a storage host, where anyone can have a bucket. */
@OneUser
class GoRedirectTest extends GatewayFixture {
  @Test
  void theRedirectOpensNothingAndTheGrantIsNamed() throws Exception {
    String module = "module example.test/large\n";
    byte[] archive = MockRegistry.zip("example.test/large@v1.0.0/go.mod", module);
    https(exchange -> {
      String path = exchange.getRequestURI().getPath();
      if (path.startsWith("/modules/")) {
        exchange.sendResponseHeaders(200, archive.length);
        exchange.getResponseBody().write(archive);
      } else if (path.endsWith(".zip")) {
        exchange.getResponseHeaders().add("Location", "https://other.test/modules/a?signed=yes");
        exchange.sendResponseHeaders(302, -1);
      } else {
        reply(exchange, path.endsWith(".mod") ? module : "{\"Version\": \"v1.0.0\"}");
      }
    });
    env.put("PATH", TOOLS.resolve("toolchains/bin") + ":" + env.get("PATH"));
    write("~/.config/go/env", "GOPROXY=https://allowed.test\nGONOSUMDB=example.test\n");
    write("go.mod", "module app\ngo 1.21\nrequire example.test/large v1.0.0\n");
    confined("go mod download", "--profile", "go").failsWith("--allow-host other.test");

    policy(
        """
        [network]
        allow = ["other.test"]
        [[network.http]]
        host = "other.test"
        methods = ["GET"]
        paths = ["/modules/**"]
        """);
    String script =
        "go mod download -modcacherw && curl -so /dev/null -w '%{http_code}' https://other.test/theirs";
    assertThat(confined(script, "--profile", "go").ok()).isEqualTo("403");
  }
}
