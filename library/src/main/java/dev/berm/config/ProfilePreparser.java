package dev.berm.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.rules.SettingSource;

/**
 * Stores the built-in profiles' syntax trees in an installation, so that an agent's start needs no
 * TOML parser even in a new home, as in CI.
 */
final class ProfilePreparser {
  private ProfilePreparser() {}

  /** The argument is the full path of the installation's lib/berm. */
  static void main(String[] args) {
    ParseCache cache = ParseCache.forInstaller(ResolvedPath.real(FilePath.of(args[0])));
    for (String name : Profiles.builtIn()) {
      byte[] text = Profiles.builtInText(name).orElseThrow().getBytes(UTF_8);
      PolicyFile.parse(text, name, SettingSource.PROFILE, cache);
    }
  }
}
