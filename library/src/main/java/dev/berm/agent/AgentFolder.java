package dev.berm.agent;

import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.host.StateFile;
import dev.berm.host.Trail;
import dev.berm.plan.Mount;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Sha256;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import dev.berm.text.OsText;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;

/**
 * The project's own copy of an agent's folder. The host's folder holds hooks and commands, so the
 * sandbox never writes it. The copy is mounted only in runs with the agent's profile, which keeps
 * the login from other commands.
 */
public final class AgentFolder {
  private static final int MAX_FILE = 32 << 20;

  /** In the record, the digest of the tokens that both sides last had. */
  private static final String TOKENS = "tokens";

  private final Agent agent;
  private final Host host;
  private final Project project;
  private final FilePath outside;
  private final FilePath inside;
  private final FilePath record;
  private UnaryOperator<String> conceal = text -> text;
  private Optional<AgentLayer> layer = Optional.empty();

  public AgentFolder(Agent agent, Host host, Project project) {
    this.agent = agent;
    this.host = host;
    this.project = project;
    Agent.Place place = agent.place();
    this.outside =
        Trail.real(host.folderFrom(place.variable(), place.usual()).resolve(place.beneath()));
    this.inside = agent.folderIn(project);
    this.record = inside.parent().child(agent.name() + ".json");
  }

  public Agent agent() {
    return agent;
  }

  /**
   * A variable that names more than this folder is not passed in, so then the folder is at its
   * usual place.
   */
  public Map<String, String> variables() {
    return agent.place().beneath().isEmpty()
        ? Map.of(agent.place().variable(), outside.toString())
        : Map.of();
  }

  public Mount mount() {
    Agent.Place place = agent.place();
    FilePath path =
        place.beneath().isEmpty()
            ? outside
            : host.home().resolve(place.usual()).resolve(place.beneath());
    return Mount.own(
        Mount.Kind.PRIVATE, path, inside, "each project has its own " + agent.name() + " folder");
  }

  /** While there is a layer over the folder, the login is kept in step with that too. */
  public synchronized void use(Optional<AgentLayer> over) {
    layer = over;
  }

  /**
   * Brings the login and the settings in, and takes out what a killed run left behind.
   *
   * @param conceal puts placeholders in place of the run's secrets, which these files may repeat
   */
  public synchronized void prepare(UnaryOperator<String> conceal) throws IOException {
    this.conceal = conceal;
    for (String name : agent.settings()) {
      copyIn(outside.child(name), name, content -> content);
    }
    if (agent.isClaude()) {
      FilePath state = host.folderFrom(agent.place().variable(), "").child(ClaudeState.FILE_NAME);
      copyIn(
          state,
          ClaudeState.FILE_NAME,
          content -> ClaudeState.merge(content, readInside(ClaudeState.FILE_NAME), project.root()));
    }
    finish();
  }

  /** Takes out a refreshed login and the conversations. */
  public synchronized void finish() throws IOException {
    syncLogin();
    if (agent.conversations().isPresent()) {
      Conversations.copyOut(agent, inside, outside, project.root(), host.folder());
    }
  }

  /** A refresh on either side makes the other side's tokens useless, so they are kept in step. */
  public synchronized void syncLogin() throws IOException {
    if (agent.login().isEmpty()) {
      return;
    }
    String name = agent.login().get();
    if (layer.isEmpty()) {
      syncWithHost(name);
      return;
    }
    byte[] runs = layer.get().passLoginDown(name);
    syncWithHost(name);
    layer.get().passLoginUp(name, runs);
  }

  private void syncWithHost(String name) throws IOException {
    FilePath file = Trail.real(outside.child(name));
    Optional<byte[]> content = ExactFiles.read(file, MAX_FILE);
    if (content.isEmpty()) {
      place(name, content, same -> same);
      remember(TOKENS, "");
      return;
    }
    Optional<Login> found = Login.parse(agent, content.get());
    if (found.isEmpty()) {
      return; // the host's agent is in the middle of writing it
    }
    Login hosts = found.get();
    // If both sides have refreshed, the host's tokens win.
    boolean unchanged = hosts.digestOfTokens().equals(StateFile.read(record).get(TOKENS));
    Login login = unchanged ? hosts.withTokensFrom(readInside(name)) : hosts;
    if (!login.equals(hosts)) {
      ExactFiles.replace(file, out -> out.write(login.bytes()));
    }
    place(name, Optional.of(login.forSandbox().bytes()), same -> same);
    remember(TOKENS, login.digestOfTokens());
  }

  private void copyIn(FilePath from, String name, UnaryOperator<byte[]> filter) throws IOException {
    place(name, ExactFiles.read(Trail.real(from), MAX_FILE), filter);
  }

  /** Writes a file if it has changed on the host, so that changes made inside last until then. */
  private void place(String name, Optional<byte[]> hosts, UnaryOperator<byte[]> filter)
      throws IOException {
    Optional<byte[]> content =
        hosts.map(bytes -> OsText.encode(conceal.apply(OsText.decode(bytes))));
    String digest = content.map(Sha256::hex).orElse("");
    if (digest.equals(StateFile.read(record).getOrDefault(name, ""))) {
      return;
    }
    FilePath to = inside.child(name);
    if (Stat.is(to, Stat.Kind.FOLDER)) {
      ExactFiles.renameAside(to, ".displaced");
    }
    if (content.isPresent()) {
      ExactFiles.replace(to, out -> out.write(filter.apply(content.get())));
    } else {
      ExactFiles.remove(to);
    }
    remember(name, digest);
  }

  private void remember(String name, String digest) {
    Map<String, Object> digests = new LinkedHashMap<>(StateFile.read(record));
    if (!digest.equals(digests.put(name, digest))) {
      StateFile.write(record, digests);
    }
  }

  /** A JSON file that the sandbox may have replaced with anything. If so, it counts as empty. */
  private Map<String, Object> readInside(String name) {
    try {
      return Json.readObject(ExactFiles.read(inside.child(name), MAX_FILE).orElse(new byte[0]));
    } catch (IOException e) {
      return Map.of();
    }
  }
}
