package dev.berm.policy.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.HostPattern;
import dev.berm.os.SyncBatch;
import dev.berm.policy.Secret;
import dev.berm.policy.secret.FileSource;
import dev.berm.policy.secret.LoginTokens;
import dev.berm.policy.secret.OAuthLogin;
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
 * One login of an agent's. It is the one in the user's own file if there is one, and otherwise one
 * that was made inside, which Berm keeps for the project where no sandbox can see it.
 */
final class LoginStore implements OAuthLogin.Store {
  private static final int MAX_FILE = 32 << 20;
  private static final int REREADS = 5;

  private final LoginFormat format;
  private final Optional<FilePath> users;
  private final FilePath projects;
  private final Map<LoginTokens.Part, Secret> secrets;
  private String stamp = "";
  private Optional<LoginTokens> latest = Optional.empty();
  private boolean ofProject = true;

  LoginStore(LoginFormat format, AgentFolder folder, KeyDestinations destinations) {
    this.format = format;
    this.users = folder.agent().login().map(folder.outside()::child);
    this.projects = folder.ownLogin(format);
    List<HostPattern> hosts = new ArrayList<>(destinations.hostsOf(format.likeKey()));
    format.hosts().forEach(host -> hosts.add(HostPattern.parse(host)));
    List<HostPattern> all = new ArrayList<>(hosts);
    format.otherHosts().forEach(host -> all.add(HostPattern.parse(host)));
    all.add(HostPattern.parse(format.endpoint().substring(0, format.endpoint().indexOf('/'))));
    this.secrets = new EnumMap<>(LoginTokens.Part.class);
    for (LoginTokens.Part part : format.keys().keySet()) {
      List<String> headers =
          switch (part) {
            case ACCESS -> List.of("Authorization");
            case KEY -> List.of("X-Api-Key", "Authorization");
            case REFRESH, ID -> List.of();
          };
      secrets.put(
          part,
          Secret.stored(
              format.nameOf(part),
              "its login",
              headers.isEmpty() ? all : hosts,
              headers,
              Optional.empty(),
              destinations.ruleOf(format.agent())));
    }
  }

  @Override
  public Map<LoginTokens.Part, Secret> secrets() {
    return secrets;
  }

  @Override
  public String endpoint() {
    return format.endpoint();
  }

  @Override
  public synchronized Optional<LoginTokens> read() {
    String now = users.map(FileSource::stampOf).orElse("") + " and " + FileSource.stampOf(projects);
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
    return Optional.of(LoginTokens.of(StateFile.read(projects)))
        .filter(tokens -> !tokens.isEmpty());
  }

  private Map<String, Object> usersFile() throws IOException {
    Optional<byte[]> content =
        users.isEmpty()
            ? Optional.empty()
            : NoFollowFiles.read(ResolvedPath.real(users.get()), MAX_FILE);
    try {
      return content.isEmpty() ? Map.of() : Json.readCommented(content.get());
    } catch (IOException _) {
      throw new IOException(
          users.orElseThrow() + " is not valid JSON"); // the parser would quote it
    }
  }

  @Override
  public synchronized boolean isProjects() {
    var _ = read();
    return ofProject;
  }

  @Override
  public Closeable lock() throws IOException {
    if (isProjects()) {
      NoFollowFiles.makeFolders(projects.parent());
      return LoginLocks.onFolder(projects.parent());
    }
    return LoginLocks.forRefresh(format.agent(), users.orElseThrow().parent());
  }

  @Override
  public void save(Optional<LoginTokens> earlier, LoginTokens tokens) throws IOException {
    if (earlier.isEmpty() || isProjects()) {
      Map<String, Object> kept = StateFile.read(projects);
      if (earlier.isEmpty()
          || LoginTokens.of(kept)
              .get(LoginTokens.Part.ACCESS)
              .equals(earlier.get().get(LoginTokens.Part.ACCESS))) {
        StateFile.write(projects, tokens.fields(), new SyncBatch());
      }
      return;
    }
    FilePath file = ResolvedPath.real(users.orElseThrow());
    try (Closeable _ = LoginLocks.forWriting(format.agent(), users.get().parent())) {
      Map<String, Object> fields = settledUsersFile();
      if (format
          .read(fields)
          .flatMap(now -> now.get(LoginTokens.Part.REFRESH))
          .equals(earlier.get().get(LoginTokens.Part.REFRESH))) {
        byte[] content = Json.write(format.refreshed(fields, tokens)).getBytes(UTF_8);
        NoFollowFiles.replace(file, out -> out.write(content));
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
    return "log in outside Berm" + (Stat.exists(projects) ? ", or delete " + projects : "");
  }
}
