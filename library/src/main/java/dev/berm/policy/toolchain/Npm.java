package dev.berm.policy.toolchain;

import static dev.berm.policy.toolchain.CachedToolQuery.SCRATCH;

import dev.berm.core.os.FilePath;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** npm. */
record Npm(HostConfigReader user, ToolchainSettingsBuilder into) {
  void provide() throws IOException {
    List<String> defaults =
        new CachedToolQuery(
                user,
                user.program("npm"),
                "config",
                "get",
                "registry",
                "globalconfig",
                "--userconfig=/dev/null",
                "--update-notifier=false",
                "--cache=" + SCRATCH)
            .without("npm_config_")
            .ask("(?m)^(?:registry|globalconfig)=(.+)");
    List<FilePath> files = new ArrayList<>(user.path(defaults.getLast()).stream().toList());
    files.add(Npmrc.usersFile(user));
    Npmrc settings = new Npmrc(user, files);
    if (settings.get("registry").isEmpty()) {
      into.allowDefault(defaults.getFirst());
    }
    settings.provide(into);
    // Only _cacache is shared, since ~/.npm also has the logs of the user's own commands.
    settings
        .get("cache")
        .flatMap(user::path)
        .ifPresentOrElse(
            moved -> into.cache(moved, "npm_config_cache"),
            () -> into.cache(user.inHome(".npm/_cacache")));
  }
}
