package dev.berm.backend.engine;

import dev.berm.core.gateway.NamespaceListeners;
import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.network.inspect.TrustStores;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;

/**
 * How podman runs as root of a ready-made user namespace with no systemd, and how clients find it.
 * No protection rests on these settings. The paths are those that the engine sees.
 *
 * @param store lasts from run to run
 * @param run is empty whenever the engine starts
 * @param socket is at the same path for commands, since a client names it to mount it
 */
public record PodmanSettings(FilePath podman, FilePath store, FilePath run, FilePath socket) {
  private static final FilePath HOME = FilePath.of("/.berm/podman");
  private static final String REASON = "the sandbox has a container engine";

  /** Where the resources of these last names go, in the engine's home. */
  private static final List<String> FILES =
      List.of(
          "start.sh",
          "health.sh",
          "runtime.sh",
          "base-hosts",
          ".config/containers/policy.json",
          ".config/containers/registries.conf.d/registries.conf");

  /** Compose files mount these paths, whatever DOCKER_HOST says. slirp4netns also needs a /run. */
  private static final List<FilePath> DOCKERS_SOCKETS =
      List.of(FilePath.of("/var/run/docker.sock"), FilePath.of("/run/docker.sock"));

  /** Adds the files that the engine reads, and the variables that lead clients to it. */
  public Plan addTo(Plan plan) {
    List<Mount> mounts = new ArrayList<>();
    for (String name : FILES) {
      FilePath file = HOME.resolve(name);
      mounts.add(Mount.own(Mount.Kind.GENERATED, file, fill(resource(file.name())), REASON));
    }
    for (FilePath usual : DOCKERS_SOCKETS) {
      if (!usual.equals(socket) && plan.mountHolding(usual).isEmpty()) {
        mounts.add(Mount.own(Mount.Kind.LINK, usual, socket, REASON));
      }
    }
    List<DataFile.Row> rows = rows();
    return plan.plus(mounts, variables(rows, "address")).with(variables(rows, "command"));
  }

  /** Expects its listening socket by systemd's protocol, and keeps its process id. */
  public List<String> command() {
    return List.of("/bin/sh", HOME + "/start.sh");
  }

  /** Takes the commands' variables, for the gateway's proxy and certificates. */
  public Map<String, String> environment(Map<String, String> ofCommands) {
    List<DataFile.Row> rows = rows();
    Map<String, String> ofEngine = variables(rows, "engine");
    StringJoiner ofContainers = new StringJoiner(",");
    String volume = "";
    String bundle = TrustStores.BUNDLE.toString();
    for (Map.Entry<String, String> variable : ofCommands.entrySet()) {
      String name = variable.getKey();
      String value = variable.getValue();
      boolean isProxy = lists(rows, "proxy", name);
      if (isProxy || lists(rows, "trust", name)) {
        ofEngine.put(name, value);
      }
      if (value.equals(bundle)) {
        volume = quote(bundle + ":" + bundle + ":ro");
      }
      if (isProxy || value.equals(bundle)) {
        ofContainers.add(quote(name + "=" + value));
      }
    }
    ofEngine.put("BUILD_VARIABLES", ofContainers.toString());
    ofEngine.put(
        "SETTINGS",
        fill(resource("containers.conf"))
            .replace("@VOLUMES@", volume)
            .replace(
                "@VARIABLES@", ofContainers.toString().replace("//127.0.0.1:", "//10.0.2.2:")));
    return ofEngine;
  }

  private Map<String, String> variables(List<DataFile.Row> rows, String kind) {
    Map<String, String> variables = new TreeMap<>();
    for (DataFile.Row row : rows) {
      if (row.word(0).equals(kind)) {
        variables.put(row.word(1), fill(row.word(2)));
      }
    }
    return variables;
  }

  private static boolean lists(List<DataFile.Row> rows, String kind, String name) {
    return rows.stream().anyMatch(row -> row.word(0).equals(kind) && row.from(1).contains(name));
  }

  private String fill(String template) {
    return template
        .replace("@HOME@", HOME.toString())
        .replace("@PROXY_PORT@", Integer.toString(NamespaceListeners.PORT))
        .replace("@STORE@", store.toString())
        .replace("@RUN@", run.toString())
        .replace("@SOCKET@", socket.toString())
        .replace("@PODMAN@", podman.toString())
        .replace("@PREFIX@", podman.parent().parent().toString());
  }

  /** A string of both TOML and JSON. */
  private static String quote(String text) {
    return '"' + text.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n") + '"';
  }

  private static List<DataFile.Row> rows() {
    return DataFile.rows(PodmanSettings.class, "variables.txt");
  }

  private static String resource(String name) {
    return DataFile.text(PodmanSettings.class, name).orElseThrow();
  }
}
