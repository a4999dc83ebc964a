package dev.berm.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.SettingSource;
import dev.berm.os.Sha256;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.state.SavedFiles;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Every setting of a run, from the weakest layer to the strongest.
 *
 * @param files the policy files, as named, whether or not they exist
 * @param widening the settings of the project's berm.toml that need the user's trust
 * @param digest the hash of the very bytes of berm.toml that were parsed, if there is one
 */
public record MergedSettings(
    List<Setting> all, List<FilePath> files, List<Setting> widening, Optional<String> digest) {
  public static final String PROJECT_FILE = "berm.toml";

  public static MergedSettings read(
      HostEnvironment host, Project project, List<String> policyFiles, List<Setting> flags) {
    FilePath config = host.configFolder().child("config.toml");
    FilePath own = fileOf(project);
    List<FilePath> files = new ArrayList<>(List.of(config, own));
    ParseCache cache = ParseCache.of(host);
    List<Setting> settings = new ArrayList<>(new SavedApprovals(host, project).read(cache));
    String configName = host.abbreviate(config);
    content(project, config, configName)
        .ifPresent(text ->
            settings.addAll(PolicyFile.parse(text, configName, SettingSource.CONFIG, cache)));

    Optional<byte[]> ownText = content(project, own, PROJECT_FILE);
    List<Setting> ownSettings =
        ownText
            .map(text -> PolicyFile.parse(text, PROJECT_FILE, SettingSource.PROJECT, cache))
            .orElse(List.of());
    List<Setting> users = List.copyOf(settings);
    settings.addAll(ownSettings);

    for (String name : policyFiles) {
      FilePath file = host.folder().resolve(name);
      byte[] text = content(project, file, name).orElse(null);
      if (text == null) {
        throw new BermException(
            "--policy " + name + ": no such file; check the path, or leave the flag out");
      }
      files.add(file);
      settings.addAll(PolicyFile.parse(text, name, SettingSource.POLICY_FILE, cache));
    }
    settings.addAll(flags);
    Profiles profiles = new Profiles(host);
    List<Setting> below = profiles.expand(settings, cache);
    settings.addAll(0, below);
    below.addAll(users);
    List<Setting> widening = new ArrayList<>(Trust.widening(below, ownSettings));
    for (Setting setting : settings) {
      if (setting.key() == PolicyKey.PROFILES) {
        files.addAll(profiles.usersFile(setting.value()).stream().toList());
      }
    }
    widening.addAll(Trust.furtherRequests(settings));
    return new MergedSettings(
        List.copyOf(settings), List.copyOf(files), List.copyOf(widening), ownText.map(Sha256::hex));
  }

  /** The berm.toml that counts for a project. */
  public static FilePath fileOf(Project project) {
    return project.policyFolder().child(PROJECT_FILE);
  }

  /** These settings and their profiles, with no file of the user's or of a project. */
  public static MergedSettings of(List<Setting> given) {
    List<Setting> settings = new ArrayList<>(new Profiles().expand(given, ParseCache.NONE));
    settings.addAll(given);
    return new MergedSettings(List.copyOf(settings), List.of(), List.of(), Optional.empty());
  }

  /** The settings of a policy that a program holds as text. */
  public static List<Setting> parse(String toml, String name) {
    return parse(toml.getBytes(UTF_8), name);
  }

  public static List<Setting> parse(byte[] toml, String name) {
    return PolicyFile.parse(toml, name, SettingSource.POLICY_FILE, ParseCache.NONE);
  }

  public static Optional<byte[]> content(FilePath file, String name) {
    return content(null, file, name);
  }

  /**
   * With a project, a file that a run has deleted still counts, or one run could weaken the next.
   */
  private static Optional<byte[]> content(@Nullable Project project, FilePath file, String name) {
    try {
      Optional<byte[]> content =
          project == null
              ? NoFollowFiles.read(ResolvedPath.real(file), PolicyFile.MAX_SIZE)
              : SavedFiles.read(project, file, PolicyFile.MAX_SIZE);
      if (content.isEmpty() && Stat.is(file, Stat.Kind.LINK)) {
        throw new IOException("it is a link to a missing file");
      }
      return content;
    } catch (IOException e) {
      throw new BermException("read " + name, e, "make it a readable policy file, or remove it");
    }
  }

  /** Stops unless the project's berm.toml widens nothing, or was approved as it now is. */
  public void requireTrust(Project project) {
    if (!widening.isEmpty() && !Trust.covers(project, digest.orElseThrow())) {
      RuleSource first = widening.getFirst().rule();
      String others =
          widening.size() > 1 ? ", as do " + (widening.size() - 1) + " more settings" : "";
      throw new BermException(
          "%s: %s widens the sandbox%s, and this content is not trusted; read the file, then run: berm trust"
              .formatted(first.source(), first.text(), others));
    }
  }

  /** A copy with other settings. */
  public MergedSettings with(List<Setting> others) {
    return new MergedSettings(List.copyOf(others), files, widening, digest);
  }

  public List<Setting> all(PolicyKey key) {
    List<Setting> found = new ArrayList<>();
    for (Setting setting : all) {
      if (setting.key() == key) {
        found.add(setting);
      }
    }
    return found;
  }

  /** The setting that turns a switch on, if the last one does. */
  public Optional<Setting> switchedOn(PolicyKey key) {
    Optional<Setting> last = last(key);
    return last.isPresent() && last.get().value().equals("true") ? last : Optional.empty();
  }

  /** The setting that counts, for a key that takes one value. */
  public Optional<Setting> last(PolicyKey key) {
    List<Setting> all = all(key);
    return all.isEmpty() ? Optional.empty() : Optional.of(all.getLast());
  }

  /** The first setting that turns review on. No later one can turn it off. */
  public Optional<Setting> review() {
    for (Setting setting : all(PolicyKey.REVIEW)) {
      if (setting.value().equals("true")) {
        return Optional.of(setting);
      }
    }
    return Optional.empty();
  }

  /** The last value that env.set gives to each variable. */
  public Map<String, String> variables() {
    Map<String, String> variables = new HashMap<>();
    for (Setting set : all(PolicyKey.SET)) {
      int equals = set.value().indexOf('=');
      variables.put(set.value().substring(0, equals), set.value().substring(equals + 1));
    }
    return variables;
  }
}
