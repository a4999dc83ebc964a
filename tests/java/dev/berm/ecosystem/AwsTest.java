package dev.berm.ecosystem;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.Headers;
import dev.berm.harness.GatewayFixture;
import dev.berm.harness.OneUser;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The gateway signs as AWS's own SDK does, and no key is inside. */
@OneUser
class AwsTest extends GatewayFixture {
  private static final String CLIENT = "/usr/bin/python3 aws_client.py";

  private final List<String> signed = new CopyOnWriteArrayList<>();

  @Override
  public String[] serverNames() {
    return new String[] {"bedrock-runtime.us-east-1.amazonaws.com"};
  }

  @BeforeEach
  void serve() throws IOException {
    write("aws_client.py", Files.readString(Path.of("tests/fixtures/py/aws_client.py")));
    https(exchange -> {
      Headers headers = exchange.getRequestHeaders();
      String line =
          exchange.getRequestURI()
              + " "
              + exchange.getRequestBody().readAllBytes().length
              + " "
              + headers.getFirst("Authorization")
              + " "
              + headers.getFirst("X-Amz-Security-Token");
      signed.add(line);
      reply(exchange, line);
    });
  }

  private void signsAsTheSdk(String... options) throws Exception {
    unconfined(CLIENT).ok();
    List<String> expected = List.copyOf(signed);
    signed.clear();
    assertThat(confined(CLIENT + "; env; cat ~/.aws/* || true", options).ok())
        .doesNotContain("made-up");
    assertThat(signed).hasSize(4).isEqualTo(expected);
    signed.clear();
  }

  @Test
  void withTheKeysOfTheEnvironmentOrOfAProfile() throws Exception {
    write(
        "~/.aws/credentials",
        "[default]\naws_access_key_id = unused\n[work]\naws_access_key_id = AKIAWORK\naws_secret_access_key=made-up/secret+1\n");
    env.put("AWS_PROFILE", "work");
    signsAsTheSdk("--profile", "bedrock");
    env.remove("AWS_PROFILE");
    env.putAll(
        Map.of(
            "AWS_ACCESS_KEY_ID",
            "ASIASESSION",
            "AWS_SECRET_ACCESS_KEY",
            "made-up-2",
            "AWS_SESSION_TOKEN",
            "made-up/session=="));
    signsAsTheSdk("--profile", "bedrock");
    assertThat(confined("AWS_ACCESS_KEY_ID=AKIATHEIRS " + CLIENT, "--profile", "bedrock").out())
        .contains("none of your secrets");
    assertThat(signed).isEmpty();
  }

  @Test
  void keysFromACommandAreRenewedBeforeTheyExpire() throws Exception {
    write(
        "~/bin/aws",
        """
        #!/bin/sh
        [ -e ~/asked ] && id=ASIASECOND year=2999 || id=ASIAFIRST year=2000; touch ~/asked
        echo '{"Version": 1, "AccessKeyId": "'$id'", "SecretAccessKey": "made-up", "SessionToken": "made-up-too",
          "Expiration": "'$year'-01-01T00:00:00+00:00"}'
        """);
    env.put("PATH", home + "/bin:" + env.get("PATH"));
    confined(CLIENT, "--profile", "bedrock").ok();
    assertThat(signed).hasSize(4).allMatch(line -> line.contains("Credential=ASIASECOND/"));
  }
}
