package dev.berm.ecosystem;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.EngineFixture;
import dev.berm.harness.MessagesModel;
import dev.berm.harness.OneUser;
import dev.berm.harness.WebServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Real clients of --containers, with no settings for Berm's sake. */
@OneUser
class ContainerClientsTest extends EngineFixture {
  @BeforeEach
  void installDocker() throws Exception {
    env.put("PATH", TOOLS.resolve("docker/bin") + ":" + env.get("PATH"));
    // Where Docker's manual puts them.
    unconfined(
            "mkdir -p ~/.docker/cli-plugins && ln -s %s/docker-* ~/.docker/cli-plugins"
                .formatted(TOOLS.resolve("docker/bin")))
        .ok();
  }

  private CommandResult inside(String script, String... options) throws Exception {
    return confined("set -e; " + script.replace("TINY", TINY), withEngine(options));
  }

  private void writeComposeProject() throws IOException {
    write("web/Dockerfile", "FROM " + TINY + "\nRUN mkdir /www && echo built >/www/index.html\n");
    write("note", "mounted\n");
    write(
        "compose.yaml",
        """
        services:
          web:
            build: web
            command: sh -c 'echo kept >/data/file; until [ -e /checked ]; do sleep 0.1; done; exec httpd -f -h /www'
            init: true
            mem_limit: 100m
            ports: ["8080:80"]
            volumes: [data:/data]
            healthcheck:
              test: wget -qO- 127.0.0.1 || ! touch /checked
              interval: 300ms
              retries: 20
          client:
            image: %s
            command: sh -c 'wget -qO- web host.docker.internal:8080 >/src/fetched; cat /src/note /data/file; exit 42'
            extra_hosts: ["host.docker.internal:host-gateway"]
            volumes: [.:/src, data:/data]
            depends_on: {web: {condition: service_healthy}}
        volumes: {data: {}}
        """
            .formatted(TINY));
  }

  /** The server starts only after a failed check, so that the wait for its health matters. */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void composeWorksAndOnlyImagesAndNamedVolumesLast(boolean latestPodman) throws Exception {
    if (latestPodman) {
      env.put("PATH", TOOLS.resolve("podman/bin") + ":" + env.get("PATH"));
    }
    writeComposeProject();
    String first =
        """
        docker compose run --rm client || echo $?
        curl -sS localhost:8080
        podman pod create --name pod >/dev/null
        podman create --pod pod -v /anonymous TINY >/dev/null
        podman volume ls -q | wc -l
        """;
    assertThat(inside(first).ok()).endsWith("mounted\nkept\n42\nbuilt\n2");
    assertThat(read("fetched")).isEqualTo("built\nbuilt\n");

    String next =
        """
        docker ps -aq; podman pod ps -q; docker volume ls -q
        docker run --rm --pull never -v project_data:/data project-web cat /www/index.html /data/file
        """;
    assertThat(confined(next, "--containers").ok()).isEqualTo("project_data\nbuilt\nkept");
  }

  @Test
  void dockerAndPodmanBuildAndRun() throws Exception {
    http(this::echo);
    write("~/.docker/config.json", "{}");
    write("note", "copied\n");
    write(
        "Dockerfile",
        """
        FROM %s AS first
        RUN --mount=type=cache,target=/cache wget -qO /fetched allowed.test/build
        FROM %<s
        COPY --from=first /fetched /
        COPY note /
        """
            .formatted(TINY));
    String script =
        """
        for client in docker podman; do
          $client build --no-cache -q -t $client-made . >/dev/null
          echo piped | $client run --rm --pull never -i $client-made sh -c 'cat /note - /fetched; wget -qO- allowed.test/run; exit 7' || echo " $?"
        done
        docker run -d --name nested -v /var/run/docker.sock:/socket TINY sleep 60 >/dev/null
        docker cp note nested:/; docker exec nested sh -c 'test -S /socket && cat /note'
        test ! -s $BERM_REFUSALS
        docker run --rm -t --user 999 TINY tty
        docker tag TINY short; podman images --format '{{.Repository}}' | grep -c /library/short
        mkdir ~/.docker/writable; test ! -e ~/.docker/config.json
        """;
    assertThat(inside(script, "--allow-host", "allowed.test").ok())
        .isEqualTo("copied\npiped\nGET /buildGET /run 7\n".repeat(2) + "copied\n/dev/pts/0\r\n1");
  }

  @Test
  void aRefusedRegistryIsNamedWithItsRemedy() throws Exception {
    CommandResult result = confined("docker pull " + TINY, "--containers");
    assertThat(result.status()).isEqualTo(1);
    assertThat(result.err()).contains("--allow-host " + REGISTRY);
  }

  @Test
  void testcontainersStartsPostgres() throws Exception {
    // The source launcher needs a JDK, with javac.
    write("Orders.java", Files.readString(Path.of("tests/fixtures/testcontainers/Orders.java")));
    Path jars = TOOLS.resolve("testcontainers");
    String java =
        "java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -cp '%s/*' Orders.java %s; docker ps -aq"
            .formatted(jars, POSTGRES);
    assertThat(inside(java, "--read", jars.toString()).ok()).isEqualTo("42\ncopied");
  }

  @Test
  void claudeCodeUsesAContainer() throws Exception {
    MessagesModel model = new MessagesModel("Bash");
    WebServer api = closing(new WebServer(WebServer.LOOPBACK, 0, model));
    env.put("PATH", TOOLS.resolve("agents/node_modules/.bin") + ":" + env.get("PATH"));
    env.put("ANTHROPIC_BASE_URL", "http://127.0.0.1:" + api.port());
    env.put("ANTHROPIC_AUTH_TOKEN", "made-up");
    env.put("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    model.willRun("docker run --rm -v \"$PWD\":/src " + TINY + " sh -c 'echo made | tee /src/new'");
    String port = Integer.toString(api.port());
    inside("claude -p work --allowedTools Bash", "--profile", "claude", "--host-port", port).ok();
    assertThat(model.toolResults().getFirst()).contains("made");
    assertThat(read("new")).isEqualTo("made\n");
  }
}
