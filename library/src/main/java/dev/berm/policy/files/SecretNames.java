package dev.berm.policy.files;

import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.rules.Glob;
import dev.berm.core.rules.GlobIndex;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Tells from a path alone whether a file may hold secrets, by the table secrets.txt. */
public final class SecretNames {
  /** secrets.txt describes each kind. If a name matches two, the first counts. */
  enum Kind {
    STATE,
    ENV,
    SETTINGS,
    AGENT,
    CREDENTIAL,
    KEY
  }

  public static final SecretNames TABLE = new SecretNames();

  private final GlobIndex<Kind> kinds = new GlobIndex<>();
  private final GlobIndex<String> backupEndings = new GlobIndex<>();
  private final Set<String> fileNames = new TreeSet<>();
  private final List<String> folders = new ArrayList<>();
  private final List<String> backups = new ArrayList<>();
  private final List<String> templates = new ArrayList<>();

  private SecretNames() {
    for (DataFile.Row row : DataFile.rows(SecretNames.class, "secrets.txt")) {
      List<String> words = row.from(1);
      switch (row.word(0)) {
        case "state" -> add(words, Kind.STATE);
        case "env" -> add(words, Kind.ENV);
        case "settings" -> add(words, Kind.SETTINGS);
        case "agent" -> add(words, Kind.AGENT);
        case "credential" -> add(words, Kind.CREDENTIAL);
        case "key" -> add(words, Kind.KEY);
        case "folder" -> folders.addAll(words);
        case "backup" -> backups.addAll(words);
        case "template" -> templates.addAll(words);
        default -> throw new IllegalStateException(row.word(0));
      }
    }
    backups.add("#"); // as in #.env#, of Emacs; in the table it would start a comment
    for (String ending : backups) {
      backupEndings.add(glob("*".concat(ending)), ending);
      fileNames.add("*".concat(ending));
    }
  }

  private void add(List<String> patterns, Kind kind) {
    for (String pattern : patterns) {
      Glob glob = glob(pattern);
      kinds.add(glob, kind);
      fileNames.add(glob.lastPart());
    }
  }

  private static Glob glob(String pattern) {
    return new Glob(FilePath.ROOT, OsText.split("**/".concat(pattern), '/'), Set.of(), true);
  }

  /** Patterns for the last name of each such file. Compare without case. */
  public Set<String> fileNames() {
    return Collections.unmodifiableSet(fileNames);
  }

  /** The names of the folders in which every file counts. */
  public List<String> folderNames() {
    return Collections.unmodifiableList(folders);
  }

  /** A quick test that nearly every name fails. */
  boolean mayMatch(String name) {
    return kinds.mayMatch(name) || backupEndings.mayMatch(name);
  }

  /** Whether the name says so, whatever the content. */
  public boolean holdsSecrets(FilePath file) {
    return kindOf(file)
        .filter(kind -> kind != Kind.KEY && kind != Kind.SETTINGS && kind != Kind.AGENT)
        .isPresent();
  }

  /** Whether a file of this name is hidden, or is if its content is of the kind. */
  public boolean mayHoldSecrets(FilePath file) {
    return mayMatch(file.name()) && kindOf(file).isPresent();
  }

  boolean isInKeyFolder(FilePath path) {
    return !Collections.disjoint(path.names(), folders);
  }

  Optional<Kind> kindOf(FilePath file) {
    Kind found = null;
    for (Kind kind : kinds.matching(file)) {
      if (found == null || kind.compareTo(found) < 0) {
        found = kind;
      }
    }
    String name = file.name().toLowerCase(Locale.ROOT);
    if (found != null) {
      return isTemplate(name) ? Optional.empty() : Optional.of(found);
    }
    for (String ending : backups) {
      if (name.endsWith(ending) && name.length() > ending.length() + 2) {
        return kindOfOriginal(file.parent(), name.substring(0, name.length() - ending.length()));
      }
    }
    return Optional.empty();
  }

  /** Editors also put a dot or a # in front. */
  private Optional<Kind> kindOfOriginal(FilePath folder, String name) {
    Optional<Kind> kind = kindOf(folder.child(name));
    return kind.isEmpty() && (name.startsWith(".") || name.startsWith("#"))
        ? kindOf(folder.child(name.substring(1)))
        : kind;
  }

  private boolean isTemplate(String name) {
    String stem = name.endsWith(".env") ? name.substring(0, name.length() - 4) : name;
    for (String word : templates) {
      int before = stem.length() - word.length() - 1;
      if (stem.endsWith(word) && (before < 0 || ".-_".indexOf(stem.charAt(before)) >= 0)) {
        return true;
      }
    }
    return false;
  }
}
