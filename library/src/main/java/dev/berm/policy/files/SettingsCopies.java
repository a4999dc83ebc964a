package dev.berm.policy.files;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.FileRules;
import dev.berm.os.Diagnostics;
import dev.berm.os.NoFollowDirs;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Keeps copies of the user's settings in the private home. The sandbox may change a copy, as "mise
 * use -g" does, and that lasts until the user changes the original.
 */
public final class SettingsCopies {
  static final int MAX_SIZE = 1 << 20;

  /** A real file, and the keys to leave out of it. */
  record Source(FilePath file, Stat stat, List<String> omitted) {
    /** Changes whenever the copy would, so that an everyday start reads and searches nothing. */
    private String stamp() {
      return stat.inode() + " " + stat.changed() + " " + stat.size() + " " + omitted.hashCode();
    }

    /** A NUL means UTF-16, in which no secret would be found, and which these tools do not read. */
    String redacted(String text) {
      return text.indexOf(0) >= 0
          ? ""
          : file.name().endsWith(".binpb") ? text : SettingsRedactor.redact(text, omitted);
    }

    String text() {
      return OsText.decode(NoFollowFiles.readIfPossible(file, MAX_SIZE));
    }
  }

  private final FilePath home;
  private final FileRules rules;

  /** By their paths in the home. */
  private final Map<String, Source> sources;

  SettingsCopies(FilePath home, FileRules rules, Map<String, Source> sources) {
    this.home = home;
    this.rules = rules;
    this.sources = sources;
  }

  /** Also removes the copies that earlier runs got and this one does not. */
  public void writeTo(FilePath privateHome, Diagnostics diagnostics) {
    FilePath record = privateHome.parent().child("copied-settings.v1");
    List<String> words = OsText.words(NoFollowFiles.readIfPossible(record, MAX_SIZE));
    Map<String, String> before = new HashMap<>();
    for (int i = 1; i < words.size(); i += 2) {
      before.put(words.get(i - 1), words.get(i));
    }
    Map<String, String> after = new HashMap<>(before);
    Map<String, String> all = new TreeMap<>(before);
    sources.forEach((path, source) -> all.put(path, source.stamp()));
    // A grant shows the user's own file there, and to replace its mount point would detach it.
    all.keySet().removeIf(path -> rules.mayRead(home.resolve(path)).allowed());
    all.forEach((path, stamp) -> {
      Source source = sources.get(path);
      FilePath copy = privateHome.resolve(path);
      try {
        if (source == null) {
          after.remove(path);
          if (!NoFollowFiles.mayPassLink(copy) && Stat.is(copy, Stat.Kind.FILE)) {
            NoFollowDirs.remove(copy);
          }
        } else if (!stamp.equals(before.get(path)) || !Stat.exists(copy)) {
          NoFollowFiles.replace(copy, OsText.encode(source.redacted(source.text())));
          after.put(path, stamp);
        }
      } catch (IOException e) {
        diagnostics.report(
            "cannot update ~/%s inside: %s; remove what is in its way there"
                .formatted(path, BermException.reason(e)));
      }
    });
    if (!after.equals(before)) {
      save(record, after);
    }
  }

  private static void save(FilePath record, Map<String, String> stamps) {
    StringBuilder text = new StringBuilder();
    stamps.forEach((path, stamp) -> text.append(path).append('\0').append(stamp).append('\0'));
    try {
      NoFollowFiles.replace(record, OsText.encode(text.toString()));
    } catch (IOException e) {
      throw new BermException("write " + record, e, "make room there, or set XDG_STATE_HOME");
    }
  }
}
