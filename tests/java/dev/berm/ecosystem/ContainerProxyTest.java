package dev.berm.ecosystem;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.EngineFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.User;
import org.junit.jupiter.api.Test;

/** Only as root: hiding nftables sets no_new_privs, under which newuidmap gains nothing. */
@OneUser(value = User.ROOT, always = true)
class ContainerProxyTest extends EngineFixture {
  @Test
  void pullsBuildsAndContainersGetTheGatewaysProxyAndCertificates() throws Exception {
    without("nftables");
    http(this::echo);
    env.put("PATH", TOOLS.resolve("docker/bin") + ":" + env.get("PATH"));
    policy(ALLOW, "[[network.http]]\nhost = \"" + REGISTRY + "\"\n");
    write("use.sh", "wget -qO- http://allowed.test/page && echo && sha256sum <$SSL_CERT_FILE");
    write("Dockerfile", "FROM " + TINY + "\nCOPY use.sh /\nRUN sh use.sh >/seen\n");
    String script =
        """
        set -e
        sha256sum <$SSL_CERT_FILE
        docker build -q -t localhost/made . >/dev/null
        podman run --rm localhost/made sh -c 'cat /seen; sh use.sh'
        docker image inspect --format '{{.Config.Env}}' localhost/made
        """;
    String out = confined(script, withEngine()).ok();
    String bundle = out.lines().findFirst().orElseThrow() + "\n";
    assertThat(out).isEqualTo(bundle + ("GET /page\n" + bundle).repeat(2) + "[PATH=/bin]");
  }
}
