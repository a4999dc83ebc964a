package dev.berm.git.provenance;

import dev.berm.core.os.OsText;
import dev.berm.git.format.ConfigEntry;
import dev.berm.git.format.RemoteUrl;
import dev.berm.git.format.Repository;
import dev.berm.state.Project;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A repository's remotes and settings, as the user's git read them at one moment. Later changes,
 * whoever makes them, have no effect.
 *
 * @param own the HTTP and ssh remotes that the user set
 * @param changed the names of the remotes that a sandbox added or changed
 * @param settings all of git's, with their credentials
 */
public record OwnRemotes(
    Repository repository, List<OwnRemote> own, List<String> changed, List<ConfigEntry> settings) {
  private static final Duration LIMIT = Duration.ofSeconds(10);

  /** Git decides each includeIf here. Listing its settings runs no program that they name. */
  public static OwnRemotes read(HostGit git, Project project, Repository repository)
      throws IOException {
    List<ConfigEntry> settings = new ArrayList<>();
    String listed =
        git.remote(repository.gitFolder(), List.of("config", "--list", "-z"), Map.of(), LIMIT);
    for (String entry : OsText.split(listed, '\0')) {
      String[] pair = entry.split("\n", 2);
      if (pair[0].contains(".")) {
        settings.add(new ConfigEntry(pair[0], pair.length == 2 ? pair[1] : "true"));
      }
    }
    OwnRemotes found = new OwnRemotes(repository, new ArrayList<>(), new ArrayList<>(), settings);
    ProvenanceStore store = new ProvenanceStore(project);
    for (String name :
        settings.stream()
            .filter(entry -> entry.shape().equals("remote.*.url"))
            .map(ConfigEntry::subsection)
            .distinct()
            .toList()) {
      found.add(name, store);
    }
    return found;
  }

  private void add(String name, ProvenanceStore store) throws IOException {
    List<String> urls = values("remote." + name + ".url");
    List<String> pushUrls = values("remote." + name + ".pushurl");
    for (String mark : RemoteMarks.against(name, urls, pushUrls)) {
      if (store.hasAddress(repository.gitFolder(), mark)) {
        changed.add(name);
        return;
      }
    }
    Optional<RemoteUrl> fetch = RemoteUrl.parse(insteadOf(urls.getFirst()));
    if (fetch.isPresent() && values("remote." + name + ".vcs").isEmpty()) {
      List<RemoteUrl> push =
          pushAddresses(urls, pushUrls).stream()
              .flatMap(address -> RemoteUrl.parse(address).stream())
              .toList();
      own.add(new OwnRemote(name, fetch.get(), push));
    }
  }

  /** As alias_all_urls in git's remote.c. */
  private List<String> pushAddresses(List<String> urls, List<String> pushUrls) {
    List<String> rewritten =
        pushUrls.isEmpty()
            ? urls.stream().flatMap(url -> rewrite(url, "pushinsteadof").stream()).toList()
            : pushUrls.stream().map(this::insteadOf).toList();
    return rewritten.isEmpty() ? urls.stream().map(this::insteadOf).toList() : rewritten;
  }

  /**
   * The address of a remote that git inside means. That git has no passwords, and lacks some of the
   * user's rewrites.
   */
  public Optional<RemoteUrl> find(String name, String address, boolean pushes) {
    List<String> meant = new ArrayList<>(List.of(address, insteadOf(address)));
    rewrite(address, "pushinsteadof").ifPresent(meant::add);
    meant.replaceAll(RemoteUrl::withoutLogins);
    return own.stream()
        .filter(remote -> remote.name().equals(name))
        .flatMap(remote -> pushes ? remote.push().stream() : Stream.of(remote.fetch()))
        .filter(url -> meant.contains(url.toString()))
        .findFirst();
  }

  private String insteadOf(String address) {
    return rewrite(address, "insteadof").orElse(address);
  }

  private Optional<String> rewrite(String address, String key) {
    return settings.stream()
        .filter(entry -> entry.shape().equals("url.*." + key) && address.startsWith(entry.value()))
        .max(Comparator.comparingInt(entry -> entry.value().length()))
        .map(entry -> entry.subsection() + address.substring(entry.value().length()));
  }

  /** Every value of a key, in order. */
  public List<String> values(String key) {
    List<String> values = new ArrayList<>();
    for (ConfigEntry entry : settings) {
      if (entry.key().equals(key)) {
        values.add(entry.value());
      }
    }
    return values;
  }

  /** Without the settings, which hold credentials. */
  @Override
  public String toString() {
    return own.stream().map(OwnRemote::name).toList().toString();
  }
}
