package dev.berm.policy.agent;

import dev.berm.config.ParseCache;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.Sha256;
import dev.berm.os.SyncBatch;
import dev.berm.policy.files.FilePolicy;
import dev.berm.policy.secret.LoginTokens;
import dev.berm.policy.secret.Placeholder;
import dev.berm.policy.secret.Secret;
import dev.berm.policy.secret.StoredKeys;
import dev.berm.policy.setup.SetupLayout;
import dev.berm.state.FolderLock;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.state.StateFile;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;

/**
 * The project's own copy of an agent's folder. The host's folder holds hooks and commands, so the
 * sandbox never writes it. The copy is mounted only in runs with the agent's profile, and has
 * placeholders for every key and token.
 */
public final class AgentFolder {
  /** A key that only version 0.1.0 wrote to the record. That version kept real tokens inside. */
  private static final String REAL_TOKENS = "tokens";

  private final AgentLayout agent;
  private final HostEnvironment host;
  private final Project project;
  private final FilePolicy policy;
  private final FilePath outside;
  private final FilePath inside;
  private final FilePath record;
  private final Optional<ClaudeKeychain> keychain;
  private final Optional<AgentSettingsFile> loginFile;
  private final List<AgentSettingsFile> settings = new ArrayList<>();
  private UnaryOperator<String> redact = text -> text;
  private Optional<AgentLayer> layer = Optional.empty();

  public AgentFolder(AgentLayout agent, HostEnvironment host, Project project, FilePolicy policy) {
    this.agent = agent;
    this.host = host;
    this.project = project;
    this.policy = policy;
    this.outside = ResolvedPath.real(agent.setup().folder(host));
    this.inside = agent.folderIn(project);
    this.record = inside.parent().child(agent.name() + ".json");
    this.keychain = ClaudeKeychain.of(agent, host);
    this.loginFile =
        agent.login().map(name -> file(outside.child(name), this::withoutTokens, true));
    findSettings();
  }

  public AgentLayout agent() {
    return agent;
  }

  /**
   * The variable that points the agent at its folder. One that also moves other folders, such as
   * XDG_DATA_HOME, is not set, and the folder is then mounted at its default path.
   */
  public Map<String, String> variables() {
    SetupLayout setup = agent.setup();
    // Codex resolves the links in CODEX_HOME, and knows its trusted hooks by their file's path.
    boolean linked =
        agent.name().equals("codex")
            && host.variable(setup.variable()).isEmpty()
            && !outside.equals(setup.folder(host));
    return setup.hasOwnVariable() && !linked
        ? Map.of(setup.variable(), outside.toString())
        : Map.of();
  }

  public Mount mount() {
    FilePath path = agent.setup().folderInside(host);
    return Mount.own(
        Mount.Kind.PRIVATE, path, inside, "each project has its own " + agent.name() + " folder");
  }

  /** While an overlay covers the folder, the login is synced with its upper layer too. */
  public synchronized void use(Optional<AgentLayer> over) {
    layer = over;
  }

  FilePath outside() {
    return outside;
  }

  /** A login in it comes before that of the file. */
  Optional<ClaudeKeychain> keychain() {
    return keychain;
  }

  /** Where a login that was made inside is kept. No sandbox sees it. */
  FilePath ownLogin(LoginFormat format) {
    return inside.parent().child(format.name() + "-login.json");
  }

  /** The user's files of which the folder gets a copy. */
  List<AgentSettingsFile> files() {
    List<AgentSettingsFile> files = new ArrayList<>(loginFile.stream().toList());
    files.addAll(settings);
    return files;
  }

  private void findSettings() {
    ParseCache cache = ParseCache.of(host);
    SetupLayout setup = agent.setup();
    for (SetupLayout.Part part : List.of(SetupLayout.Part.SETTINGS, SetupLayout.Part.COPY)) {
      for (String pattern : setup.patterns(part)) {
        for (FilePath path : SetupLayout.matches(outside, pattern)) {
          if (policy.setup().mayBeRedirected(ResolvedPath.of(path))) {
            continue;
          }
          String name = path.relativeTo(outside);
          String shown = host.abbreviate(path);
          settings.add(
              part == SetupLayout.Part.SETTINGS
                  ? new AgentSettingsFile(path, name, shown, cache)
                  : new AgentSettingsFile(
                      path,
                      name,
                      shown,
                      text -> StoredKeys.none(Placeholder.withoutKnownKeys(text))));
        }
      }
    }
    if (agent.isClaude()) {
      FilePath state = setup.beside(host, ClaudeState.FILE_NAME);
      settings.add(file(state, text -> ClaudeState.usersPart(text, project.root()), false));
    }
  }

  private AgentSettingsFile file(FilePath path, UnaryOperator<String> view, boolean logins) {
    String shown = host.abbreviate(path);
    return new AgentSettingsFile(
        path, path.name(), shown, text -> new StoredKeys(shown, view.apply(text), logins));
  }

  /** Empty for a file that the user's agent is in the middle of writing. */
  private String withoutTokens(String text) {
    Map<String, Object> fields = new LinkedHashMap<>(Json.readCommentedOrEmpty(text));
    if (fields.isEmpty() && !text.replaceAll("\\s", "").equals("{}")) {
      return "";
    }
    for (LoginFormat format : LoginFormat.of(agent)) {
      if (agent.isClaude()) { // it keeps the user's logins to other services in the same file
        fields.keySet().retainAll(Set.of(format.object()));
      }
      fields = format.withPlaceholders(fields);
    }
    return Json.write(fields);
  }

  /** Moves the tokens that version 0.1.0 has left in the folder out of the sandbox's reach. */
  public synchronized void migrate() throws IOException {
    Map<String, Object> digests = new LinkedHashMap<>(StateFile.read(record));
    if (digests.remove(REAL_TOKENS) == null || agent.login().isEmpty()) {
      return;
    }
    String name = agent.login().get();
    Map<String, Object> fields = readInside(name);
    Map<String, Object> users = Json.readCommentedOrEmpty(OsText.ofFile(outside.child(name)));
    for (LoginFormat format : LoginFormat.of(agent)) {
      Optional<LoginTokens> tokens = format.read(fields);
      // A copy of the user's login is not kept, or logging out would bring it back.
      if (tokens.isPresent()
          && format.read(users).isEmpty()
          && digests.getOrDefault(name, "").equals("")) {
        StateFile.write(ownLogin(format), tokens.get().fields(), new SyncBatch());
      }
      fields = format.withPlaceholders(fields);
    }
    if (!fields.isEmpty()) {
      write(name, Json.write(fields));
    }
    for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(inside.child("backups"))) {
      String backup = "backups/" + entry.name();
      if (agent.isClaude() && entry.kind() == Stat.Kind.FILE && !readInside(backup).isEmpty()) {
        String text = Json.write(readInside(backup));
        write(backup, new StoredKeys(backup, text, false).withPlaceholders());
      }
    }
    StateFile.write(record, digests);
  }

  /**
   * Copies the login and the settings in.
   *
   * @param redact puts placeholders in place of the run's secrets, which these files may repeat
   */
  public synchronized void prepare(UnaryOperator<String> redact) throws IOException {
    this.redact = redact;
    Map<String, Object> digests = StateFile.read(record);
    Set<String> removed = new TreeSet<>(digests.keySet());
    removed.remove("version");
    agent.login().ifPresent(removed::remove);
    for (AgentSettingsFile file : settings) {
      removed.remove(file.name());
      copyIn(file.name(), file.copy(), digests);
    }
    for (String name : removed) {
      copyIn(name, Optional.empty(), digests);
    }
    syncLogin(true);
  }

  /** Carries what is new in this project's conversations and memory, in both directions. */
  public synchronized void syncHistory(UnaryOperator<String> redact) throws IOException {
    if (ProjectFolders.areKnownFor(agent)) {
      HistoryExchange exchange =
          new HistoryExchange(agent, host, project.root(), inside.parent(), policy, redact);
      ProjectFolders folders = new ProjectFolders(agent, inside, outside, project.root(), host);
      try (Fd _ = FolderLock.await(inside.parent())) {
        new Conversations(exchange).sync(folders.conversations());
        new ProjectMemory(exchange).sync(folders.memory(policy.rules()));
      }
    }
  }

  /** Copies in the user's login or logout. Nothing in that file is ever copied out. */
  public synchronized void syncLogin() throws IOException {
    syncLogin(false);
  }

  private void syncLogin(boolean repair) throws IOException {
    if (loginFile.isEmpty()) {
      return;
    }
    AgentSettingsFile file = loginFile.get();
    byte[] runs = layer.isEmpty() ? new byte[0] : layer.get().copyLoginToShared(file.name());
    Optional<String> stored = keychain.flatMap(ClaudeKeychain::login);
    Optional<String> copy =
        stored.isPresent() ? stored.map(text -> file.keysIn(text).withPlaceholders()) : file.copy();
    if (!copy.equals(Optional.of(""))) {
      boolean damaged = repair && copy.isPresent() && lacksPlaceholders(file.name(), copy.get());
      copyIn(file.name(), copy, damaged ? Map.of() : StateFile.read(record));
    }
    if (layer.isPresent()) {
      layer.get().copyLoginToLayer(file.name(), runs);
    }
  }

  /** Whether a run has damaged its copy of the login, or logged out. */
  private boolean lacksPlaceholders(String name, String copy) {
    String present = Json.write(readInside(name));
    return Pattern.compile(Secret.PLACEHOLDER_START + "\\w+")
        .matcher(copy)
        .results()
        .anyMatch(match -> !present.contains(match.group()));
  }

  /** Writes a file if it has changed on the host, so that changes made inside last until then. */
  private void copyIn(String name, Optional<String> copy, Map<String, Object> copied)
      throws IOException {
    Optional<String> content = copy.map(redact);
    String digest = content.map(text -> Sha256.hex(OsText.encode(text))).orElse("");
    if (digest.equals(copied.getOrDefault(name, ""))) {
      return;
    }
    FilePath to = inside.resolve(name);
    clearWay(inside, to);
    if (content.isEmpty()) {
      NoFollowDirs.remove(to);
    } else if (name.equals(ClaudeState.FILE_NAME)) {
      write(name, ClaudeState.merge(content.get(), readInside(name), project.root()));
    } else {
      write(name, content.get());
    }

    Map<String, Object> digests = new LinkedHashMap<>(StateFile.read(record));
    if (!digest.equals(digests.put(name, digest))) {
      StateFile.write(record, digests);
    }
  }

  /** Moves aside what a sandbox has put in the place of a regular file, or of its folders. */
  static void clearWay(FilePath top, FilePath file) throws IOException {
    FilePath at = top;
    for (String name : OsText.split(file.relativeTo(top), '/')) {
      NoFollowDirs.restoreOwnerRights(at);
      at = at.child(name);
      Optional<Stat> stat = Stat.of(at);
      if (stat.isEmpty()) {
        return;
      }
      if (at.equals(file) ? !stat.get().isFile() : !stat.get().isFolder()) {
        NoFollowDirs.renameAside(at, ".displaced");
        return;
      }
    }
  }

  private void write(String name, String content) throws IOException {
    NoFollowFiles.replace(inside.resolve(name), OsText.encode(content));
  }

  private Map<String, Object> readInside(String name) {
    return Json.readOrEmpty(AgentLayout.read(inside.resolve(name)));
  }
}
