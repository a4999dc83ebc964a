package dev.berm.network.git;

import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.git.format.BranchName;
import dev.berm.git.format.GitObjects;
import dev.berm.git.format.RemoteUrl;
import dev.berm.git.transport.PushCommand;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Holds the objects of a push in a temporary repository, while its updates are judged. The remote
 * gets no byte of the client's: git outside makes a new request, of the updates that have passed.
 */
final class Quarantine {
  private static final long MAX_PACK = 4L << 30;
  private static final String STAGED = "refs/staged/";

  private final GitClient client;
  private final TemporaryRepository git;
  private final RemoteUrl url;
  private final List<FilePath> folders = new ArrayList<>();

  /** Takes the project's folders of objects, which a pack need not repeat. */
  Quarantine(GitClient client, TemporaryRepository git, RemoteUrl url, List<FilePath> borrowed)
      throws IOException {
    this.client = client;
    this.git = git;
    this.url = url;
    folders.add(git.path().child("objects"));
    folders.addAll(borrowed);
    git.write("objects/info/alternates", borrowed.stream().map(FilePath::toString).toList());
  }

  /** The remote's branches and tags, with their ids. */
  Map<String, String> listRemote() throws IOException {
    Map<String, String> refs = new LinkedHashMap<>();
    String listed = git.run(client, "ls-remote", "--heads", "--tags", "--refs", url.argument());
    for (String line : OsText.split(listed, '\n')) {
      int tab = line.indexOf('\t');
      if (tab != git.format.zeroId().length()) {
        throw new IOException("the remote and the project use different hash functions");
      }
      refs.put(line.substring(tab + 1), line.substring(0, tab));
    }
    return refs;
  }

  /** The pack goes from the socket straight to git-index-pack, which writes it to disk. */
  void receivePack(List<String> shallow) throws IOException {
    if (!shallow.isEmpty()) {
      git.write("shallow", shallow); // for git-pack-objects. FastForward does not read it
    }
    List<String> arguments =
        List.of("index-pack", "--stdin", "--fix-thin", "--max-input-size=" + MAX_PACK);
    try (GitProcess process = git.start(arguments, Map.of(), client.socket)) {
      process.read(client);
      if (!process.succeeded()) {
        throw new ProtocolException("its pack is invalid: " + process.failure().getMessage());
      }
    }
  }

  /**
   * A pack leaves out what the remote has. Under an overlay, the sandbox may have fetched that into
   * a layer that is not among the borrowed folders.
   */
  void fetchMissing(List<PushCommand> updates, Collection<String> remoteIds) throws IOException {
    List<String> revisions = new ArrayList<>(updates.stream().map(PushCommand::newId).toList());
    try (GitObjects objects = objects()) {
      remoteIds.stream().filter(objects::has).forEach(id -> revisions.add("^" + id));
    }
    List<String> walk = List.of("rev-list", "--objects", "--quiet", "--stdin");
    try (Fd input = NoFollowFiles.open(git.write("revisions", revisions));
        GitProcess process = git.start(walk, Map.of(), input)) {
      process.read(client);
      if (!process.succeeded()) {
        git.run(client, "fetch", "--quiet", "--tags", url.argument(), "+refs/heads/*:refs/heads/*");
      }
    }
  }

  GitObjects objects() {
    return new GitObjects(folders);
  }

  /**
   * Pushes branches, and returns why some have failed. Each lease makes git send the old id that
   * was judged, and the remote changes a ref only if it still has that id.
   */
  Map<PushCommand, String> push(List<PushCommand> updates, boolean atomic) throws IOException {
    List<String> arguments = new ArrayList<>(List.of("push", "--porcelain"));
    arguments.add(atomic ? "--atomic" : "--no-atomic");
    List<String> staged = new ArrayList<>();
    for (PushCommand update : updates) {
      staged.add(update.newId() + " " + STAGED + update.branch().orElseThrow());
      arguments.add(
          "--force-with-lease=" + update.ref() + ":" + (update.creates() ? "" : update.oldId()));
    }
    git.write("packed-refs", staged);
    // Git would match a plain refs/heads/x with the remote's refs/tags/refs/heads/x too.
    arguments.addAll(List.of(url.argument(), STAGED + "*:" + BranchName.PREFIX + "*"));
    try (GitProcess process = git.start(arguments)) {
      List<String> statuses = OsText.split(process.read(client), '\n');
      for (String message : process.messages()) {
        if (message.startsWith("remote: ")) {
          client.tell(message.substring("remote: ".length()) + "\n");
        }
      }
      Map<PushCommand, String> failures = new HashMap<>();
      for (PushCommand update : updates) {
        String mark = ":" + update.ref() + "\t";
        Optional<String> status = statuses.stream().filter(it -> it.contains(mark)).findFirst();
        if (status.isEmpty()) {
          throw process.failure();
        }
        if (status.get().startsWith("!")) {
          failures.put(update, status.get().replaceFirst("(?s)^.*?\t\\[.*?] \\((.*)\\)$", "$1"));
        }
      }
      return failures;
    }
  }
}
