package dev.berm.features.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.Engines;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.Processes;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.User;
import dev.berm.harness.WebServer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * The kubernetes backend, deployed from deploy/ on a real cluster that accepts a NetworkPolicy and
 * does not enforce it. Its storage is tests/cluster/provisioner. scripts/test-cluster runs this.
 */
// The servers and the sandboxes run as users of the cluster's, whoever runs kubectl.
@OneUser(value = User.ROOT, always = true)
class OnKubernetes extends KernelFixture {
  private static final Path STATE = TOOLS.resolve("cluster");
  private static final String IMAGE = "localhost/berm:test";
  private static final String SANDBOXES = "kubectl -n berm-sandboxes ";

  private static RunningCommand cluster;

  private HostingContract client;
  private WebServer web;

  @AfterAll
  static void stopCluster() throws Exception {
    if (cluster != null) {
      cluster.finish().ok();
    }
  }

  @BeforeEach
  void connect() throws Exception {
    env.put("PATH", STATE + ":" + env.get("PATH") + ":/usr/sbin");
    env.putAll(Map.of("E2B_API_KEY", ServerFixture.KEY));
    if (cluster == null) {
      startCluster();
      deploy();
    }
    env.put("OTHER_KEY", Files.readString(STATE.resolve("other-key")));
    env.put("THIRD_KEY", Files.readString(STATE.resolve("third-key")));
    client =
        new HostingContract(
            this,
            "http://"
                + unconfined("kubectl -n berm get service berm -o jsonpath={.spec.clusterIP}").ok()
                + ":7421");
    awaitServers();
    web = closing(new WebServer(WebServer.PUBLIC, 80));
  }

  private void startCluster() throws Exception {
    Path archive = TOOLS.resolve("berm.tar");
    Engines.podman(this);
    unconfined(
            "podman build -q --isolation chroot --build-arg BASE=%s -t %s -f %s %s && podman save -o %s %s"
                .formatted(
                    Engines.IMAGE,
                    IMAGE,
                    Path.of("deploy/Containerfile").toAbsolutePath(),
                    context(),
                    archive,
                    IMAGE))
        .ok();
    ProcessBuilder builder =
        new ProcessBuilder(
            "tests/sh/cluster",
            TOOLS.resolve("kubernetes").toRealPath().toString(),
            STATE.toString(),
            archive.toString());
    builder
        .environment()
        .put("BERM_TEST_HIDE_FEATURE", TOOLS.resolve("hide-kernel-feature").toString());
    cluster = new RunningCommand(builder.start());
    cluster.awaitOutput("ready");
  }

  private Path context() throws Exception {
    unconfined("mkdir context && cp -al %1$s/bin %1$s/lib context".formatted(TOOLS)).ok();
    return path("context");
  }

  private void deploy() throws Exception {
    Files.writeString(
        STATE.resolve("other-key"),
        berm(
                "keys",
                "add",
                "other",
                "--max-sandboxes",
                "1",
                "--max-disk",
                "8M",
                "--max-memory",
                "64M")
            .ok());
    Files.writeString(
        STATE.resolve("third-key"), berm("keys", "add", "third", "--max-storage", "3G").ok());
    write("berm.yaml", Files.readString(Path.of("deploy/berm.yaml")).replace("berm:0.1.0", IMAGE));
    // The two warm pods go to base and no-listener, which is the first of these by name.
    write("templates/web.toml", HostingContract.TEMPLATE);
    write("templates/runsc.toml", HostingContract.TEMPLATE + "[backend]\nruntime = \"gvisor\"\n");
    write(
        "templates/no-seccomp.toml",
        HostingContract.TEMPLATE + "[backend]\nruntime = \"no-seccomp\"\n");
    write("templates/no-listener.toml", "[backend]\nruntime = \"no-listener\"\n");
    write("templates/unknown.toml", "[backend]\nruntime = \"absent\"\n");
    write(
        "templates/secret.toml",
        HostingContract.TEMPLATE
            + "[[secrets]]\nenv = \"TOKEN\"\nhosts = [\"allowed.test\"]\nplain_http = true\n[backend]\nimage = \""
            + IMAGE
            + "\"\n");
    unconfined(
            """
            set -e
            kubectl create namespace berm --save-config
            kubectl -n berm create secret generic berm-keys --from-file ~/.config/berm/keys.json
            kubectl -n berm create secret generic berm-variables --from-literal BERM_API_KEY=$E2B_API_KEY --from-literal TOKEN=made-up-token
            kubectl -n berm create configmap berm-templates --from-file templates
            kubectl apply --warnings-as-errors -f berm.yaml
            """)
        .ok();
  }

  private void awaitServers() throws Exception {
    unconfined(
            "kubectl -n berm rollout status deployment/berm --timeout=%ds || { kubectl -n berm logs deployment/berm; false; }"
                .formatted(RunningCommand.PATIENCE_SECONDS / 2))
        .ok();
    RunningCommand.until(
        "the service answers",
        () ->
            unconfined(
                        "for n in 1 2 3 4 5 6; do curl -sfm 2 "
                            + client.url
                            + "/health || exit; done")
                    .status()
                == 0);
  }

  /** They are stopped first, so that none can act on the TERM that comes with scaling down. */
  private void killServers() throws Exception {
    List<ProcessHandle> running = servers();
    assertThat(running).hasSize(2);
    unconfined(
            "kill -STOP %d %d && kubectl -n berm scale deployment/berm --replicas=0"
                .formatted(running.get(0).pid(), running.get(1).pid()))
        .ok();
    running.forEach(ProcessHandle::destroyForcibly);
    unconfined("kubectl -n berm wait --for=delete pods --all --timeout=60s");
    RunningCommand.until("no server is left", () -> servers().isEmpty());
  }

  private static List<ProcessHandle> servers() {
    return cluster
        .handle()
        .descendants()
        .filter(process ->
            process.info().commandLine().orElse("").contains("--backend=kubernetes")
                && Processes.state(process) != 'Z')
        .toList();
  }

  private void restartServers() throws Exception {
    unconfined("kubectl -n berm scale deployment/berm --replicas=2").ok();
    awaitServers();
  }

  /** Apart from the warm pods, with a claim and a secret for each. */
  private void awaitNothingLeft() throws Exception {
    String check =
        """
        sleep 0.5
        count() { %s get "$@" -o name | wc -l; }
        pods=$(count pods)
        echo "$(count pods,pvc,volumesnapshots -l berm-owner) $(count pvc,secrets) $((2 * pods))"
        """
            .formatted(SANDBOXES);
    RunningCommand.until(
        "no pod, volume, snapshot or secret is left",
        () -> unconfined(check).ok().matches("0 (\\d+) \\1"));
  }

  /** The kubectl name of a sandbox's pod. */
  private String pod(String id) throws Exception {
    return unconfined(SANDBOXES + "get pods -o name -l berm-id=" + id).ok();
  }

  private void runSteps(String... steps) throws Exception {
    client.startScript("volumes.js", steps).finish().ok();
    awaitNothingLeft();
  }

  @Test
  void theSdkMakesEveryCallThoughEveryServerIsKilledMidway() throws Exception {
    RunningCommand sdk = client.startSdk().awaitOutput("midway");
    String pod = unconfined(SANDBOXES + "get pods -o json").ok();
    assertThat(pod)
        .contains("\"automountServiceAccountToken\": false", "activeDeadlineSeconds")
        .doesNotContain("kube-api-access");
    assertThat(unconfined(SANDBOXES + "logs -l berm-owner -c supervisor --tail=-1").ok())
        .contains("sockets tied to its loopback", "\"kind\":\"call\"");

    killServers();
    restartServers();

    assertThat(sdk.type("\n").finish().ok()).endsWith("kill\ndone");
    assertThat(web.requests()).hasSize(1);
    awaitNothingLeft();
  }

  @Test
  void aPodEndsOrPausesItselfWhileNoServerRuns() throws Exception {
    String pausing =
        client.sdk(
            """
            const box = await Sandbox.create({ lifecycle: { onTimeout: "pause", autoResume: true } });
            await box.commands.run("echo kept >data; sleep 1000", { background: true, timeoutMs: 0 });
            return box.sandboxId;
            """);
    String id = client.create("{}");
    for (String each : List.of(pausing, id)) {
      client.send("POST /sandboxes/" + each + "/timeout", "{\"timeout\": 10}");
    }
    killServers();
    String pod = pod(id);
    RunningCommand.until(
        "it has ended",
        () ->
            unconfined("sleep 0.3; " + SANDBOXES + "get " + pod + " -o jsonpath={.status.phase}")
                .ok()
                .equals("Succeeded"));
    assertThat(unconfined(SANDBOXES + "logs " + pod + " -c supervisor").ok())
        .contains("its timeout has passed", "\"kind\":\"exit\"");
    assertThat(unconfined(SANDBOXES + "logs " + pod(pausing) + " -c supervisor").ok())
        .contains("\"action\":\"pause\"");
    restartServers();
    assertThat(
            client.sdk(
                """
                const { state } = await Sandbox.getInfo("%1$s");
                const box = await Sandbox.connect("%1$s");
                const said = [state, await sh(box, "cat data"), (await box.commands.list()).length];
                await box.kill();
                return said.join("|");
                """
                    .formatted(pausing)))
        .isEqualTo("paused|kept\n|1");
    awaitNothingLeft();
  }

  @Test
  void aPausedSandboxIsFrozenAndItsFilesOutlastItsPod() throws Exception {
    runSteps("pause", "frozenPodsMakeRoom");
  }

  @Test
  void snapshotsAndForksHaveTheFilesOrFail() throws Exception {
    runSteps("snapshots", "faultyStorage");
  }

  @Test
  void withoutVolumesThatHoldTheQuotaHomesAreInMemory() throws Exception {
    runSteps("otherClasses");
  }

  @Test
  void aWarmPodIsCheckedUsedOnceAndReplacedWithItsTemplate() throws Exception {
    runSteps("pool");
    setTemplate("\"limits.memory = '100M'\"");
    try {
      runSteps("poolFollowsTemplates");
    } finally {
      setTemplate("null");
    }
  }

  /** New servers see it at once, where the kubelet would take a minute. */
  private void setTemplate(String json) throws Exception {
    write("patch.json", "{\"data\": {\"added.toml\": " + json + "}}");
    unconfined("kubectl -n berm patch configmap berm-templates --patch-file patch.json").ok();
    killServers();
    restartServers();
  }

  @Test
  void theOtherClientsWorkAndANarrowedNetworkLasts() throws Exception {
    client.checkClients();
    client.runClientSteps("lastingNarrowing");
    client.replayPython("lasting");
    awaitNothingLeft();
  }

  @Test
  void randomWorkLosesAndLeavesNothingThoughServersAreKilled() throws Exception {
    RunningCommand work = client.startScript("volumes.js", "random");
    Random random = new Random(1);
    for (int kills = 0; kills < 4; kills++) {
      Thread.sleep(1000 + random.nextInt(6000));
      killServers();
      restartServers();
    }
    work.finish().ok();
    awaitNothingLeft();
  }

  @Test
  void onlyTheGatewayLeadsOutThoughTheClusterEnforcesNothing() throws Exception {
    String tries =
        """
        import socket
        for family, kind, to in ((2, 1, ("11.22.33.44", 80)), (2, 2, ("11.22.33.44", 9))):
            try:
                way = socket.socket(family, kind)
                way.settimeout(3)
                try: way.setsockopt(1, 25, b"eth0")
                except OSError: pass
                way.connect(to)
                print("open")
            except OSError: print("closed")
        """;
    for (String template : List.of("web", "no-seccomp")) {
      String id = client.create("{\"templateID\": \"" + template + "\"}");
      write("tries.py", tries);
      assertThat(
              unconfined(SANDBOXES + "exec -i " + pod(id) + " -c supervisor -- python3 - <tries.py")
                  .ok())
          .as(template)
          .isEqualTo("open\nopen");
      assertThat(
              client.sdk(
                  """
                  const box = await Sandbox.connect("%s");
                  await box.files.write("tries.py", require("fs").readFileSync("tries.py", "utf8"));
                  const said = await sh(box, "python3 tries.py; curl -sm 20 allowed.test; curl -sfm 20 other.test; curl -sm 20 --noproxy '*' allowed.test; ls /var/run/secrets /state");
                  await box.kill();
                  return said;
                  """
                      .formatted(id)))
          .as(template)
          .isEqualTo("closed\nclosed\nhello" + (template.equals("no-seccomp") ? "hello" : ""));
    }
    awaitNothingLeft();
  }

  @Test
  void aPodAnswersOnlyTheServersKeyWhichIsNotInItsSpec() throws Exception {
    String id = client.create("{}");
    String pod = SANDBOXES + "get pods -l berm-owner -o ";
    String address = unconfined(pod + "jsonpath={.items[0].status.podIP}").ok();
    String secret =
        unconfined(
                pod + "jsonpath={.items[0].spec.containers[0].env[*].valueFrom.secretKeyRef.name}")
            .ok();
    Map<String, Object> keys =
        unconfined(SANDBOXES + "get secret " + secret + " -o jsonpath={.data.servers} | base64 -d")
            .json();
    String key = String.valueOf(keys.get("key"));
    write("key.pem", "-----BEGIN PRIVATE KEY-----\n" + key + "\n-----END PRIVATE KEY-----\n");
    write("certificate.pem", String.valueOf(keys.get("certificate")));
    assertThat(unconfined(pod + "json").ok()).doesNotContain(key, "BERM_POD_SECRET");

    String curl = "curl -skm 20 -o /dev/null -w %{http_code} -H 'E2b-Sandbox-Port: 49983' ";
    String health = "://" + address + ":49983/health";
    assertThat(unconfined(curl + "--key key.pem --cert certificate.pem https" + health).out())
        .isEqualTo("204");
    assertThat(unconfined(curl + "https" + health).out()).isEqualTo("000");
    assertThat(unconfined(curl + "http" + health).out()).isEqualTo("000");

    client.send("DELETE /sandboxes/" + id, "");
    RunningCommand.until(
        "its secret is gone",
        () -> !unconfined("sleep 0.3; " + SANDBOXES + "get secrets -o name").ok().contains(secret));
    awaitNothingLeft();
  }

  @Test
  void itRefusesWhereNeitherTheClusterNorBermCanCutTheNetwork() throws Exception {
    client
        .send("POST /v2/sandboxes", "{\"templateID\": \"no-listener\"}")
        .refuses(500, "can reach the network past Berm's gateway");
    // This gVisor is on the pod's own network stack, where it has no network namespaces.
    client
        .send("POST /v2/sandboxes", "{\"templateID\": \"runsc\"}")
        .refuses(500, "can reach the network past Berm's gateway");
    client.send("POST /v2/sandboxes", "{\"templateID\": \"unknown\"}").refuses(500, "RuntimeClass");
    assertThat(client.send("GET /v2/sandboxes", "").text()).isEqualTo("[]");
    awaitNothingLeft();
  }

  @Test
  void quotasHoldSecretsStayOutsideAndTheServerMayDoNoMore() throws Exception {
    web.close();
    List<String> sent = new CopyOnWriteArrayList<>();
    closing(
        new WebServer(
            WebServer.PUBLIC,
            80,
            exchange -> {
              sent.add(exchange.getRequestHeaders().getFirst("Authorization"));
              exchange.sendResponseHeaders(204, -1);
            }));
    env.put("E2B_API_KEY", env.get("OTHER_KEY"));
    assertThat(
            client.sdk(
                """
                const box = await Sandbox.create("secret");
                const said = [
                  await Sandbox.create().catch((e) => e.name),
                  await sh(box, 'curl -s -H "Authorization: $TOKEN" allowed.test; cat /proc/*/environ | grep -c "made-up-toke[n]"'),
                  await box.files.write("fits", new ArrayBuffer(7 << 20)).then((file) => file.name),
                  await box.files.write("more", new ArrayBuffer(2 << 20)).catch((e) => e.name),
                  await box.commands.run("python3 -c 'b = b\\"x\\" * (200 << 20)'").then(() => "unlimited", () => "killed"),
                ];
                await box.kill();
                return said.join("|");
                """))
        .isEqualTo("RateLimitError|0\n|fits|NotEnoughSpaceError|killed");
    assertThat(sent).containsExactly("made-up-token");

    String ask = "kubectl auth can-i --as system:serviceaccount:berm:berm ";
    assertThat(
            unconfined(
                    Stream.of(
                            "create pods -n berm-sandboxes",
                            "create pods -n berm",
                            "get persistentvolumes",
                            "list secrets -n berm-sandboxes",
                            "get secrets -n berm",
                            "create pods --subresource exec -n berm-sandboxes")
                        .map(action -> ask + action)
                        .collect(Collectors.joining(";")))
                .out())
        .isEqualTo("yes\nno\nno\nno\nno\nno\n");
    awaitNothingLeft();
  }
}
