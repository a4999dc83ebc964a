package dev.berm.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpExchange;
import dev.berm.harness.CommandResult;
import dev.berm.harness.GatewayFixture;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.TestAuthority;
import dev.berm.harness.WebServer;
import dev.berm.state.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The examples, which scripts/test has built as a project of its own on the installed artifact. */
@OneUser
class ExamplesTest extends KernelFixture {
  private static final Path BUILT = TOOLS.resolve("examples/target");
  private static final String JAVA =
      System.getProperty("java.home") + "/bin/java -XX:TieredStopAtLevel=1 ";
  private static final String ON_CLASS_PATH =
      JAVA
          + "--enable-native-access=ALL-UNNAMED -cp '"
          + BUILT
          + "/classes:"
          + BUILT
          + "/dependency/*' ";

  private final List<Map<String, Object>> chats = new CopyOnWriteArrayList<>();

  @BeforeEach
  void prepare() throws IOException {
    write("~/.ssh/id_rsa", "made-up-key");
    write("notes.txt", "first\n");
  }

  @Test
  void theReadmesExampleRunsOnTheClassPathAndAsAModule() throws Exception {
    String source = Files.readString(Path.of("examples/src/main/java/example/Hello.java"));
    String shown =
        Files.readString(Path.of("README.md")).replaceFirst("(?s).*```java\n(.*?)```.*", "$1");
    assertThat(source).containsIgnoringWhitespaces(shown);
    assertThat(BUILT.resolve("dependency"))
        .isDirectoryNotContaining("regex:.*/(mcp|reactor|berm-cli).*");

    assertThat(unconfined(ON_CLASS_PATH + "example.Hello").ok())
        .contains("notes.txt", "credentials are hidden");
    assertThat(path("~/.cache/berm/native")).isNotEmptyDirectory();

    // With a secret, so that the modules for opened TLS must be there.
    TestAuthority authority = TestAuthority.create(this, "allowed.test").trustedBy(this);
    closing(
        WebServer.secure(
            WebServer.PUBLIC,
            443,
            authority.server(),
            exchange -> GatewayFixture.reply(exchange, "opened")));
    write("~/.config/berm/config.toml", GatewayFixture.ALLOW + GatewayFixture.TOKEN);
    write("~/bin/ls", "#!/bin/sh\ncurl -sS https://allowed.test 2>&1\n");
    String modules =
        "--enable-native-access=dev.berm,io.netty.common --add-modules dev.berm -p "
            + BUILT
            + "/dependency";
    CommandResult modular =
        unconfined(
            "TOKEN="
                + GatewayFixture.SECRET
                + " PATH=~/bin:$PATH "
                + JAVA
                + modules
                + " -cp "
                + BUILT
                + "/classes example.Hello");
    assertThat(modular.ok()).as(modular.err()).startsWith("opened");
  }

  /** Ollama's /api/chat: arguments are objects, and a turn may have several calls. */
  private void chat(HttpExchange exchange) throws IOException {
    chats.add(Json.readObject(exchange.getRequestBody().readAllBytes()));
    String message =
        chats.size() > 1
            ? "\"content\": \"finished\""
            : """
            "content": "", "tool_calls": [
              {"function": {"name": "edit_file", "arguments": {"path": "notes.txt", "old_text": "first", "new_text": "second"}}},
              {"function": {"name": "read_file", "arguments": {"path": "~/.ssh/id_rsa"}}}]
            """;
    GatewayFixture.reply(
        exchange,
        "{\"model\": \"mock\", \"message\": {\"role\": \"assistant\", "
            + message
            + "}, \"done\": true}");
  }

  @Test
  void theAgentWorksForAMockOfOllama() throws Exception {
    WebServer ollama = closing(new WebServer(WebServer.LOOPBACK, 0, this::chat));
    env.put("OLLAMA_HOST", "127.0.0.1:" + ollama.port());

    assertThat(unconfined(ON_CLASS_PATH + "example.OllamaAgent mock 'edit the notes'").ok())
        .isEqualTo("finished");

    assertThat(ollama.requests()).containsExactly("POST /api/chat", "POST /api/chat");
    assertThat(chats.getFirst()).containsEntry("model", "mock").containsEntry("stream", false);
    assertThat(Json.list(chats.getFirst(), "tools"))
        .hasSize(7)
        .first()
        .asString()
        .startsWith("{type=function, function={name=run_bash")
        .contains("parameters={type=object");
    assertThat(Json.list(chats.getLast(), "messages"))
        .hasSize(4)
        .last()
        .asString()
        .startsWith("{role=tool, tool_name=read_file, content=refused");
    assertThat(read("notes.txt")).isEqualTo("first\n");
    berm("apply").ok();
    assertThat(read("notes.txt")).isEqualTo("second\n");
  }

  @Test
  void langChain4jTakesTheToolsAndCallsOne() throws Exception {
    write(
        "~/Use.java",
        """
        import dev.berm.api.*;
        import dev.langchain4j.agent.tool.ToolExecutionRequest;
        void main() {
          try (Sandbox sandbox = Sandbox.open(Policy.builder().build())) {
            example.LangChain4jTools.of(sandbox).forEach((tool, executor) -> {
              var request = ToolExecutionRequest.builder().name(tool.name()).arguments("{\\"path\\": \\"notes.txt\\"}").build();
              if (tool.name().equals("read_file")) IO.println(tool.parameters().required() + executor.execute(request, 1));
            });
          }
        }
        """);
    assertThat(unconfined(ON_CLASS_PATH + "~/Use.java").ok()).isEqualTo("[path]first");
  }

  /** Descriptor 3 is the project, and 4 is ~/data. */
  private CommandResult copyWithWasi(String pairs) throws Exception {
    write("~/copy.wat", Files.readString(Path.of("tests/fixtures/wat/copy.wat")));
    return unconfined(ON_CLASS_PATH + "example.WasiTool ~/copy.wat .:$HOME/data " + pairs);
  }

  @Test
  void aWasiModuleGetsOnlyWhatThePolicyAllows() throws Exception {
    write(".env", "made-up");
    write("~/data/file", "granted");
    write("~/.config/berm/config.toml", "files.read = [\"~/data\"]\n");
    unconfined("ln -s ~/.ssh/id_rsa out; ln -s notes.txt in; cat .env out ../.ssh/id_rsa").ok();

    assertThat(copyWithWasi("3in 3a 4file 3b 3.env 3c 3out 3c 3../.ssh/id_rsa 3c").ok())
        .isEqualTo("++---");
    assertThat(read("a") + read("b")).isEqualTo("first\ngranted");
    assertThat(path("c")).doesNotExist();

    assertThat(copyWithWasi("3a 3c 3a 4file").exits(125).err())
        .contains("may not change " + path("~/data/file"));
    assertThat(copyWithWasi("3a 3.env").exits(125).err())
        .contains("may not change " + path(".env"));
    assertThat(read("~/data/file") + read(".env")).isEqualTo("grantedmade-up");
    assertThat(path("c")).doesNotExist();
  }
}
