package dev.berm.network.git;

import dev.berm.core.os.DataFile;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.git.format.ConfigEntry;
import dev.berm.git.format.ObjectFormat;
import dev.berm.git.format.RemoteUrl;
import dev.berm.git.provenance.HostGit;
import dev.berm.git.provenance.OwnRemotes;
import dev.berm.state.Project;
import dev.berm.state.RunFolder;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;

/**
 * A bare repository in Berm's state, where the user's git runs outside. It has the user's settings
 * for logins as they were at launch, and none of the project's remotes, refs or hooks.
 */
final class TemporaryRepository implements AutoCloseable {
  private static final FilePath NULL = FilePath.of("/dev/null");

  final ObjectFormat format;
  private final HostGit git;
  private final RunFolder folder;
  private final Map<String, String> variables = new HashMap<>();

  TemporaryRepository(HostGit git, Project project, OwnRemotes remotes, RemoteUrl url)
      throws IOException {
    this.git = git;
    this.format = remotes.repository().objectFormat();
    this.folder = new RunFolder(project.state().child("git"));
    try {
      NoFollowFiles.makeFolders(path().child("refs"));
      NoFollowFiles.makeFolders(path().resolve("objects/info"));
      write("HEAD", List.of("ref: refs/heads/main"));
      write(
          "config",
          List.of(
              "[core]\nbare = true\nrepositoryformatversion = 1",
              "[extensions]\nobjectformat = " + format.name().toLowerCase(Locale.ROOT)));
    } catch (IOException e) {
      folder.close();
      throw e;
    }
    // In variables, so that no credential among them is written to disk or shown by ps(1).
    List<ConfigEntry> settings = settings(remotes.settings());
    addLogin(url.login(), settings);
    for (int i = 0; i < settings.size(); i++) {
      variables.put("GIT_CONFIG_KEY_" + i, settings.get(i).key());
      variables.put("GIT_CONFIG_VALUE_" + i, settings.get(i).value());
    }
    variables.put("GIT_CONFIG_COUNT", Integer.toString(settings.size()));
    variables.put("GIT_CONFIG_PARAMETERS", "");
    variables.put("GIT_CONFIG_NOSYSTEM", "1");
    variables.put("GIT_CONFIG_GLOBAL", NULL.toString());
    variables.put("GIT_ALLOW_PROTOCOL", "http:https:ssh");
    variables.put("GIT_ALLOC_LIMIT", "1g"); // a few bytes of delta can describe any size
    variables.put("LC_ALL", "C");
  }

  private static List<ConfigEntry> settings(List<ConfigEntry> users) {
    List<ConfigEntry> settings = new ArrayList<>();
    for (DataFile.Row row : DataFile.rows(TemporaryRepository.class, "settings.txt")) {
      if (row.word(0).equals("copy")) {
        users.stream()
            .filter(it -> row.from(1).contains(it.section()) || row.from(1).contains(it.key()))
            .forEach(settings::add);
      } else {
        ConfigEntry own = new ConfigEntry(row.word(1), row.word(2));
        // An http.URL.KEY would outrank http.KEY, wherever it stands.
        settings.removeIf(it -> it.section().equals(own.section()) && it.name().equals(own.name()));
        settings.add(own);
      }
    }
    return settings;
  }

  /** Passes the login in a remote's address by a credential helper. A token may be the user. */
  private void addLogin(List<String> login, List<ConfigEntry> settings) {
    if (login.isEmpty()) {
      return;
    }
    settings.add(new ConfigEntry("credential.username", login.getFirst()));
    if (login.size() == 2) {
      settings.add(new ConfigEntry("credential.helper", "")); // discards the user's helpers
    }
    variables.put("BERM_PASSWORD", login.size() == 2 ? login.getLast() : "");
    settings.add(
        new ConfigEntry("credential.helper", "!printf 'password=%s\\n' \"$BERM_PASSWORD\"; :"));
  }

  FilePath path() {
    return folder.path();
  }

  /** Replaces one of its files. */
  FilePath write(String name, List<String> lines) throws IOException {
    FilePath file = path().resolve(name);
    String text = lines.isEmpty() ? "" : String.join("\n", lines) + "\n";
    NoFollowFiles.replace(file, OsText.encode(text));
    return file;
  }

  GitProcess start(List<String> arguments, Map<String, String> more, Fd input) throws IOException {
    Map<String, String> all = new HashMap<>(variables);
    all.putAll(more);
    FilePath errors = path().child("errors-" + UUID.randomUUID());
    try (Fd errorFile = NoFollowFiles.create(errors)) {
      return new GitProcess(
          git.start(path(), arguments, all, input, Optional.of(errorFile)), errors);
    }
  }

  /** Starts a command with no input. */
  GitProcess start(List<String> arguments) throws IOException {
    try (Fd input = NoFollowFiles.open(NULL)) {
      return start(arguments, Map.of(), input);
    }
  }

  /** The output of a command that must succeed, and for which a client waits. */
  String run(GitClient client, String... arguments) throws IOException {
    try (GitProcess process = start(List.of(arguments))) {
      return process.finish(client);
    }
  }

  @Override
  public void close() {
    folder.close();
  }
}
