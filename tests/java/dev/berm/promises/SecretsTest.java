package dev.berm.promises;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.GatewayFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.WebServer;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;

@OneUser
class SecretsTest extends GatewayFixture {
  private static final String BEARER = "curl -sS -H \"Authorization: Bearer $TOKEN\" ";

  private String lastAuthorization() {
    return received.getLast().getFirst("Authorization");
  }

  private static String basic(String pair) {
    return "Basic " + Base64.getEncoder().encodeToString(pair.getBytes(UTF_8));
  }

  @Test
  void theValueGoesIntoItsHeaderForItsHostAndNowhereElse() throws Exception {
    policy(ALLOW, TOKEN);
    WebServer web = https(this::echo);
    String placeholder = confined("echo $TOKEN").ok();
    confined(BEARER + "-H \"X-Other: $TOKEN\" -d $TOKEN https://allowed.test/$TOKEN?$TOKEN").ok();
    assertThat(lastAuthorization()).isEqualTo("Bearer " + SECRET);
    assertThat(received.getLast().getFirst("X-Other")).isEqualTo(placeholder);
    assertThat(web.requests()).containsExactly("POST /" + placeholder + "?" + placeholder);
    assertThat(events("network").getLast()).containsEntry("secrets", List.of("TOKEN"));

    confined("curl -sS -u user:$TOKEN https://allowed.test").ok();
    assertThat(lastAuthorization()).isEqualTo(basic("user:" + SECRET));
    confined(BEARER + "https://other.test").ok();
    assertThat(lastAuthorization()).isEqualTo("Bearer " + placeholder);

    policy(ALLOW, TOKEN, "header = \"X-Api-Key\"\n");
    confined(BEARER + "-H \"x-api-key: $TOKEN\" https://allowed.test").ok();
    assertThat(received.getLast().getFirst("X-Api-Key")).isEqualTo(SECRET);
    assertThat(lastAuthorization()).isEqualTo("Bearer " + placeholder);

    env.put("TOKEN", "a-new-value");
    assertThat(confined("echo $TOKEN").ok()).isEqualTo(placeholder).startsWith("berm-placeholder-");
  }

  @Test
  void theValueIsNowhereInsideAndInNothingThatBermKeepsOrPrints() throws Exception {
    write("token.txt", SECRET + "\n");
    env.put("COPY", "user:" + SECRET);
    policy(ALLOW, TOKEN, "file = \"token.txt\"\n");
    String search =
        "env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline token.txt; grep -rs made-up-secret /.berm /tmp ~; true";
    assertThat(unconfined("env; cat token.txt").ok()).contains(SECRET);
    String[] options = {"--env", "TOKEN", "--env", "COPY", "--read", "token.txt"};
    List<CommandResult> results =
        List.of(
            confined(search + " " + SECRET, options),
            berm("plan", "--json"),
            berm("plan"),
            berm("log", "--json"),
            berm("runs"));
    results.forEach(result -> assertThat(result.exits(0).toString()).doesNotContain(SECRET));
    assertThat(results.get(2).out())
        .contains("TOKEN", "token.txt", "in Authorization to allowed.test");
    unconfined("grep -r " + SECRET + " ~/.local ~/.cache").exits(1);
  }

  @Test
  void plainHttpCarriesItOnlyToAHostPortOrWhereThePolicySaysSo() throws Exception {
    http(this::echo);
    policy(ALLOW, TOKEN);
    assertThat(confined(BEARER + "http://allowed.test").exits(0).err())
        .contains("TOKEN is sent by HTTPS only", "plain_http = true");
    assertThat(lastAuthorization()).contains("placeholder");
    policy(ALLOW, TOKEN, "plain_http = true\n");
    confined(BEARER + "http://allowed.test").ok();
    assertThat(lastAuthorization()).isEqualTo("Bearer " + SECRET);

    int listed = closing(new WebServer(WebServer.LOOPBACK, 0, this::echo)).port();
    int other = closing(new WebServer(WebServer.LOOPBACK, 0, this::echo)).port();
    policy(
        "[network]\nhost_ports = [" + listed + ", " + other + "]\n",
        TOKEN.replace("allowed.test", "localhost:" + listed));
    confined(BEARER + "127.0.0.1:" + other).ok();
    assertThat(lastAuthorization()).contains("placeholder");
    confined(BEARER + "127.0.0.1:" + listed).ok();
    assertThat(lastAuthorization()).isEqualTo("Bearer " + SECRET);
  }

  @Test
  void repliesAreScrubbed() throws Exception {
    policy(ALLOW, TOKEN);
    https(exchange -> {
      String sent = exchange.getRequestHeaders().getFirst("Authorization");
      String path = exchange.getRequestURI().getPath();
      exchange.getResponseHeaders().add("X-Echo", sent);
      if (path.equals("/short") || path.equals("/long")) {
        reply(exchange, ".".repeat(path.equals("/long") ? 200_000 : 0) + sent + " end");
        return;
      }
      if (!path.equals("/pieces")) {
        exchange.getResponseHeaders().add("Content-Encoding", path.substring(1));
      }
      exchange.sendResponseHeaders(200, 0);
      try (OutputStream out =
          path.equals("/gzip")
              ? new GZIPOutputStream(exchange.getResponseBody())
              : exchange.getResponseBody()) {
        for (byte next : (sent + " end").getBytes(UTF_8)) {
          out.write(next);
          out.flush();
        }
      }
    });
    String placeholder = confined("echo $TOKEN").ok();
    for (String path : List.of("short", "pieces", "gzip", "long")) {
      String request = BEARER + "-i --compressed https://allowed.test/" + path;
      assertThat(unconfined(request).ok()).endsWith(SECRET + " end");
      String shown = path.equals("long") ? placeholder.substring(0, SECRET.length()) : placeholder;
      assertThat(confined(request).ok())
          .doesNotContain(SECRET)
          .contains("X-echo: Bearer " + placeholder)
          .endsWith("Bearer " + shown + " end");
    }
    assertThat(confined(BEARER + "-i https://allowed.test/br").ok())
        .contains("502", "cannot search for secrets")
        .doesNotContain(SECRET);
    assertThat(confined("curl -isS -u me:$TOKEN https://allowed.test/short").ok())
        .contains("Basic ")
        .doesNotContain(basic("me:" + SECRET).substring(12, 30));
  }

  @Test
  void aValueComesFromAFileOrACommand() throws Exception {
    https(this::echo);
    write("~/token", "from-a-file\r\n");
    write("~/bin/keys", "#!/bin/sh\necho \"from-$1-$2\"\n");
    env.put("PATH", home + "/bin:" + env.get("PATH"));
    Map<String, String> sources =
        Map.of(
            "file = \"~/token\"",
            "from-a-file",
            "command = [\"keys\", \"a\", \"list\"]",
            "from-a-list",
            "command = \"keys a line\"",
            "from-a-line");
    for (Map.Entry<String, String> source : sources.entrySet()) {
      policy(ALLOW, TOKEN, source.getKey());
      confined(BEARER + "https://allowed.test").ok();
      assertThat(lastAuthorization()).isEqualTo("Bearer " + source.getValue());
    }
  }

  @Test
  void aCommandThatTheSandboxCouldWriteIsNotRun() throws Exception {
    Path script = write("bin/keys", "#!/bin/sh\ntouch " + home + "/ran; echo value\n");
    env.put("PATH", script.getParent() + ":" + env.get("PATH"));
    for (String command :
        List.of("keys", script.toString(), "sh " + script, "sh bin/keys", "env keys")) {
      policy(TOKEN, "command = \"" + command + "\"");
      confined("true").isRefused("config.toml:1", "cannot read TOKEN");
    }
    assertThat(path("~/ran")).doesNotExist();
    unconfined("keys").ok();
    assertThat(path("~/ran")).exists();
  }

  @Test
  void aValueThatCannotBeHadStopsTheRunWithoutBeingShown() throws Exception {
    write("~/two-lines", SECRET + "\nsecond\n");
    Map<String, String> faults =
        Map.of(
            TOKEN.replace("TOKEN", "UNSET"),
            "it is not set",
            TOKEN + "file = \"~/missing\"",
            "No such file",
            TOKEN + "file = \"~/two-lines\"",
            "not one line",
            TOKEN + "command = [\"sh\", \"-c\", \"echo $TOKEN; echo $TOKEN >&2; exit 3\"]",
            "status 3",
            TOKEN + "value = \"" + SECRET + "\"",
            "unknown key \"secrets.value\"",
            TOKEN.replace("TOKEN", "TOKEN=" + SECRET),
            "not a variable's name",
            "[[secrets]]\nenv = \"TOKEN\"",
            "no \"hosts\"");
    for (Map.Entry<String, String> fault : faults.entrySet()) {
      policy(fault.getKey());
      assertThat(confined("touch ran").isRefused("config.toml:", fault.getValue()).toString())
          .doesNotContain(SECRET);
    }
    assertThat(path("ran")).doesNotExist();
  }

  @Test
  void aProjectsSecretNeedsTrustBeforeItsCommandRuns() throws Exception {
    write("berm.toml", TOKEN + "command = [\"sh\", \"-c\", \"touch ~/ran; echo value\"]\n");
    confined("true").isRefused("berm trust");
    assertThat(berm("trust").exits(0).err()).contains("TOKEN", "touch ~/ran", "allowed.test");
    berm("plan").ok();
    assertThat(path("~/ran")).doesNotExist();
    confined("true").ok();
    assertThat(path("~/ran")).exists();
  }

  @Test
  void aProfilesKeyGoesOnlyToProvidersThatAreSetToUseIt() throws Exception {
    https(this::echo);
    env.put("OPENAI_API_KEY", SECRET);
    String provider =
        "[model_providers.%1$s]\nbase_url = \"https://%1$s.test/v1\"\nenv_key = \"%2$s\"\n";
    write(
        "~/.codex/config.toml",
        provider.formatted("allowed", "OPENAI_API_KEY") + provider.formatted("other", "OTHER_KEY"));
    policy(ALLOW);
    confined(
            BEARER.replace("TOKEN", "OPENAI_API_KEY")
                + "-H 'Expect: 100-continue' -d x https://allowed.test https://other.test",
            "--profile",
            "codex")
        .ok();
    assertThat(received.getFirst().getFirst("Authorization")).isEqualTo("Bearer " + SECRET);
    assertThat(lastAuthorization()).contains("placeholder");
  }

  @Test
  void aProfileGivesAPlaceholderOnlyForAKeyThatTheUserHas() throws Exception {
    String script = "echo ${ANTHROPIC_API_KEY-none} ${OPENAI_API_KEY-none}";
    assertThat(confined(script, "--profile", "claude", "--profile", "codex").ok())
        .isEqualTo("none none");
    env.putAll(Map.of("ANTHROPIC_API_KEY", SECRET, "OPENAI_API_KEY", SECRET + "2"));
    assertThat(confined(script, "--profile", "claude", "--profile", "codex").ok())
        .matches("berm-placeholder-\\w+ berm-placeholder-\\w+");
  }
}
