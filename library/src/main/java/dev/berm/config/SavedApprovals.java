package dev.berm.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.SettingSource;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/** The hosts to which the user has said "always" in one project: a policy file in Berm's state. */
public final class SavedApprovals {
  private static final int LOCK_ATTEMPTS = 100;
  private static final String HEAD =
      """
      # The hosts that you allowed with the answer "always". To revoke one, delete its line.
      version = 1

      [network]
      allow = [
      """;

  private final FilePath file;
  private final String name;

  public SavedApprovals(HostEnvironment host, Project project) {
    // A linked work tree has its own only from before work trees shared the checkout's.
    String place = "answers/allow.toml";
    boolean own = project.link().isEmpty() || Stat.exists(project.state().resolve(place));
    this.file = (own ? project : project.shared()).state().resolve(place);
    this.name = host.abbreviate(file);
  }

  /** The file, as the user would write it. */
  public String name() {
    return name;
  }

  List<Setting> read(ParseCache cache) {
    Optional<byte[]> content = MergedSettings.content(file, name);
    if (content.isEmpty()) {
      return List.of();
    }
    List<Setting> settings = PolicyFile.parse(content.get(), name, SettingSource.ANSWER, cache);
    for (Setting setting : settings) {
      if (setting.key() != PolicyKey.ALLOW) {
        throw setting.fault("this file holds only network.allow; move that to config.toml");
      }
    }
    return settings;
  }

  /** The hosts, as the file spells them. */
  public List<String> hosts() {
    return read(ParseCache.NONE).stream().map(Setting::value).toList();
  }

  public void add(Endpoint to) {
    edit(hosts -> hosts.add(to.toString()), "check that file, or answer for this run only");
  }

  /** Live runs keep what they have read or been told. */
  public void remove(String host) {
    edit(hosts -> hosts.remove(host), "delete the host's line there yourself");
  }

  private void edit(Consumer<Set<String>> change, String remedy) {
    try {
      NoFollowFiles.makeFolders(file.parent());
      try (Fd folder = NoFollowFiles.open(file.parent())) {
        lock(folder);
        Set<String> hosts = new LinkedHashSet<>(hosts());
        change.accept(hosts);
        StringBuilder text = new StringBuilder(HEAD);
        hosts.forEach(host -> text.append("  ").append(TerminalEscaper.toml(host)).append(",\n"));
        byte[] content = text.append("]\n").toString().getBytes(UTF_8);
        if (content.length > PolicyFile.MAX_SIZE) {
          throw new IOException("it is full");
        }
        NoFollowFiles.replace(file, out -> out.write(content));
      }
    } catch (IOException e) {
      throw new BermException("write " + name, e, remedy);
    }
  }

  /** Gives up after two seconds, since the run that has the lock may be suspended. */
  private static void lock(Fd folder) throws IOException {
    for (int attempt = 0; !folder.tryLock(); attempt++) {
      if (attempt == LOCK_ATTEMPTS) {
        throw new IOException("another run is writing it");
      }
      LockSupport.parkNanos(20_000_000);
    }
  }
}
