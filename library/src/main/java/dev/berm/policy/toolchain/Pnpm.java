package dev.berm.policy.toolchain;

import dev.berm.core.os.Darwin;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;

/** pnpm. It is run with the user's settings, since some are in YAML. It prints no token. */
record Pnpm(HostConfigReader user, ToolchainSettingsBuilder into) {
  void provide() throws IOException {
    FilePath folder = user.pathIn("PNPM_CONFIG_HOME").orElse(user.config("pnpm"));
    List<FilePath> files =
        List.of(Npmrc.usersFile(user), folder.child("rc"), folder.child("auth.ini"));
    CachedToolQuery query =
        new CachedToolQuery(user, user.program("pnpm"), "config", "list", "--json")
            .without("npm_config_")
            .without("pnpm_config_");
    user.pathIn("PNPM_CONFIG_HOME")
        .ifPresent(moved -> query.set("PNPM_CONFIG_HOME", moved.toString()));
    for (FilePath file :
        Stream.concat(files.stream(), Stream.of(folder.child("config.yaml"))).toList()) {
      if (Stat.exists(ResolvedPath.real(file)) && !user.has(file)) {
        throw new IOException("pnpm would read that file, and so is not asked");
      }
      query.reads(file);
    }
    Npmrc settings = new Npmrc(user, files);
    for (String line :
        query.ask("(?m)^  \"((?:(?:@[^\"]+:)?registry|storeDir|cacheDir)\": \"[^\"]+)\"")) {
      String[] parts = line.split("\": \"", 2);
      settings.offer(parts[0].replace("Dir", "-dir"), parts[1], "pnpm config");
    }
    settings.provide(into);
    FilePath share =
        user.host().folderFrom("XDG_DATA_HOME", Darwin.HERE ? "Library" : ".local/share");
    FilePath data = user.pathIn("PNPM_HOME").orElse(share.child("pnpm"));
    // By default pnpm would make a store in the project, since that is on another mount than the
    // home, and the host's pnpm would then refuse that node_modules.
    FilePath store = settings.get("store-dir").flatMap(user::path).orElse(data.child("store"));
    if (into.cache(store) || (into.sharesCaches() && store.within(user.host().home()))) {
      setFolder("store_dir", store);
    }
    FilePath cache = settings.get("cache-dir").flatMap(user::path).orElse(user.cache("pnpm"));
    if (into.cache(cache)) {
      setFolder("cache_dir", cache);
    }
  }

  private void setFolder(String setting, FilePath folder) {
    into.set("pnpm_config_" + setting, folder.toString());
    into.file(
        ".config/pnpm/rc", List.of(setting.replace('_', '-') + "=" + folder)); // before pnpm 11
  }
}
