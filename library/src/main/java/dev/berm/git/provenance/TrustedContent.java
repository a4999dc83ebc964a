package dev.berm.git.provenance;

import dev.berm.core.os.FilePath;
import dev.berm.git.format.TreeEntry;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/** Decides whether content is trusted at a path. It tries the cheapest evidence first. */
record TrustedContent(
    Project project, ProvenanceStore store, HistoryCache cache, Predicate<FilePath> isProtected) {

  /** The content is trusted if a trusted commit changed the location to a wanted entry. */
  private record Search(RepositoryPath location, Predicate<TreeEntry> wanted) {}

  private interface Evidence {
    boolean isIn(LocalHistory history, Search search) throws IOException;
  }

  List<RepositoryPath> sources(FilePath file) {
    return RepositoryPath.trustSources(file, project, isProtected);
  }

  /** Uses no history, so any thread may ask at any time. */
  boolean isApprovedOrPresent(FilePath file, Blob content) {
    return isApprovedOrPresentAt(file, content)
        || sources(file).stream()
            .map(RepositoryPath::file)
            .anyMatch(same -> !same.equals(file) && isApprovedOrPresentAt(same, content));
  }

  private boolean isApprovedOrPresentAt(FilePath file, Blob content) {
    return store.isApproved(file, content) || Blob.read(file).filter(content::equals).isPresent();
  }

  boolean isCommitted(FilePath file, Blob content, boolean mayAskRemote) {
    Predicate<TreeEntry> wanted = content.matcher();
    Set<String> ids = content.ids();
    List<Search> direct = sources(file).stream().map(path -> new Search(path, wanted)).toList();
    if (any(direct, (history, search) -> isUsersBlob(history, search, ids))) {
      return true;
    }
    List<Search> gitlinks = gitlinks(file, wanted);
    Evidence onRemote =
        (history, search) ->
            history.remotes.anyBranch(
                search.location.repository().workTree(),
                branch -> branch.everHad(search.location.path(), search.wanted));
    Evidence local = (history, search) -> history.introduces(search.location.path(), search.wanted);
    return any(gitlinks, local)
        || (mayAskRemote && (any(direct, onRemote) || any(gitlinks, onRemote)));
  }

  private boolean any(List<Search> searches, Evidence evidence) {
    for (Search search : searches) {
      try {
        if (evidence.isIn(cache.of(search.location.repository()), search)) {
          return true;
        }
      } catch (IOException _) {
        // A history that cannot be read proves nothing.
      }
    }
    return false;
  }

  /** The blob must be the user's too, since the user's rebase rewrites a sandbox's commit. */
  private static boolean isUsersBlob(LocalHistory history, Search search, Set<String> ids)
      throws IOException {
    Set<String> users = new HashSet<>();
    for (String id : ids) {
      if (history.hasUsersBlob(id)) {
        users.add(id);
      }
    }
    Predicate<TreeEntry> wanted = search.wanted.and(entry -> users.contains(entry.id()));
    return !users.isEmpty() && history.introduces(search.location.path(), wanted);
  }

  /** For each enclosing work tree, a search for a gitlink to a commit that has the wanted entry. */
  private List<Search> gitlinks(FilePath file, Predicate<TreeEntry> wanted) {
    RepositoryPath inner = RepositoryPath.nearest(file).orElse(null);
    if (inner == null) {
      return List.of();
    }
    FilePath submodule = inner.repository().workTree();
    Predicate<TreeEntry> gitlink =
        entry -> entry.mode() == TreeEntry.SUBMODULE && has(inner, entry.id(), wanted);
    List<Search> searches = new ArrayList<>();
    // A gitlink fixes the whole tree, so any work tree's checkout of it counts.
    for (RepositoryPath outer : RepositoryPath.trustSources(submodule, project, _ -> true)) {
      searches.add(new Search(outer, gitlink));
    }
    searches.addAll(gitlinks(submodule, gitlink));
    return searches;
  }

  private boolean has(RepositoryPath location, String commit, Predicate<TreeEntry> wanted) {
    return any(
        List.of(new Search(location, wanted)),
        (history, _) -> history.commits.has(commit, location.path(), wanted));
  }
}
