package dev.berm.git.provenance;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.git.format.ConfigParser;
import dev.berm.git.format.GitConfig;
import dev.berm.git.format.GitObjects;
import dev.berm.state.RunFolder;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Asks the remotes that the user set in one repository for their default branches. */
final class Remotes implements AutoCloseable {
  private static final Duration ASK_LIMIT = Duration.ofSeconds(10);
  private static final Duration FETCH_LIMIT = Duration.ofSeconds(60);
  private static final List<String> FETCH =
      OsText.split(
          "fetch --quiet --no-write-fetch-head --no-tags --no-prune --no-recurse-submodules", ' ');

  private final ProvenanceStore store;
  private final LocalHistory local;

  private final Map<String, Answer> answers = new HashMap<>();
  private final Map<String, DefaultBranch> byTip = new HashMap<>();

  /** Addresses that timed out. Asking again would stall every write that is checked. */
  private final Set<String> timedOut = new HashSet<>();

  private @Nullable Fetched fetched;

  private record Answer(long stamp, Optional<DefaultBranch> branch) {}

  private record Fetched(RunFolder folder, Commits commits) {}

  Remotes(ProvenanceStore store, LocalHistory local) {
    this.store = store;
    this.local = local;
  }

  /** The addresses from which a config fetches. */
  static Set<String> addressesIn(Map<String, List<String>> config) {
    Set<String> addresses = new LinkedHashSet<>();
    config.forEach((key, values) -> {
      if (key.startsWith("remote.") && key.endsWith(".url")) {
        addresses.addAll(values);
      }
    });
    return addresses;
  }

  /** Whether some default branch passes a test. A relative address counts from the work tree. */
  boolean anyBranch(FilePath workTree, Predicate<DefaultBranch> test) throws IOException {
    for (String address : addressesIn(ConfigParser.read(local.commonFolder.child("config")))) {
      if (store.hasAddress(local.commonFolder, address)) {
        continue;
      }
      Answer known = answers.get(address);
      if (known != null && known.branch.filter(test).isPresent()) {
        return true;
      }
      long stamp = local.stamp();
      if ((known == null || known.stamp != stamp) && !timedOut.contains(address)) {
        Answer answer = new Answer(stamp, ask(workTree, address));
        answers.put(address, answer);
        if (answer.branch.filter(test).isPresent()) {
          return true;
        }
      }
    }
    return false;
  }

  private Optional<DefaultBranch> ask(FilePath workTree, String given) {
    try {
      String address = given;
      String rewritten = run(given, List.of("ls-remote", "--get-url"), List.of()).strip();
      if (GitConfig.localPath(rewritten).isPresent()) {
        Optional<FilePath> path = RemoteAddress.unwritablePath(local.git, workTree, rewritten);
        if (path.isEmpty()) {
          return Optional.empty();
        }
        address = path.get().toString();
      }
      for (String line :
          OsText.split(run(address, List.of("ls-remote", "--symref"), List.of("HEAD")), '\n')) {
        String tip = line.replaceFirst("\tHEAD$", "");
        if (GitObjects.isId(tip)) {
          return branch(address, tip);
        }
      }
    } catch (IOException e) {
      timedOut.add(given);
    }
    return Optional.empty();
  }

  private Optional<DefaultBranch> branch(String address, String tip) throws IOException {
    if (byTip.containsKey(tip)) {
      return Optional.of(byTip.get(tip));
    }
    if (fetched == null) {
      // Objects are fetched into a temporary store, so that the repository stays as it is.
      RunFolder folder =
          RunFolder.claim(store.fetched().child(UUID.randomUUID().toString())).orElseThrow();
      NoFollowFiles.makeFolders(folder.path().child("pack"));
      NoFollowFiles.replace(
          folder.path().resolve("info/alternates"), OsText.encode(local.objectsFolder + "\n"));
      fetched = new Fetched(folder, new Commits(List.of(local.objectsFolder, folder.path())));
    }
    Commits commits = fetched.commits;
    Map<String, String> variables =
        Map.of("GIT_OBJECT_DIRECTORY", fetched.folder.path().toString());
    if (commits.find(tip).isEmpty()) {
      List<String> fetch = withRemote(address, FETCH, List.of(tip));
      local.git.remote(local.commonFolder, fetch, variables, FETCH_LIMIT);
    }
    if (commits.find(tip).isPresent()) {
      CommitSearch.Command log =
          arguments -> local.git.local(local.commonFolder, arguments, variables);
      byTip.put(tip, new DefaultBranch(tip, commits, log));
    }
    return Optional.ofNullable(byTip.get(tip));
  }

  private String run(String address, List<String> command, List<String> refs) throws IOException {
    return local.git.remote(
        local.commonFolder, withRemote(address, command, refs), Map.of(), ASK_LIMIT);
  }

  /**
   * Git tries an argument as a remote's name first, and a sandbox can name a remote after the
   * user's URL. So the URL is passed as a remote with a random name.
   */
  private static List<String> withRemote(String address, List<String> command, List<String> refs) {
    String name = "berm-" + UUID.randomUUID();
    List<String> arguments = new ArrayList<>(List.of("-c", "remote." + name + ".url=" + address));
    arguments.addAll(command);
    arguments.add(name);
    arguments.addAll(refs);
    return arguments;
  }

  @Override
  public void close() {
    if (fetched != null) {
      fetched.commits.close();
      fetched.folder.close();
    }
  }
}
