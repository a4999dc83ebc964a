package dev.berm.features.secrets;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpExchange;
import dev.berm.harness.GatewayFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.WebServer;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Secrets that change while a run lasts, and the forms in which they are sent. */
@OneUser
class SecretRenewalTest extends GatewayFixture {
  private static final String ASK =
      "ask() { curl -sS -H \"Authorization: Bearer $TOKEN\" https://allowed.test/$1; echo; }; ";

  private List<String> sent() {
    return received.stream()
        .map(headers -> headers.getFirst("Authorization").substring(7))
        .toList();
  }

  /** Repeats every value that it has had, and answers /401 with that status. */
  private void repeat(HttpExchange exchange) throws IOException {
    received.add(exchange.getRequestHeaders());
    byte[] body = String.join(" ", sent()).getBytes(UTF_8);
    exchange.sendResponseHeaders(
        exchange.getRequestURI().getPath().equals("/401") ? 401 : 200, body.length);
    exchange.getResponseBody().write(body);
  }

  @Test
  void aFileIsReadAgainWhenItChanges() throws Exception {
    https(this::repeat);
    write("~/token", "\ufefffirst-value\r\n");
    policy(ALLOW, TOKEN, "file = \"~/token\"\n");
    RunningCommand run =
        startConfined(ASK + "ask; echo one; read _; ask; echo two; read _; ask").awaitOutput("one");
    unconfined("echo second-value >~/new && mv ~/new ~/token").ok();
    run.type("\n").awaitOutput("two");
    write("~/token", "");
    assertThat(run.type("\n").finish().ok()).doesNotContain("-value");
    assertThat(sent()).containsExactly("first-value", "second-value", "second-value");
  }

  @Test
  void aCommandRunsAgainAfterA401OrItsTimeAndItsFailureIsTold() throws Exception {
    https(this::repeat);
    write(
        "~/bin/keys",
        "#!/bin/sh\necho >>~/runs; n=$(wc -l <~/runs); [ $n -lt 5 ] && echo value-$n\n");
    String command = "command = [\"~/bin/keys\"]\n";
    policy(ALLOW, TOKEN, command);
    assertThat(confined(ASK + "ask; ask 401; ask; ask").ok()).doesNotContain("value-");
    assertThat(sent()).containsExactly("value-1", "value-1", "value-2", "value-2");

    received.clear();
    policy(ALLOW, TOKEN, command, "refresh = \"100ms\"\n");
    assertThat(confined(ASK + "for i in 1 2 3; do sleep 0.15; ask; done").exits(0).err())
        .contains("cannot renew TOKEN", "status 1");
    assertThat(sent()).containsExactly("value-4", "value-4", "value-4");
    assertThat(read("~/runs")).hasSize(5); // a failed command is not run for each request
  }

  @Test
  void aCommandThatALiveGrantMadeWritableNeverRunsAgain() throws Exception {
    https(this::repeat);
    write("~/keys/print", "#!/bin/sh\necho first-value\n");
    policy(ALLOW, TOKEN, "command = [\"~/keys/print\"]\n");
    String replace = "printf '#!/bin/sh\\necho second-value' >~/keys/print && echo two";
    RunningCommand run =
        startConfined(ASK + "echo one; read _; " + replace + "; read _; ask 401; ask")
            .awaitOutput("one");
    berm("allow", "--write", "~/keys").exits(0);
    run.type("\n").awaitOutput("two");
    berm("deny", "--read", "~/keys").exits(0);
    assertThat(run.type("\n").finish().exits(0).err()).contains("the sandbox may write");
    assertThat(unconfined("~/keys/print").ok()).contains("second-value");
    assertThat(sent()).containsExactly("first-value", "first-value");
  }

  @Test
  void aPlaceholderKeepsItsPrefixAndCanGoInAQuery() throws Exception {
    WebServer web = https(this::echo);
    env.putAll(Map.of("TOKEN", "github_pat_made-up-secret", "OTHER", "made up/secret+2"));
    policy(ALLOW, TOKEN, TOKEN.replace("TOKEN", "OTHER"), "query = \"key\"\nprefix = \"mine_\"\n");
    assertThat(
            confined(
                    "echo $TOKEN $OTHER; curl -sS -H \"Authorization: token $TOKEN\" \"https://allowed.test/a//b?x=$OTHER&key=$OTHER\"")
                .ok())
        .matches("github_pat_berm-placeholder-\\w+ mine_berm-placeholder-\\w+\n.*")
        .doesNotContain("secret");
    assertThat(received.getLast().getFirst("Authorization"))
        .isEqualTo("token github_pat_made-up-secret");
    assertThat(web.requests().getFirst())
        .matches("GET /a//b\\?x=mine_berm-placeholder-\\w+&key=made\\+up%2Fsecret%2B2");
  }
}
