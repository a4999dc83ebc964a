package dev.berm.policy.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.HostPattern;
import dev.berm.core.rules.RuleSource;
import dev.berm.os.SyncBatch;
import dev.berm.policy.secret.FileSource;
import dev.berm.policy.secret.LoginTokens;
import dev.berm.policy.secret.LoginTokens.Part;
import dev.berm.policy.secret.OAuthLogin;
import dev.berm.policy.secret.Secret;
import dev.berm.state.Json;
import dev.berm.state.StateFile;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;

/**
 * One login of an agent: the user's own if their file has one, and otherwise one that was made
 * inside, which Berm stores for the project where no sandbox can read it.
 */
final class LoginStore implements OAuthLogin.Store {
  private static final int REREADS = 5;

  private final LoginFormat format;
  private final Optional<FilePath> userLogin;
  private final Optional<ClaudeKeychain> keychain;
  private final FilePath projectLogin;
  private final Map<Part, Secret> secrets;
  private String stamp = "";
  private Optional<LoginTokens> latest = Optional.empty();
  private boolean ofProject = true;

  LoginStore(LoginFormat format, AgentFolder folder, KeyDestinations destinations) {
    this.format = format;
    this.userLogin = folder.agent().login().map(folder.outside()::child);
    this.keychain = folder.keychain();
    this.projectLogin = folder.ownLogin(format);
    List<HostPattern> hosts = new ArrayList<>(destinations.hostsOf(format.hostsFrom()));
    format.hosts().forEach(host -> hosts.add(HostPattern.parse(host)));
    List<HostPattern> all = new ArrayList<>(hosts);
    format.otherHosts().forEach(host -> all.add(HostPattern.parse(host)));
    all.add(HostPattern.parse(format.endpoint().substring(0, format.endpoint().indexOf('/'))));
    this.secrets = new EnumMap<>(Part.class);
    for (Part part : format.keys().keySet()) {
      List<String> headers =
          switch (part) {
            case ACCESS -> List.of("Authorization");
            case KEY -> List.of("X-Api-Key", "Authorization");
            case REFRESH, ID -> List.of();
          };
      List<HostPattern> to = headers.isEmpty() ? all : hosts;
      RuleSource rule = destinations.ruleOf(format.agent());
      secrets.put(
          part,
          Secret.stored(format.nameOf(part), "its login", to, headers, Optional.empty(), rule));
    }
  }

  @Override
  public Map<Part, Secret> secrets() {
    return secrets;
  }

  @Override
  public String endpoint() {
    return format.endpoint();
  }

  @Override
  public synchronized Optional<LoginTokens> read() {
    String now =
        userLogin.map(FileSource::stampOf).orElse("")
            + " and "
            + FileSource.stampOf(projectLogin)
            + inKeychain().orElse("");
    if (!now.equals(stamp)) {
      try {
        Optional<LoginTokens> found = format.read(usersFile());
        ofProject = found.isEmpty();
        latest = found.or(this::projectsTokens);
      } catch (IOException damaged) {
        latest = latest.or(this::projectsTokens);
      }
      stamp = now;
    }
    return latest;
  }

  private Optional<LoginTokens> projectsTokens() {
    return Optional.of(LoginTokens.of(StateFile.read(projectLogin)))
        .filter(tokens -> !tokens.isEmpty());
  }

  private Optional<String> inKeychain() {
    return keychain.flatMap(ClaudeKeychain::login);
  }

  private Map<String, Object> usersFile() throws IOException {
    Optional<byte[]> content = inKeychain().map(OsText::encode);
    if (content.isEmpty() && userLogin.isPresent()) {
      content = NoFollowFiles.read(ResolvedPath.real(userLogin.get()), AgentLayout.MAX_FILE);
    }
    try {
      return content.isEmpty() ? Map.of() : Json.readCommented(content.get());
    } catch (IOException _) {

      throw new IOException(userLogin.orElseThrow() + " is not valid JSON");
    }
  }

  @Override
  public synchronized boolean belongsToProject() {
    var _ = read();
    return ofProject;
  }

  @Override
  public Closeable lock() throws IOException {
    if (belongsToProject()) {
      NoFollowFiles.makeFolders(projectLogin.parent());
      return LoginLocks.onFolder(projectLogin.parent());
    }
    Closeable lock = LoginLocks.forRefresh(format.agent(), userLogin.orElseThrow().parent());
    try {
      // This fails while the Keychain is locked, before a refresh token is spent.
      if (inKeychain().isPresent()) {
        keychain.orElseThrow().reload();
      }
      return lock;
    } catch (IOException e) {
      lock.close();
      throw e;
    }
  }

  @Override
  public void save(Optional<LoginTokens> earlier, LoginTokens tokens) throws IOException {
    if (earlier.isEmpty() || belongsToProject()) {
      Map<String, Object> kept = StateFile.read(projectLogin);
      if (earlier.isEmpty()
          || LoginTokens.of(kept).get(Part.ACCESS).equals(earlier.get().get(Part.ACCESS))) {
        StateFile.write(projectLogin, tokens.fields(), new SyncBatch());
      }
      return;
    }
    FilePath file = ResolvedPath.real(userLogin.orElseThrow());
    try (Closeable _ = LoginLocks.forWriting(format.agent(), userLogin.get().parent())) {
      Map<String, Object> fields = settledUsersFile();
      Optional<String> current = format.read(fields).flatMap(now -> now.get(Part.REFRESH));
      if (!current.equals(earlier.get().get(Part.REFRESH))) {
        return;
      }
      String content = Json.write(format.refreshed(fields, tokens));
      if (inKeychain().isPresent()) {
        keychain.orElseThrow().saveLogin(content);
      } else {
        NoFollowFiles.replace(file, content.getBytes(UTF_8));
        SyncBatch batch = new SyncBatch();
        batch.add(file);
        batch.addName(file);
        batch.run();
      }
    }
  }

  /** An agent that has no lock may be in the middle of writing it. */
  private Map<String, Object> settledUsersFile() throws IOException {
    for (int left = REREADS; ; left--) {
      try {
        return usersFile();
      } catch (IOException e) {
        if (left == 0) {
          throw e;
        }
        LockSupport.parkNanos(50_000_000L);
      }
    }
  }

  @Override
  public String advice() {
    return "log in outside Berm" + (Stat.exists(projectLogin) ? ", or delete " + projectLogin : "");
  }
}
