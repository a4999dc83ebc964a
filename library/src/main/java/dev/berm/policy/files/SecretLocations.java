package dev.berm.policy.files;

import dev.berm.core.os.FilePath;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Where files of {@link SecretNames} are looked for: in the project and the user's grants. */
final class SecretLocations {
  private final NavigableSet<FilePath> roots = new TreeSet<>();

  /** Folders such as .aws that the user granted by name, and so wants visible. */
  private final List<FilePath> grantedKeyFolders = new ArrayList<>();

  /** Not searched when the whole home is granted: the system, tools, caches and hidden folders. */
  private final List<FilePath> skipped = new ArrayList<>();

  private final FilePath home;
  private final Set<String> keyFolderNames = new HashSet<>(SecretNames.TABLE.folderNames());

  SecretLocations(FileRulesBuilder builder) {
    home = builder.host.home();
    roots.addAll(DefaultFileRules.workRoots(builder));
    roots.addAll(DefaultFileRules.grantTops(builder));
    FileRules rules = builder.rules();
    for (FilePath root : roots) {
      if (!root.equals(builder.project.root())
          && (keyFolderNames.contains(root.name())
              || rules.denialsOver(root).contains(DefaultFileRules.CREDENTIAL))) {
        grantedKeyFolders.add(root);
      }
    }
    if (roots.contains(home)) {
      builder.named.forEach((path, here) -> {
        for (FileRule rule : here) {
          if (rule.hides() || (rule.rank() == 0 && rule.effect() != FileRule.Effect.WRITE)) {
            skipped.add(path);
          }
        }
      });
    }
  }

  Set<FilePath> roots() {
    return roots;
  }

  /** Whether a folder is in one such as .aws that the user has granted by name. */
  boolean isGrantedKeyFolder(FilePath folder) {
    return folder.withinAny(grantedKeyFolders) && !covers(folder);
  }

  /** The innermost root whose search reaches a folder, if any does. */
  private @Nullable FilePath rootOf(FilePath folder) {
    FilePath at = folder;
    for (; !roots.contains(at); at = at.parent()) {
      if (at.isRoot() || DefaultFileRules.SKIPPED.contains(at.name())) {
        return null;
      }
    }
    return grantedKeyFolders.contains(at) || (home.within(at) && folder.withinAny(skipped))
        ? null
        : at;
  }

  boolean covers(FilePath folder) {
    return rootOf(folder) != null;
  }

  boolean mayLieBeneath(FilePath folder) {
    FilePath next = roots.higher(folder);
    return covers(folder) || (next != null && next.within(folder));
  }

  /** Whether every file in a folder counts, as in .aws. */
  boolean holdsOnlySecrets(FilePath folder) {
    for (FilePath at = folder; !at.isRoot() && !roots.contains(at); at = at.parent()) {
      if (keyFolderNames.contains(at.name())) {
        return covers(folder);
      }
    }
    return false;
  }

  Optional<SecretNames.Kind> kindAt(FilePath file) {
    Optional<SecretNames.Kind> kind = SecretNames.TABLE.kindOf(file);
    if (holdsOnlySecrets(file.parent())) {
      return Optional.of(SecretNames.Kind.CREDENTIAL);
    }
    return kind.isPresent() && covers(file.parent()) ? kind : Optional.empty();
  }
}
