package dev.berm.git.provenance;

import dev.berm.core.os.FilePath;
import dev.berm.git.format.TreeEntry;
import dev.berm.git.provenance.HistoryCache.History;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** Decides whether content is trusted at a path, from the cheapest evidence to the dearest. */
final class TrustedContent {
  private final Project project;
  private final ProvenanceStore store;
  private final HistoryCache cache;
  private final Predicate<FilePath> guarded;

  /** An entry that would settle the matter, if a trusted commit gave it to a location. */
  private record Search(RepositoryPath location, Predicate<TreeEntry> wanted) {}

  TrustedContent(
      Project project, ProvenanceStore store, HistoryCache cache, Predicate<FilePath> guarded) {
    this.project = project;
    this.store = store;
    this.cache = cache;
    this.guarded = guarded;
  }

  /** Uses no history, so any thread may ask at any time. */
  boolean isAgreedOrPresent(FilePath file, Blob content) {
    return isAgreedOrPresentAt(file, content)
        || RepositoryPath.vouchingFor(file, project, guarded).stream()
            .anyMatch(
                same -> !same.file().equals(file) && isAgreedOrPresentAt(same.file(), content));
  }

  private boolean isAgreedOrPresentAt(FilePath file, Blob content) {
    return store.isAgreed(file, content) || Blob.read(file).filter(content::equals).isPresent();
  }

  boolean isCommitted(FilePath file, Blob content, boolean mayAskRemote) {
    Predicate<TreeEntry> wanted = content.matcher();
    Set<String> ids = content.ids();
    List<Search> direct =
        RepositoryPath.vouchingFor(file, project, guarded).stream()
            .map(path -> new Search(path, wanted))
            .toList();
    if (direct.stream().anyMatch(search -> isUsersBlob(search, ids))) {
      return true;
    }
    List<Search> pins = pins(file, wanted);
    return pins.stream().anyMatch(this::isUsersPin)
        || (mayAskRemote
            && (direct.stream().anyMatch(this::isOnRemote)
                || pins.stream().anyMatch(this::isOnRemote)));
  }

  /** The blob counts as well as the commit, since a rebase makes a sandbox's commit anew. */
  private boolean isUsersBlob(Search search, Set<String> ids) {
    try {
      LocalHistory local = cache.of(search.location.repository()).local();
      Set<String> own = new HashSet<>();
      for (String id : ids) {
        if (local.hasOwnBlob(id)) {
          own.add(id);
        }
      }
      return !own.isEmpty()
          && local.introduces(
              search.location.path(), search.wanted.and(entry -> own.contains(entry.id())));
    } catch (IOException e) {
      return false;
    }
  }

  private boolean isUsersPin(Search search) {
    try {
      return cache
          .of(search.location.repository())
          .local()
          .introduces(search.location.path(), search.wanted);
    } catch (IOException e) {
      return false;
    }
  }

  private boolean isOnRemote(Search search) {
    RepositoryPath path = search.location;
    try {
      History history = cache.of(path.repository());
      return history
          .remotes()
          .anyBranch(
              path.repository().workTree(), branch -> branch.everHad(path.path(), search.wanted));
    } catch (IOException e) {
      return false;
    }
  }

  /** For each work tree further out, the pins of a submodule that would lead to a wanted entry. */
  private List<Search> pins(FilePath file, Predicate<TreeEntry> wanted) {
    List<Search> searches = new ArrayList<>();
    Optional<RepositoryPath> inner = RepositoryPath.nearest(file);
    if (inner.isPresent()) {
      FilePath submodule = inner.get().repository().workTree();
      Predicate<TreeEntry> pin = entry -> leadsTo(entry, inner.get(), wanted);
      // The pin names the whole tree, so it does not matter which work tree it is checked out in.
      for (RepositoryPath outer : RepositoryPath.vouchingFor(submodule, project, _ -> true)) {
        searches.add(new Search(outer, pin));
      }
      searches.addAll(pins(submodule, pin));
    }
    return searches;
  }

  private boolean leadsTo(TreeEntry pin, RepositoryPath inner, Predicate<TreeEntry> wanted) {
    try {
      return pin.mode() == TreeEntry.SUBMODULE
          && cache
              .of(inner.repository())
              .local()
              .commits()
              .entry(pin.id(), inner.path())
              .filter(wanted)
              .isPresent();
    } catch (IOException e) {
      return false;
    }
  }
}
