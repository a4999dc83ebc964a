package dev.berm.promises;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.GatewayFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.TokenServer;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

/** At a host that has a secret, no other credential gets through. */
@OneUser
class OtherAccountsTest extends GatewayFixture {
  private static final String THEIRS = "a81Kq0zP4mX7vB2nR9tY5wL3";

  /** Each with curl's arguments, where a query is added to the URL. */
  private static final List<String> FOREIGN =
      List.of(
          "-H 'Authorization: Bearer %s'",
          "-H 'x_api_key: %s' -H \"Authorization: Bearer $TOKEN\"",
          "-H \"Authorization: Bearer $TOKEN\" -H 'authorization: Bearer %s'",
          "-H \"Authorization: Bearer %s, $TOKEN\"",
          "-H 'Private-Token: %s'",
          "-H 'Sec-WebSocket-Protocol: realtime, key.%s'",
          "-u them:password",
          "-u %s:$TOKEN",
          "-G -d access%%5Ftoken=%s",
          "-G -d 'a=b;key=%s'");

  private static final List<String> HARMLESS =
      List.of(
          "",
          "-H 'Authorization: Bearer none'",
          "-u me@example.test:$TOKEN",
          "-u $TOKEN:x-oauth-basic",
          "-G -d key=project-name -d page_token=%s",
          "-H 'Idempotency-Key: %s'",
          "-b 'session=%s; __cf_bm=1'");

  private static String each(List<String> requests) {
    return requests.stream()
        .map(one ->
            "curl -sS -o /dev/null -w '%{http_code} ' "
                + one.formatted(THEIRS)
                + " https://allowed.test")
        .collect(Collectors.joining("; "));
  }

  @Test
  void anotherCredentialIsRefusedAndAnonymousRequestsPass() throws Exception {
    https(this::echo);
    policy(ALLOW, TOKEN);
    CommandResult result = confined(each(FOREIGN) + "; " + each(HARMLESS));
    assertThat(result.ok())
        .isEqualTo(("403 ".repeat(FOREIGN.size()) + "200 ".repeat(HARMLESS.size())).strip());
    assertThat(result.err())
        .contains("none of your secrets", "other_credentials = true")
        .doesNotContain(THEIRS);
    assertThat(received).hasSameSizeAs(HARMLESS);
    assertThat(received.getLast().getFirst("Cookie")).isEqualTo("__cf_bm=1");

    policy(ALLOW, TOKEN, "other_credentials = true\n");
    assertThat(confined(each(FOREIGN)).ok()).isEqualTo("200 ".repeat(FOREIGN.size()).strip());
  }

  @Override
  public String[] serverNames() {
    return TokenServer.HOSTS.toArray(String[]::new);
  }

  @Test
  void anAccountAtOneOfAnAgentsHostsCountsForAll() throws Exception {
    https(this::echo);
    String request = "curl -sS -H 'Authorization: Bearer " + THEIRS + "' https://chatgpt.com";
    assertThat(confined(request, "--profile", "codex").ok()).isEqualTo("GET /");
    env.put("OPENAI_API_KEY", SECRET);
    assertThat(confined(request, "--profile", "codex").ok()).contains("none of your secrets");
  }
}
