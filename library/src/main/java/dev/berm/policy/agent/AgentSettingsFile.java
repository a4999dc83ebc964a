package dev.berm.policy.agent;

import dev.berm.config.ParseCache;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.policy.secret.FileSource;
import dev.berm.policy.secret.LoginTokens;
import dev.berm.policy.secret.SecretSource;
import dev.berm.policy.secret.StoredKeys;
import java.io.IOException;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A file of the user's that an agent gets a copy of, with placeholders for its keys. */
final class AgentSettingsFile {
  private final FilePath path;
  private final String name;
  private final String shown;
  private final Function<String, StoredKeys> search;
  private String lastText = "";
  private @Nullable StoredKeys lastKeys;

  /**
   * @param name the copy's path, from the folder that it goes into
   * @param search finds the keys in that part of the file's text which the sandbox gets
   */
  AgentSettingsFile(FilePath path, String name, String shown, Function<String, StoredKeys> search) {
    this.path = path;
    this.name = name;
    this.shown = shown;
    this.search = search;
  }

  /** A file of settings that is copied whole. */
  AgentSettingsFile(FilePath path, String name, String shown, ParseCache cache) {
    this(path, name, shown, text -> new StoredKeys(shown, text, cache));
  }

  FilePath path() {
    return path;
  }

  String name() {
    return name;
  }

  String shown() {
    return shown;
  }

  Optional<String> read() throws IOException {
    return NoFollowFiles.read(ResolvedPath.real(path), AgentLayout.MAX_FILE).map(OsText::decode);
  }

  /** A run asks for the secrets, for the copy and for each key. One search saves it 5 ms. */
  synchronized StoredKeys keysIn(String text) {
    if (lastKeys == null || !text.equals(lastText)) {
      lastKeys = search.apply(text);
      lastText = text;
    }
    return lastKeys;
  }

  /** What the sandbox gets. Empty if the user has no such file. */
  Optional<String> copy() throws IOException {
    return read().map(text -> keysIn(text).withPlaceholders());
  }

  SecretSource sourceOf(StoredKeys.Found key) {
    return new FileSource(
        path,
        key.value,
        text ->
            keysIn(text).keys().stream()
                .filter(now -> now.name.equals(key.name) && LoginTokens.isToken(now.value))
                .map(now -> now.value)
                .findFirst()
                .orElseThrow(() -> new IOException("the key is no longer there")));
  }
}
