package dev.berm.agent;

import dev.berm.host.Trail;
import dev.berm.policy.StoredKeys;
import dev.berm.secret.FileSource;
import dev.berm.secret.LoginTokens;
import dev.berm.secret.Source;
import dev.berm.sys.ExactFiles;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.io.IOException;
import java.util.Optional;
import java.util.function.UnaryOperator;

/**
 * A file of the user's that an agent gets a copy of, with placeholders for its keys.
 *
 * @param name the copy's path, from the folder that it goes into
 * @param view takes out what the copy leaves out or treats apart, before keys are looked for
 * @param logins whether the file holds nothing but logins
 */
record SettingsFile(
    FilePath path, String name, String shown, UnaryOperator<String> view, boolean logins) {
  private static final int MAX_SIZE = 32 << 20;

  Optional<String> read() throws IOException {
    return ExactFiles.read(Trail.real(path), MAX_SIZE).map(OsText::decode);
  }

  StoredKeys keysIn(String text) {
    return new StoredKeys(shown, view.apply(text), logins);
  }

  /** What the sandbox gets. Empty if the user has no such file. */
  Optional<String> copy() throws IOException {
    return read().map(text -> keysIn(text).withPlaceholders());
  }

  Source sourceOf(StoredKeys.Found key) {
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
